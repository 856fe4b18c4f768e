package consumer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// jsonReader walks tokens, since json.Unmarshal hides repeated keys (DOC-7) and knows no limits.
type jsonReader struct {
	budget
	tokens *json.Decoder
}

func readJSON(text string) (any, error) {
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, syntaxProblem(err)
	}
	if _, whole := joinSurrogates(text); !whole {
		return nil, problemAt(nil, "syntax", "has half a surrogate pair")
	}
	reader := jsonReader{tokens: json.NewDecoder(strings.NewReader(text))}
	reader.tokens.UseNumber()
	return reader.value(make([]string, 0, maxDepth))
}

func (r *jsonReader) next() (json.Token, error) {
	token, err := r.tokens.Token()
	if err != nil {
		return nil, syntaxProblem(err)
	}
	text, _ := token.(string)
	return token, r.spend(text)
}

func (r *jsonReader) value(path []string) (any, error) {
	token, err := r.next()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case json.Number:
		return finite(path, token.String())
	case json.Delim:
		if len(path) == maxDepth {
			return nil, errTooDeep
		}
		read := r.list
		if token == '{' {
			read = r.mapping
		}
		value, err := read(path)
		if err == nil {
			_, err = r.tokens.Token()
		}
		return value, err
	}
	return token, nil
}

func (r *jsonReader) list(path []string) (any, error) {
	list := []any{}
	for r.tokens.More() {
		item, err := r.value(append(path, strconv.Itoa(len(list))))
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, nil
}

func (r *jsonReader) mapping(path []string) (any, error) {
	mapping := map[string]any{}
	for r.tokens.More() {
		token, err := r.next()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string)
		if _, seen := mapping[key]; seen {
			return nil, duplicateKey(append(path, key))
		}
		if mapping[key], err = r.value(append(path, key)); err != nil {
			return nil, err
		}
	}
	return mapping, nil
}

// joinSurrogates respells each pair of surrogate escapes as YAML's \U, and reports whether every
// surrogate had a partner.
func joinSurrogates(text string) (joined string, whole bool) {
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

func duplicateKey(path []string) error {
	return problemAt(path, "duplicate-key", "appears twice")
}

func finite(path []string, spelling string) (any, error) {
	number, err := strconv.ParseFloat(spelling, 64)
	if err != nil {
		return nil, problemAt(path, "not-finite", "is not a finite number")
	}
	return number, nil
}

// writeJSON gives one line.
func writeJSON(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return line.Bytes(), err
}

// asciiJSON gives one line for a log (LOG-1).
func asciiJSON(value any) (line []byte, err error) {
	encoded, err := writeJSON(value)
	for _, unit := range utf16.Encode(bytes.Runes(encoded)) {
		if unit < 0x7f {
			line = append(line, byte(unit))
		} else {
			line = fmt.Appendf(line, `\u%04x`, unit)
		}
	}
	return line, err
}
