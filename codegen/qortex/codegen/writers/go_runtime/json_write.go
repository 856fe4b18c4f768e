package contracts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxDepth stops a value that holds itself.
const maxDepth = 1000

func marshal(value any) ([]byte, error) {
	text, err := write(value)
	if err != nil {
		return nil, err
	}
	return text, nil
}

func write(value any) ([]byte, *valueError) {
	var w writer
	err := w.write(reflect.ValueOf(value), planOf(reflect.TypeOf(value)))
	return w.text, err
}

type writer struct {
	text  []byte
	depth int
}

func (w *writer) write(value reflect.Value, p *plan) *valueError {
	switch p.kind {
	case reflect.String:
		return w.writeString(value.String())
	case reflect.Bool:
		w.text = strconv.AppendBool(w.text, value.Bool())
	case reflect.Int, reflect.Int64:
		w.text = strconv.AppendInt(w.text, value.Int(), 10)
	case reflect.Uint64:
		w.text = strconv.AppendUint(w.text, value.Uint(), 10)
	case reflect.Float64:
		return w.writeFloat(value.Float())
	case reflect.Interface:
		return w.writeAny(value.Interface())
	case reflect.Pointer:
		if value.IsNil() {
			return w.writeAny(nil)
		}
		return w.write(value.Elem(), p.elem)
	default:
		if w.depth++; w.depth > maxDepth {
			return misfit("too-deep", "the value is nested too deeply, or holds itself")
		}
		defer func() { w.depth-- }()
		return w.writeContainer(value, p)
	}
	return nil
}

func (w *writer) writeContainer(value reflect.Value, p *plan) *valueError {
	switch {
	case p.layout == asUnion:
		return w.writeUnion(value, p)
	case p.kind == reflect.Slice || p.layout == asTuple:
		return w.writeList(value, p)
	case p.kind == reflect.Map || p.kind == reflect.Struct:
		return w.writeObject(value, p)
	}
	return misfit("type", "JSON cannot hold a %s", p.typ)
}

func (w *writer) writeAny(value any) *valueError {
	switch value.(type) {
	case string, bool, float64, map[string]any, []any:
		return w.write(reflect.ValueOf(value), planOf(reflect.TypeOf(value)))
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return misfit("type", "%v", err)
	}
	w.text = append(w.text, bytes.TrimSpace(text.Bytes())...)
	return nil
}

func (w *writer) writeString(text string) *valueError {
	if !utf8.ValidString(text) {
		return misfit("encoding", "the text is not UTF-8")
	}
	w.text = append(w.text, '"')
	for _, unit := range []byte(text) {
		if at := strings.IndexByte("\"\\\n\r\t", unit); unit >= ' ' && unit != '"' && unit != '\\' {
			w.text = append(w.text, unit)
		} else if at >= 0 {
			w.text = append(w.text, '\\', `"\nrt`[at])
		} else {
			w.text = fmt.Appendf(w.text, `\u%04x`, unit)
		}
	}
	w.text = append(w.text, '"')
	return nil
}

func (w *writer) writeFloat(number float64) *valueError {
	switch size := math.Abs(number); {
	case math.IsNaN(number) || math.IsInf(number, 0):
		return misfit("not-finite", "JSON cannot hold the number %v", number)
	case size >= 1e21 || size > 0 && size < 1e-6:
		w.text = strconv.AppendFloat(w.text, number, 'e', -1, 64)
	case size > maxSafeInteger:
		// The shortest form would pad with zeros, and so spell another integer.
		w.text = strconv.AppendFloat(w.text, number, 'f', 0, 64)
	default:
		w.text = strconv.AppendFloat(w.text, number, 'f', -1, 64)
	}
	return nil
}

func (w *writer) writeUnion(union reflect.Value, p *plan) *valueError {
	set := slices.DeleteFunc(slices.Clone(p.fields), func(f field) bool { return union.Field(f.index).IsZero() })
	switch {
	case len(set) != 1:
		return misfit("type", "set one member of %s, not %d", p.typ, len(set))
	case set[0].kind == reflect.Bool:
		return w.writeAny(nil)
	}
	return w.write(union.Field(set[0].index), set[0].plan)
}

// isIn reports whether the holder has a value, or null, for the field.
func (f *field) isIn(holder reflect.Value) bool {
	return !f.optional || !holder.Field(f.index).IsNil() || f.nullFlag != 0 && holder.Field(f.nullFlag).Bool()
}

func (w *writer) writeObject(value reflect.Value, p *plan) *valueError {
	w.text = append(w.text, '{')
	for i := range p.fields {
		if f := &p.fields[i]; f.isIn(value) {
			if err := w.writeEntry(f.key, value.Field(f.index), f.plan); err != nil {
				return err
			}
		}
	}
	if rest, held := p.restOf(value); held != nil && rest.Len() > 0 {
		keys := rest.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			if p.byKey[key.String()] != nil {
				return misfit("duplicate-key", "%s has a field of its own for this key", p.typ).under(key)
			} else if err := w.writeEntry(key.String(), rest.MapIndex(key), held); err != nil {
				return err
			}
		}
	}
	w.text = append(w.text, '}')
	return nil
}

// restOf gives the map or slice of the entries that have no field, and the plan of one of them.
func (p *plan) restOf(value reflect.Value) (reflect.Value, *plan) {
	if p.rest != nil {
		return value.Field(p.rest.index), p.rest.elem
	}
	return value, p.elem
}

func (w *writer) writeEntry(key string, value reflect.Value, p *plan) *valueError {
	w.separate()
	err := w.writeString(key)
	if err == nil {
		w.text = append(w.text, ':')
		err = w.write(value, p)
	}
	if err != nil {
		return err.under(key)
	}
	return nil
}

func (w *writer) writeList(value reflect.Value, p *plan) *valueError {
	w.text = append(w.text, '[')
	written := 0
	item := func(position int, value reflect.Value, p *plan) *valueError {
		if position != written {
			return misfit("type", "the item is not set, but a later one is").under(written)
		}
		written++
		w.separate()
		if err := w.write(value, p); err != nil {
			return err.under(position)
		}
		return nil
	}
	for i := range p.fields {
		if f := &p.fields[i]; f.isIn(value) {
			if err := item(i, value.Field(f.index), f.plan); err != nil {
				return err
			}
		}
	}
	if rest, held := p.restOf(value); held != nil {
		for i := range rest.Len() {
			if err := item(len(p.fields)+i, rest.Index(i), held); err != nil {
				return err
			}
		}
	}
	w.text = append(w.text, ']')
	return nil
}

// separate writes a comma, unless an object or a list has just begun.
func (w *writer) separate() {
	if last := w.text[len(w.text)-1]; last != '{' && last != '[' {
		w.text = append(w.text, ',')
	}
}
