package jsondoc

import (
	"cmp"
	"fmt"
	"strings"
)

// Problem is the error for a document that cannot be read or breaks its contract.
type Problem struct {
	Code    string `json:"code"`
	Pointer string `json:"pointer"`
	Detail  string `json:"detail"`
	// Line counts from 1. It is 0 if the fault was not found in a text.
	Line int `json:"line,omitzero"`
}

func (p *Problem) Error() string {
	text := fmt.Sprintf("%s: %s (%s)", cmp.Or(p.Pointer, "the document"), p.Detail, p.Code)
	if p.Line > 0 {
		return fmt.Sprintf("line %d: %s", p.Line, text)
	}
	return text
}

var (
	pointerEscapes   = strings.NewReplacer("~", "~0", "/", "~1")
	pointerUnescapes = strings.NewReplacer("~0", "~", "~1", "/")
)

// ProblemAt makes the problem of the value at path.
func ProblemAt(path []string, code, detail string) *Problem {
	return &Problem{Code: code, Pointer: PointerTo(path...), Detail: detail}
}

// PointerTo gives the JSON Pointer of some keys and indexes.
func PointerTo(path ...string) string {
	var pointer strings.Builder
	for _, step := range path {
		pointer.WriteString("/" + pointerEscapes.Replace(step))
	}
	return pointer.String()
}

func stepsOf(pointer string) []string {
	steps := strings.Split(pointer, "/")[1:]
	for index, step := range steps {
		steps[index] = pointerUnescapes.Replace(step)
	}
	return steps
}

// OnLine gives a problem another line, and leaves any other error as it is.
func OnLine(err error, line int) error {
	if problem, isProblem := err.(*Problem); isProblem {
		return &Problem{problem.Code, problem.Pointer, problem.Detail, line}
	}
	return err
}

// Shorten gives at most length bytes, from both ends: a stack trace has its cause at either.
func Shorten(text string, length int) string {
	if half := (length - 5) / 2; len(text) > length {
		return strings.ToValidUTF8(text[:half]+" ... "+text[len(text)-half:], "")
	}
	return text
}
