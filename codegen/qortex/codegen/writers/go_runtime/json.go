package contracts

// Left to itself, encoding/json would match keys in any letter case, drop unknown fields, refuse
// 1.0 for an integer, round large numbers, and not tell null from an absent field. So the types of
// this package read and write themselves, by the plans that this file makes of them.

import (
	"fmt"
	"reflect"
	"strings"
	"sync"

	"contracts/jsondoc"
)

// layout is the JSON form of a struct.
type layout int

const (
	asObject layout = iota
	// asTuple is a list, with one item for each field.
	asTuple
	// asUnion is the value of the one field that is set.
	asUnion
)

// nothing is a type that no value has, so a pointer to it is always null.
type nothing func()

// plan is what reading and writing need to know of a type.
type plan struct {
	typ  reflect.Type
	kind reflect.Kind
	// elem is what a pointer, slice or map holds.
	elem *plan
	// values are those of an enum, as decoded JSON has them.
	values map[any]bool
	layout layout
	fields []field
	byKey  map[string]*field
	// rest holds the undeclared fields of an open object, or the last items of an open tuple.
	rest *field
}

type field struct {
	*plan
	index    int
	key      string
	optional bool
	// nullFlag is the index of the field that says that nil stands for null, or else 0.
	nullFlag int
	// schemas tell a union's member from the others, if its type cannot. See [field.accepts].
	schemas string
}

var plans sync.Map

func planOf(typ reflect.Type) *plan {
	known, isKnown := plans.Load(typ)
	if !isKnown {
		known, _ = plans.LoadOrStore(typ, makePlan(typ, map[reflect.Type]*plan{}))
	}
	return known.(*plan)
}

func makePlan(typ reflect.Type, made map[reflect.Type]*plan) *plan {
	if made[typ] != nil {
		return made[typ]
	}
	p := &plan{typ: typ, kind: typ.Kind()}
	made[typ] = p
	switch p.kind {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		p.elem = makePlan(typ.Elem(), made)
	case reflect.Struct:
		p.addFields(made)
	default:
		if enum, isEnum := reflect.Zero(typ).Interface().(interface{ values() any }); isEnum {
			p.values = map[any]bool{}
			for _, value := range reflect.ValueOf(enum.values()).Seq2() {
				p.values[scalarOf(value)] = true
			}
		}
	}
	return p
}

func (p *plan) addFields(made map[reflect.Type]*plan) {
	if other, ok := reflect.Zero(p.typ).Interface().(interface{ layout() layout }); ok {
		p.layout = other.layout()
	}
	for i := range p.typ.NumField() {
		tag := p.typ.Field(i).Tag
		key, option, _ := strings.Cut(tag.Get("json"), ",")
		if awkward, ok := tag.Lookup("key"); ok {
			key = awkward
		}
		next := field{makePlan(p.typ.Field(i).Type, made), i, key, option == "omitzero", 0, tag.Get("schemas")}
		if _, isFlag := tag.Lookup("null"); isFlag {
			p.fields[len(p.fields)-1].nullFlag = i
		} else if _, isRest := tag.Lookup("rest"); isRest {
			p.rest = &next
		} else {
			p.fields = append(p.fields, next)
		}
	}
	p.byKey = make(map[string]*field, len(p.fields))
	for i := range p.fields {
		p.byKey[p.fields[i].key] = &p.fields[i]
	}
}

// scalarOf gives the value of an enum's constant, with every number as a float64.
func scalarOf(value reflect.Value) any {
	switch {
	case value.CanInt():
		return float64(value.Int())
	case value.CanFloat():
		return value.Float()
	case value.Kind() == reflect.Bool:
		return value.Bool()
	}
	return value.String()
}

// valueError says which value does not fit its type.
type valueError struct {
	code, pointer, reason string
}

func (e *valueError) Error() string {
	return strings.TrimPrefix(e.pointer+": "+e.reason, ": ")
}

// Pointer gives the JSON Pointer of the value.
func (e *valueError) Pointer() string {
	return e.pointer
}

// problem gives nil for nil.
func (e *valueError) problem() error {
	if e == nil {
		return nil
	}
	return &InvalidDocument{Code: e.code, Pointer: e.pointer, Detail: e.reason}
}

func misfit(code, format string, arguments ...any) *valueError {
	return &valueError{code: code, reason: fmt.Sprintf(format, arguments...)}
}

// under gives the error as the holder of the value sees it.
func (e *valueError) under(step any) *valueError {
	return &valueError{e.code, jsondoc.PointerTo(fmt.Sprint(step)) + e.pointer, e.reason}
}
