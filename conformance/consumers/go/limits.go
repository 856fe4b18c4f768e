package consumer

import (
	"strings"
	"unicode/utf8"
)

const (
	maxBytes = 16 << 20
	maxDepth = 64
	maxNodes = 1_000_000
	maxLine  = 1 << 20
)

var (
	errTooLarge = &Problem{"too-large", "", "is over the size limit"}
	errTooDeep  = &Problem{"too-deep", "", "nests over 64 deep"}
	errTooMany  = &Problem{"too-many-nodes", "", "has over a million nodes"}
)

// budget counts a document against the limits while it is built (LIM-1 to LIM-3).
type budget struct{ nodes, characters int }

func (b *budget) spend(text string) error {
	b.nodes++
	b.characters += utf8.RuneCountInString(text)
	switch {
	case b.nodes > maxNodes:
		return errTooMany
	case b.characters > maxBytes:
		return errTooLarge
	}
	return nil
}

// syntaxProblem also recognises the depth limits of the JSON and YAML parsers.
func syntaxProblem(err error) error {
	if strings.Contains(err.Error(), "exceeded max depth") {
		return errTooDeep
	}
	return problemAt(nil, "syntax", err.Error())
}
