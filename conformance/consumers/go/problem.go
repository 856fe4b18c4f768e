package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// Problem is the error for a document that cannot be read or breaks its contract (DOC-9).
type Problem struct {
	Code    string `json:"code"`
	Pointer string `json:"pointer"`
	Detail  string `json:"detail"`
}

func (p *Problem) Error() string {
	return fmt.Sprintf("%s: %s (%s)", cmp.Or(p.Pointer, "the document"), p.Detail, p.Code)
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func problemAt(path []string, code, detail string) *Problem {
	var pointer strings.Builder
	for _, step := range path {
		pointer.WriteString("/" + pointerEscapes.Replace(step))
	}
	return &Problem{code, pointer.String(), detail}
}

func isProblem(err error) bool {
	return errors.As(err, new(*Problem))
}
