package jsondoc

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// jsonReader is needed because json.Unmarshal hides repeated keys, rounds large integers and
// knows no limits or lines, and a walk of its tokens takes ten times as long.
type jsonReader struct {
	*Progress
	// rest is the text that is still to be read.
	rest string
}

// ReadJSON is the [Reader] of JSON.
func ReadJSON(text string, read *Progress) (any, error) {
	reader := jsonReader{read, text}
	read.Line = 1
	value, err := reader.value(make([]string, 0, 8))
	if err != nil {
		return nil, err
	} else if reader.skipBlanks(); reader.rest != "" {
		return nil, reader.unexpected("its end")
	}
	return value, nil
}

func (r *jsonReader) skipBlanks() {
	at := 0
	for ; at < len(r.rest); at++ {
		if mark := r.rest[at]; mark == '\n' {
			r.Line++
		} else if mark != ' ' && mark != '\t' && mark != '\r' {
			break
		}
	}
	r.rest = r.rest[at:]
}

// skip reports whether a token came next.
func (r *jsonReader) skip(token string) (isFound bool) {
	r.skipBlanks()
	r.rest, isFound = strings.CutPrefix(r.rest, token)
	return isFound
}

func (r *jsonReader) unexpected(wanted string) error {
	if r.rest == "" {
		return ProblemAt(nil, "syntax", "has its end in place of "+wanted)
	}
	return ProblemAt(nil, "syntax", fmt.Sprintf("has %.1q in place of %s", r.rest, wanted))
}

func (r *jsonReader) value(path []string) (any, error) {
	r.skipBlanks()
	r.Reach(path)
	if strings.HasPrefix(r.rest, `"`) {
		return r.quoted()
	}
	switch err := r.Count(""); {
	case err != nil:
		return nil, err
	case len(path) == MaxDepth && (r.skip("{") || r.skip("[")):
		return nil, ErrTooDeep
	case r.skip("{"):
		return r.mapping(path)
	case r.skip("["):
		return r.list(path)
	case r.skip("true"):
		return true, nil
	case r.skip("false"):
		return false, nil
	case r.skip("null"):
		return nil, nil
	}
	spelling := r.rest[:len(r.rest)-len(strings.TrimLeft(r.rest, "0123456789+-.eE"))]
	if !json.Valid([]byte(spelling)) {
		return nil, r.unexpected("a value")
	}
	r.rest = r.rest[len(spelling):]
	return NumberOf(path, spelling)
}

func (r *jsonReader) quoted() (string, error) {
	rest, end, isPlain := r.rest, 1, true
	for ; end < len(rest) && rest[end] != '"'; end++ {
		if rest[end] == '\\' {
			end, isPlain = end+1, false
		} else if rest[end] < ' ' {
			isPlain = false
		}
	}
	if end >= len(r.rest) {
		return "", ProblemAt(nil, "syntax", "has an unclosed text")
	}
	token, text := r.rest[:end+1], r.rest[1:end]
	r.rest = r.rest[end+1:]
	if isPlain {
		return text, r.Count("") // No JSON text has more characters than its file has bytes.
	}
	var unescaped string
	if err := json.Unmarshal([]byte(token), &unescaped); err != nil {
		return "", ProblemAt(nil, "syntax", "has a text with a control character or a bad escape")
	}
	if _, whole := JoinSurrogates(token); !whole {
		return "", ProblemAt(nil, "syntax", "has half a surrogate pair")
	}
	return unescaped, r.Count("")
}

func (r *jsonReader) list(path []string) (any, error) {
	list := []any{}
	for path = append(path, ""); !r.skip("]"); {
		if len(list) > 0 && !r.skip(",") {
			return nil, r.unexpected(`","`)
		}
		path[len(path)-1] = strconv.Itoa(len(list))
		item, err := r.value(path)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, nil
}

func (r *jsonReader) mapping(path []string) (any, error) {
	mapping := map[string]any{}
	for path = append(path, ""); !r.skip("}"); {
		if len(mapping) > 0 && !r.skip(",") {
			return nil, r.unexpected(`","`)
		}
		if r.skipBlanks(); !strings.HasPrefix(r.rest, `"`) {
			return nil, r.unexpected("a key in double quotes")
		}
		key, err := r.quoted()
		switch path[len(path)-1] = key; {
		case err != nil:
			return nil, err
		case has(mapping, key) && !r.AllowsRepeats:
			return nil, DuplicateKey(path)
		case !r.skip(":"):
			return nil, r.unexpected(`":"`)
		}
		if mapping[key], err = r.value(path); err != nil {
			return nil, err
		}
	}
	return mapping, nil
}

// JoinSurrogates respells each pair of surrogate escapes as one \U escape, and reports whether every
// surrogate had a partner.
func JoinSurrogates(text string) (joined string, whole bool) {
	var result strings.Builder
	whole = true
	for at := strings.IndexByte(text, '\\'); at >= 0 && at+1 < len(text); at = strings.IndexByte(text, '\\') {
		result.WriteString(text[:at])
		text = text[at:]
		first := escapedUnit(text)
		if pair := utf16.DecodeRune(first, escapedUnit(text[min(6, len(text)):])); pair != unicode.ReplacementChar {
			fmt.Fprintf(&result, `\U%08x`, pair)
			text = text[12:]
			continue
		}
		whole = whole && !utf16.IsSurrogate(first)
		result.WriteString(text[:2])
		text = text[2:]
	}
	return result.String() + text, whole
}

// escapedUnit gives the value of the \u escape at the start of text, or else 0.
func escapedUnit(text string) rune {
	if len(text) < 6 || text[:2] != `\u` {
		return 0
	}
	unit, _ := strconv.ParseUint(text[2:6], 16, 16)
	return rune(unit)
}

// DuplicateKey is the problem of a key that its object has already.
func DuplicateKey(path []string) error {
	return ProblemAt(path, "duplicate-key", "appears twice")
}

// NumberOf gives the nearest float64, or a json.Number for an integer that is not safe as one.
func NumberOf(path []string, spelling string) (any, error) {
	number, err := strconv.ParseFloat(spelling, 64)
	if err != nil {
		return nil, ProblemAt(path, "not-finite", "is not a finite number")
	}
	if math.Abs(number) >= 1<<53 && !strings.ContainsAny(spelling, ".eE") {
		whole, _ := new(big.Int).SetString(spelling, 10)
		return json.Number(whole.String()), nil
	}
	return number, nil
}
