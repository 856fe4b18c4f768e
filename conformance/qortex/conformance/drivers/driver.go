// The adapter for a generated Go package. It is built inside a copy of that module, whose folder
// is its argument.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	shipped "MODULE"
)

type object = map[string]any

type identifier struct {
	Name, Type string
	Key        *string
	Value      any
}

type request struct {
	Op, Contract, Path string
	Types              map[string][]identifier
}

func main() {
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	requests.UseNumber()
	for next := new(request); requests.Decode(next) == nil; next = new(request) {
		answer := roundTrip
		if next.Op == "compile" {
			answer = compile
		}
		reply, err := answer(next)
		if err != nil {
			reply = object{"error": err.Error()}
		}
		if err := replies.Encode(reply); err != nil {
			panic(err)
		}
	}
}

func roundTrip(r *request) (object, error) {
	data, err := os.ReadFile(r.Path)
	if err != nil {
		return nil, err
	}
	target := shipped.ByName[r.Contract]()
	var invalid *shipped.InvalidDocument
	if err := shipped.Unmarshal(data, target); errors.As(err, &invalid) {
		return object{"problems": []object{{"code": invalid.Code, "pointer": invalid.Pointer}}}, nil
	} else if err != nil {
		return nil, err
	}
	text, err := shipped.Marshal(target)
	return object{"text": string(text), "typed": typed(reflect.ValueOf(target))}, err
}

// typed gives a value as a program sees it, with each struct's name and those of its fields.
func typed(value reflect.Value) any {
	switch value.Kind() {
	case reflect.Invalid:
		return nil
	case reflect.Interface:
		return value.Interface()
	case reflect.Pointer:
		return typed(value.Elem())
	case reflect.Slice:
		items := []any{}
		for _, item := range value.Seq2() {
			items = append(items, typed(item))
		}
		return items
	case reflect.Map:
		entries := object{}
		for key, item := range value.Seq2() {
			entries[key.String()] = typed(item)
		}
		return entries
	case reflect.Struct:
		return typedStruct(value)
	}
	return value.Interface()
}

func typedStruct(value reflect.Value) any {
	fields := object{"(type)": value.Type().Name()}
	for i := range value.NumField() {
		field, held := value.Type().Field(i), value.Field(i)
		tag, isField := field.Tag.Lookup("json")
		_, isRest := field.Tag.Lookup("rest")
		_, isNullFlag := field.Tag.Lookup("null")
		switch {
		case held.IsZero() && (!isField || isRest || isNullFlag || strings.HasSuffix(tag, ",omitzero")):
		case !isField && held.Kind() == reflect.Bool:
			return nil
		case !isField: // It is the member of a union that is in use.
			return typed(held)
		case isNullFlag:
			fields[value.Type().Field(i-1).Name] = nil
		case !isRest:
			fields[field.Name] = typed(held)
		case held.Len() > 0:
			fields["(others)"] = typed(held)
		}
	}
	return fields
}

// compile names, for each type, an identifier that is not declared as the request has it.
func compile(r *request) (object, error) {
	file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(os.Args[1], "types.go"), nil, 0)
	if err != nil {
		return nil, err
	}
	declared, faults := declarations(file), object{}
	for id, identifiers := range r.Types {
		for _, wanted := range identifiers {
			if strings.Contains(wanted.Name, ".") {
				wanted.Value = nil // Only a constant is declared with its value.
			}
			if wanted.Type == "union" {
				wanted.Type = "struct"
			}
			if found, exists := declared[wanted.Name]; !exists {
				faults[id] = wanted.Name + " is missing"
			} else if found.String() != wanted.String() {
				faults[id] = fmt.Sprintf("%s is %s, and not %s", wanted.Name, found, wanted)
			}
		}
	}
	return object{"faults": faults}, nil
}

func (i identifier) String() string {
	if i.Key != nil {
		return fmt.Sprintf("%s for the key %q", i.Type, *i.Key)
	} else if i.Value != nil {
		return fmt.Sprintf("%s = %v", i.Type, i.Value)
	}
	return i.Type
}

func declarations(file *ast.File) map[string]identifier {
	declared := map[string]identifier{}
	ast.Inspect(file, func(node ast.Node) bool {
		switch spec := node.(type) {
		case *ast.ValueSpec:
			value := types.ExprString(spec.Values[0])
			if text, err := strconv.Unquote(value); err == nil {
				value = text
			}
			declared[spec.Names[0].Name] = identifier{Type: types.ExprString(spec.Type), Value: value}
		case *ast.TypeSpec:
			declared[spec.Name.Name] = identifier{Type: types.ExprString(spec.Type)}
			if body, isStruct := spec.Type.(*ast.StructType); isStruct {
				declared[spec.Name.Name] = identifier{Type: "struct"}
				for _, field := range body.Fields.List {
					name := spec.Name.Name + "." + field.Names[0].Name
					declared[name] = identifier{Type: types.ExprString(field.Type), Key: keyOf(field)}
				}
			}
		}
		_, isFunction := node.(*ast.FuncDecl)
		return !isFunction
	})
	return declared
}

func keyOf(field *ast.Field) *string {
	if field.Tag == nil {
		return nil
	}
	text, _ := strconv.Unquote(field.Tag.Value)
	for _, name := range []string{"key", "null"} {
		if key, exists := reflect.StructTag(text).Lookup(name); exists {
			return &key
		}
	}
	tag, isField := reflect.StructTag(text).Lookup("json")
	if key, _, _ := strings.Cut(tag, ","); isField && key != "-" {
		return &key
	}
	return nil
}
