package contracts

import (
	"bytes"
	"encoding/json"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// maxSafeInteger is the largest integer that a float64 tells from its neighbours.
const maxSafeInteger = 1<<53 - 1

func unmarshal(data []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return err
	}
	return unmarshalValue(withFloats(value), target)
}

// withFloats makes a float64 of each json.Number but the integers that would lose digits.
func withFloats(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			value[key] = withFloats(item)
		}
	case []any:
		for i, item := range value {
			value[i] = withFloats(item)
		}
	case json.Number:
		number, err := value.Float64()
		if err == nil && (math.Abs(number) <= maxSafeInteger || strings.ContainsAny(string(value), ".eE")) {
			return number
		}
	}
	return value
}

func unmarshalValue(value, target any) error {
	if err := fillFrom(value, target); err != nil {
		return err
	}
	return nil
}

func fillFrom(value, target any) *valueError {
	into := reflect.ValueOf(target).Elem()
	into.SetZero()
	return fill(into, planOf(into.Type()), value)
}

// fill sets a zero value from decoded JSON. It leaves the verdict on a document to the contract.
func fill(target reflect.Value, p *plan, value any) *valueError {
	switch {
	case p.layout == asUnion:
		return fillUnion(target, p, value)
	case value == nil:
		return nil
	case p.kind == reflect.Interface:
		target.Set(reflect.ValueOf(value))
		return nil
	case p.kind == reflect.Pointer:
		target.Set(reflect.New(p.elem.typ))
		return fill(target.Elem(), p.elem, value)
	case !p.takes(value):
		return misfit("type", "cannot read this %T as %s", value, p.typ)
	}
	switch value := value.(type) {
	case string:
		target.SetString(value)
	case bool:
		target.SetBool(value)
	case map[string]any:
		return fillObject(target, p, value)
	case []any:
		return fillList(target, p, value)
	default:
		if !setNumber(target, value) {
			return misfit("inexact", "%s cannot hold the number %v exactly", p.typ, value)
		}
	}
	return nil
}

// takes reports whether the value has the JSON type of the plan.
func (p *plan) takes(value any) bool {
	switch value.(type) {
	case string:
		return p.kind == reflect.String
	case bool:
		return p.kind == reflect.Bool
	case float64, json.Number:
		return p.kind >= reflect.Int && p.kind <= reflect.Float64
	case map[string]any:
		return p.kind == reflect.Map || p.kind == reflect.Struct && p.layout == asObject
	case []any:
		return p.kind == reflect.Slice || p.layout == asTuple
	}
	return false
}

func setNumber(target reflect.Value, value any) bool {
	digits, isDigits := value.(json.Number)
	if number, _ := value.(float64); !isDigits {
		switch {
		case target.CanFloat():
			target.SetFloat(number)
			return true
		case number != math.Trunc(number) || math.Abs(number) > maxSafeInteger:
			// One that large had a fraction or an exponent, so it may have been rounded.
			return false
		case target.CanInt() && !target.OverflowInt(int64(number)):
			target.SetInt(int64(number))
			return true
		}
		digits = json.Number(strconv.FormatFloat(number, 'f', 0, 64))
	}
	integer, isInteger := new(big.Int).SetString(string(digits), 10)
	switch {
	case !isInteger:
		return false
	case target.CanInt() && integer.IsInt64() && !target.OverflowInt(integer.Int64()):
		target.SetInt(integer.Int64())
	case target.CanUint() && integer.IsUint64():
		target.SetUint(integer.Uint64())
	case target.CanFloat():
		number, accuracy := integer.Float64()
		target.SetFloat(number)
		return accuracy == big.Exact
	default:
		return false
	}
	return true
}

func fillObject(target reflect.Value, p *plan, object map[string]any) *valueError {
	if p.kind == reflect.Map {
		return fillMap(target, p, object, nil)
	}
	found := 0
	for i := range p.fields {
		if value, isPresent := object[p.fields[i].key]; isPresent {
			found++
			if err := fillField(target, &p.fields[i], value); err != nil {
				return err
			}
		}
	}
	if found == len(object) || p.rest == nil {
		return nil
	}
	return fillMap(target.Field(p.rest.index), p.rest.plan, object, p.byKey)
}

