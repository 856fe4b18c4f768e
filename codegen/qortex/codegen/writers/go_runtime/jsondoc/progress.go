package jsondoc

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// The limits of a document.
const (
	MaxBytes = 16 << 20
	MaxDepth = 64
	MaxNodes = 1_000_000
)

// ByteOrderMark is ignored at the start of a text.
const ByteOrderMark = "\ufeff"

// The problems of a document that is past a limit.
var (
	ErrTooLarge = ProblemAt(nil, "too-large", "is over the size limit")
	ErrTooDeep  = ProblemAt(nil, "too-deep", "nests over 64 deep")
	ErrTooMany  = ProblemAt(nil, "too-many-nodes", "has over a million nodes")
)

// Progress is how far a reader has come.
type Progress struct {
	nodes, characters int
	Line              int
	// AllowsRepeats is for a line of a log, which may have a key twice.
	AllowsRepeats bool
	// soughtLine is that of the value at sought, or of the nearest value around it.
	sought     []string
	soughtLine int
}

// Count holds a document to the limits while it is built.
func (p *Progress) Count(text string) error {
	p.nodes++
	p.characters += utf8.RuneCountInString(text)
	switch {
	case p.nodes > MaxNodes:
		return ErrTooMany
	case p.characters > MaxBytes:
		return ErrTooLarge
	}
	return nil
}

// Reach notes that the value at path starts on the present line.
func (p *Progress) Reach(path []string) {
	if p.sought != nil && len(path) <= len(p.sought) && slices.Equal(path, p.sought[:len(path)]) {
		p.soughtLine = p.Line
	}
}

// LineAt counts from 1.
func LineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// Reader decodes a text of some format.
type Reader func(text string, read *Progress) (any, error)

// Decode reads content that must be UTF-8 and within the limits.
func Decode(content []byte, reader Reader, read *Progress) (any, error) {
	if len(content) > MaxBytes {
		return nil, OnLine(ErrTooLarge, 0)
	}
	text := strings.TrimPrefix(string(content), ByteOrderMark)
	if !utf8.ValidString(text) {
		return nil, OnLine(ProblemAt(nil, "encoding", "is not UTF-8"), LineAt(text, strings.IndexRune(text, utf8.RuneError)))
	}
	value, err := reader(text, read)
	return value, OnLine(err, read.Line)
}

// WithLine reads a document again to find the line of its problem. Any other error stays as it is.
func WithLine(err error, content []byte, reader Reader) error {
	problem, isProblem := err.(*Problem)
	if !isProblem {
		return err
	}
	read := Progress{sought: stepsOf(problem.Pointer)}
	_, _ = Decode(content, reader, &read) // It was read before.
	return OnLine(problem, max(read.soughtLine, 1))
}
