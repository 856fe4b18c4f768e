package consumer

import (
	"regexp"
	"strings"
)

// longestField suits a field of an event.
const longestField = 2000

var (
	otherLineBreaks = regexp.MustCompile(`\r\n?|[\v\f\x{85}]`)
	// The flags of England, Scotland and Wales are the only standard emoji made of tag characters.
	flagOrHidden = regexp.MustCompile(`(\x{1f3f4}(?:` + asTags("gbeng") + "|" + asTags("gbsct") + "|" + asTags("gbwls") +
		`)\x{e007f})|[^\P{Cc}\t\n]|[\x{202a}-\x{202e}\x{2066}-\x{2069}\x{e0000}-\x{e007f}]`)
)

// Sanitize removes control, bidirectional-override and invisible tag characters from a rule's text.
// Tabs, line breaks, and the joiners and marks that scripts and emoji need are kept. It does nothing
// against a harmful instruction in plain words.
func Sanitize(text string) string {
	lines := otherLineBreaks.ReplaceAllString(strings.ToValidUTF8(text, ""), "\n")
	return flagOrHidden.ReplaceAllString(lines, "$1")
}

func asTags(letters string) string {
	return strings.Map(func(letter rune) rune { return 0xe0000 + letter }, letters)
}

// cut gives at most length bytes of whole characters.
func cut(text string, length int) string {
	return strings.ToValidUTF8(text[:min(len(text), length)], "")
}
