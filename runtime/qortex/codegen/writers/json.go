package contracts

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strings"
)

// union is a struct with one field for each member, of which one is set.
type union interface {
	// member returns the address of the field that holds such a value, or nil.
	member(value any) any
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

func hasTag(value any, field, tag string) bool {
	object, _ := value.(map[string]any)
	return object[field] == tag
}

// unmarshal reads JSON as a contract does. Left to itself, encoding/json would match keys
// in any letter case, refuse 1.0 for an integer, and not tell null from an absent field.
func unmarshal(data []byte, target any) error {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	return fill(reflect.ValueOf(target).Elem(), value)
}

func fill(target reflect.Value, value any) error {
	target.SetZero()
	if value == nil {
		return nil
	}
	if choice, ok := target.Addr().Interface().(union); ok {
		member := choice.member(value)
		if member == nil {
			return fmt.Errorf("the value is no member of %s", target.Type())
		}
		return fill(reflect.ValueOf(member).Elem(), value)
	}
	source := reflect.ValueOf(value)
	switch kind := target.Kind(); {
	case kind == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return fill(target.Elem(), value)
	case kind == reflect.Struct && is[map[string]any](value):
		return fillFields(target, value.(map[string]any))
	case kind == reflect.Map && is[map[string]any](value):
		return fillMap(target, value.(map[string]any))
	case kind == reflect.Slice && is[[]any](value):
		return fillSlice(target, value.([]any))
	case kind == reflect.Int && source.CanFloat() && fitsInt(source.Float()):
		target.SetInt(int64(source.Float()))
	case kind == reflect.Interface || kind == source.Kind():
		target.Set(source.Convert(target.Type()))
	default:
		return fmt.Errorf("cannot read this %T as %s", value, target.Type())
	}
	return nil
}

func fitsInt(number float64) bool {
	return number == math.Trunc(number) && math.Abs(number) < math.MaxInt
}

func fillFields(target reflect.Value, object map[string]any) error {
	for i := range target.NumField() {
		tag := target.Type().Field(i).Tag
		if key, isFlag := tag.Lookup("null"); isFlag {
			value, isPresent := object[key]
			target.Field(i).SetBool(isPresent && value == nil)
			continue
		}
		key, _, _ := strings.Cut(tag.Get("json"), ",")
		if err := fill(target.Field(i), object[key]); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

func fillMap(target reflect.Value, object map[string]any) error {
	target.Set(reflect.MakeMapWithSize(target.Type(), len(object)))
	item := reflect.New(target.Type().Elem()).Elem()
	for key, value := range object {
		if err := fill(item, value); err != nil {
			return fmt.Errorf("%q: %w", key, err)
		}
		target.SetMapIndex(reflect.ValueOf(key), item)
	}
	return nil
}

func fillSlice(target reflect.Value, values []any) error {
	target.Set(reflect.MakeSlice(target.Type(), len(values), len(values)))
	for i, value := range values {
		if err := fill(target.Index(i), value); err != nil {
			return fmt.Errorf("%d: %w", i, err)
		}
	}
	return nil
}

// marshalMember writes the one member of a union that is set.
func marshalMember(choice any) ([]byte, error) {
	var set []any
	members := reflect.ValueOf(choice)
	for i := range members.NumField() {
		if member := members.Field(i); !member.IsNil() {
			set = append(set, member.Interface())
		}
	}
	if len(set) != 1 {
		return nil, fmt.Errorf("set one member of %T, not %d", choice, len(set))
	}
	return json.Marshal(set[0])
}

// marshalWithNulls writes a struct, and null for each nil field whose flag is set.
// A flag follows its field.
func marshalWithNulls(record any) ([]byte, error) {
	data, err := json.Marshal(record)
	if err != nil {
		return nil, err
	}
	data = data[:len(data)-len("}")]
	fields := reflect.ValueOf(record)
	for i := range fields.NumField() {
		key, isFlag := fields.Type().Field(i).Tag.Lookup("null")
		if isFlag && fields.Field(i).Bool() && fields.Field(i-1).IsNil() {
			if len(data) > len("{") {
				data = append(data, ',')
			}
			data = fmt.Appendf(data, "%q:null", key)
		}
	}
	return append(data, '}'), nil
}
