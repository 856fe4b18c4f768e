package consumer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf16"
)

// jsonReader walks tokens, since json.Unmarshal hides repeated keys (DOC-7) and knows no limits.
type jsonReader struct {
	budget
	tokens *json.Decoder
}

func readJSON(content []byte) (any, error) {
	if !json.Valid(content) {
		return nil, syntaxProblem(json.Unmarshal(content, new(any)))
	}
	reader := jsonReader{tokens: json.NewDecoder(bytes.NewReader(content))}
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

// writeJSON gives one line of ASCII (LOG-1).
func writeJSON(value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	var line []byte
	for _, unit := range utf16.Encode([]rune(string(encoded))) {
		if unit < 0x7f {
			line = append(line, byte(unit))
		} else {
			line = fmt.Appendf(line, `\u%04x`, unit)
		}
	}
	return append(line, '\n'), err
}