func fillField(holder reflect.Value, f *field, value any) *valueError {
	if value == nil && f.nullFlag != 0 {
		holder.Field(f.nullFlag).SetBool(true)
	} else if err := fill(holder.Field(f.index), f.plan, value); err != nil {
		return err.under(f.key)
	}
	return nil
}

func fillMap(target reflect.Value, p *plan, object map[string]any, skip map[string]*field) *valueError {
	if skip == nil && p.elem.kind == reflect.Interface {
		target.Set(reflect.ValueOf(object))
		return nil
	}
	target.Set(reflect.MakeMap(p.typ))
	item := reflect.New(p.elem.typ).Elem()
	for key, value := range object {
		if skip[key] == nil {
			item.SetZero()
			if err := fill(item, p.elem, value); err != nil {
				return err.under(key)
			}
			target.SetMapIndex(reflect.ValueOf(key), item)
		}
	}
	return nil
}

func fillList(target reflect.Value, p *plan, list []any) *valueError {
	start := min(len(p.fields), len(list))
	for i := range start {
		if err := fillField(target, &p.fields[i], list[i]); err != nil {
			return err
		}
	}
	if p.layout == asTuple {
		if start == len(list) {
			return nil
		} else if p.rest == nil {
			return misfit("additionalItems", "%s holds no more than %d items", p.typ, start)
		}
		target, p = target.Field(p.rest.index), p.rest.plan
	}
	target.Set(reflect.MakeSlice(p.typ, len(list)-start, len(list)-start))
	for i, value := range list[start:] {
		if err := fill(target.Index(i), p.elem, value); err != nil {
			return err.under(start + i)
		}
	}
	return nil
}

// leftOver looks at the value itself, and at the enums directly inside it. It gives the number of
// fields or items that the plan does not declare, or -1 if the value cannot fit.
func (p *plan) leftOver(value any) int {
	size, found := 0, 0
	object, isObject := value.(map[string]any)
	list, isList := value.([]any)
	switch {
	case !p.takes(value) || !p.lists(value):
		return -1
	case isObject || isList:
		size = len(object) + len(list)
	}
	for i := range p.fields {
		item, isPresent := object[p.fields[i].key]
		if i < len(list) {
			item, isPresent = list[i], true
		}
		if isPresent && p.fields[i].lists(item) {
			found++
		} else if isPresent || !p.fields[i].optional {
			return -1
		}
	}
	if found < size && p.kind == reflect.Struct && p.rest == nil {
		return -1
	}
	return size - found
}

// lists reports whether the plan is no enum, or one that has the value.
func (p *plan) lists(value any) bool {
	if p.kind == reflect.Pointer {
		return value == nil || p.elem.lists(value)
	}
	if digits, ok := value.(json.Number); ok {
		value, _ = digits.Float64()
	}
	return p.values == nil || p.takes(value) && p.values[value]
}

// fillUnion sets the member that fits. Of several whose schemas accept the value, it prefers the one
// that declares the most of its fields, and then the first.
func fillUnion(target reflect.Value, p *plan, value any) *valueError {
	type candidate struct {
		*field
		leftOver int
	}
	candidates := make([]candidate, 0, 4)
	for i := range p.fields {
		member := &p.fields[i]
		held := member.plan
		if held.kind == reflect.Pointer {
			held = held.elem
		}
		if member.kind == reflect.Bool {
			target.Field(member.index).SetBool(value == nil)
			if value == nil {
				return nil
			}
		} else if left := held.leftOver(value); left >= 0 || held.kind == reflect.Interface {
			candidates = append(candidates, candidate{member, left})
		}
	}
	if value == nil {
		return nil
	} else if len(candidates) == 0 {
		return misfit("type", "the value is no member of %s", p.typ)
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return a.leftOver - b.leftOver })
	// A valid value that no other member accepts is the last one's.
	for len(candidates) > 1 && !candidates[0].accepts(value) {
		candidates = candidates[1:]
	}
	return fill(target.Field(candidates[0].index), candidates[0].plan, value)
}

// accepts reports whether a value conforms to one of a member's groups of schemas. A | stands between
// two groups, and a space between two schemas.
func (f *field) accepts(value any) bool {
	refuses := func(reference string) bool { return !schemaAt(reference).Accepts(value) }
	return slices.ContainsFunc(strings.Split(f.schemas, "|"), func(group string) bool {
		return !slices.ContainsFunc(strings.Fields(group), refuses)
	})
}
