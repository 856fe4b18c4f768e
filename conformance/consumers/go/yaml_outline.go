package consumer

import (
	"regexp"
	"strings"

	"qortex.invalid/consumer/contracts/jsondoc"
)

// The library would end such a name early, and take the rest for something else.
var misreadAnchor = regexp.MustCompile(`:$|[^!-~]`)

// outline is one pass over the punctuation of a YAML text, ahead of the library, which builds every
// node before it returns and does not know JSON's surrogate escapes.
type outline struct {
	text          string
	at, lineStart int
	// The columns of the node that is being read, and of the key or dash that it belongs to.
	column, parent int
	depth, nodes   int
	// previous is the first byte of the last token.
	previous byte
}

// prepareYAML respells a text, which ends in an LF, for the library. It refuses one that is sure to
// break LIM-3. Any other has at most twice as many nodes as that allows.
func prepareYAML(text string, read *jsondoc.Progress) (string, error) {
	var result strings.Builder
	copied, counted := 0, 0
	read.Line = 1
	for o := (outline{text: text, column: -1, parent: -1}); o.skipBlanks(); {
		start, respelled := o.at, ""
		startsLine := start == o.lineStart
		o.skipToken()
		read.Line, counted = read.Line+strings.Count(text[counted:start], "\n"), start
		switch token := text[start:o.at]; {
		case o.depth > jsondoc.MaxDepth:
			return "", jsondoc.ErrTooDeep
		case o.nodes > jsondoc.MaxNodes:
			return "", jsondoc.ErrTooMany
		case startsLine && strings.HasPrefix(token, jsondoc.ByteOrderMark):
			return "", jsondoc.ProblemAt(nil, "syntax", "has a second byte order mark")
		case isOneOf(token[0], "&*") && misreadAnchor.MatchString(token):
			return "", jsondoc.ProblemAt(nil, "syntax", "has an anchor name that ends in a colon or is not ASCII")
		case startsLine && strings.HasPrefix(token, "%YAML"):
			respelled = strings.Replace(token, "1.2", "1.1", 1)
		case token[0] == '"' && strings.Contains(token, `\u`):
			respelled, _ = jsondoc.JoinSurrogates(token)
		default:
			continue
		}
		result.WriteString(text[copied:start])
		result.WriteString(respelled)
		copied = o.at
	}
	return result.String() + text[copied:], nil
}

// skipBlanks reports whether a token follows the spaces and comments.
func (o *outline) skipBlanks() bool {
	for ; o.at < len(o.text); o.at++ {
		switch o.text[o.at] {
		case ' ', '\t':
		case '#':
			o.at = o.next("\n") - 1
		case '\n':
			o.lineStart, o.column = o.at+1, -1
		default:
			return true
		}
	}
	return false
}

func (o *outline) skipToken() {
	mark, following, previous := o.text[o.at], o.text[o.at+1], o.previous
	inFlow, startsLine, standsAlone := o.depth > 0, o.at == o.lineStart, isOneOf(following, blanks)
	o.previous = mark
	if isOneOf(previous, "[{,") && !isOneOf(mark, "]}") {
		o.nodes++
	}
	if o.column < 0 {
		o.column = o.at - o.lineStart
	}
	end := o.at + 1
	switch {
	case !inFlow && standsAlone && isOneOf(mark, "-?:"):
		if o.nodes++; o.column < o.at-o.lineStart {
			o.nodes++
		}
		o.parent, o.column = o.column, -1
	case inFlow && mark == ':' && (isOneOf(previous, `"']}`) || isOneOf(following, flowStops)):
		o.nodes++
	case isOneOf(mark, "[{"):
		o.depth++
	case isOneOf(mark, "]}"):
		o.depth = max(0, o.depth-1)
	case mark == ',' || mark == '?' && standsAlone:
	case isOneOf(mark, `"'`):
		end = o.endOfQuoted()
	case mark == '!' && following == '<':
		end = o.next(blanks)
	case isOneOf(mark, "&!*"):
		end = o.next(flowStops)
	case inFlow:
		end = o.endOfBare(",[]{}", flowStops)
	case startsLine && isMarker(o.text[o.at:]):
		if o.parent, o.column, end = -1, -1, o.at+3; mark == '-' {
			o.nodes++
		}
	case startsLine && mark == '%':
		end = o.next("\n")
	default:
		if end = o.endOfBare("\n", blanks); o.text[end] != ':' {
			end = o.endOfIndented()
		}
	}
	o.at = end
}

const (
	blanks    = " \t\n"
	flowStops = " \t\n,[]{}"
)

func (o *outline) next(stops string) int { return o.at + strings.IndexAny(o.text[o.at:], stops) }

func (o *outline) endOfQuoted() int {
	quote := o.text[o.at]
	for at := o.at + 1; at < len(o.text); at++ {
		if o.text[at] == quote {
			return at + 1
		} else if o.text[at] == '\\' && quote == '"' {
			at++
		}
	}
	return len(o.text)
}

// endOfBare finds a stop, a comment, or a colon with one of afterColon behind it.
func (o *outline) endOfBare(stops, afterColon string) int {
	at := o.at + 1
	for ; at+1 < len(o.text); at++ {
		this, following := o.text[at], o.text[at+1]
		if this >= 'a' && this <= 'z' {
			continue
		} else if isOneOf(this, stops) || this == ':' && isOneOf(following, afterColon) || following == '#' && isOneOf(this, blanks) {
			break
		}
	}
	return at
}

// endOfIndented finds the LF before the next line that is not indented beyond the parent.
func (o *outline) endOfIndented() int {
	end := o.next("\n")
	for line := range strings.Lines(o.text[end+1:]) {
		content := strings.TrimLeft(line, " ")
		if strings.TrimLeft(content, blanks) != "" && len(line)-len(content) <= o.parent || isMarker(line) {
			break
		}
		end += len(line)
	}
	return end
}

func isMarker(line string) bool {
	return (strings.HasPrefix(line, "---") || strings.HasPrefix(line, "...")) && isOneOf(line[3], blanks)
}

func isOneOf(mark byte, marks string) bool { return strings.IndexByte(marks, mark) >= 0 }
