package consumer

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

var anything = jsonschema.Schema{}

// conforms asks through a `not`, under which the library stops at the first fault. Asked directly,
// it builds an error for every fault, and a hostile document has millions.
func conforms(schema *jsonschema.Schema, value any) bool {
	opposite := jsonschema.Schema{DraftVersion: 7, Not: schema}
	return opposite.Validate(value) != nil
}

// firstProblem gives nil for a value that conforms (DOC-9).
func firstProblem(schema *jsonschema.Schema, value any, path []string) *Problem {
	if schema == nil || conforms(schema, value) {
		return nil
	}
	schema, problem := narrow(schema, value, path)
	switch value := value.(type) {
	case []any:
		for index := 0; problem == nil && index < len(value); index++ {
			problem = firstProblem(itemsOf(schema), value[index], append(path, strconv.Itoa(index)))
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if problem == nil {
				problem = firstProblem(fieldOf(schema, key), value[key], append(path, key))
			}
		}
	}
	var invalid *jsonschema.ValidationError
	if problem == nil && errors.As(schema.Validate(value), &invalid) {
		return problemOf(invalid, path)
	}
	return problem
}

func problemOf(invalid *jsonschema.ValidationError, path []string) *Problem {
	for len(invalid.Causes) > 0 {
		if fault, ok := invalid.ErrorKind.(*kind.PropertyNames); ok {
			return problemAt(append(path, fault.Property), "propertyNames", "is not allowed as a key")
		}
		invalid = invalid.Causes[0]
	}
	path = append(path, invalid.InstanceLocation...)
	code := strings.Join(invalid.ErrorKind.KeywordPath(), "/")
	switch fault := invalid.ErrorKind.(type) {
	case *kind.Required:
		path = append(path, fault.Missing[0])
	case *kind.AdditionalProperties:
		path = append(path, slices.Min(fault.Properties))
	case *kind.Not:
		code = "not"
	}
	return problemAt(path, code, shorten(invalid.BasicOutput().Error.String(), 300))
}

// settle decides each textOrNumber by what the contract allows in its place (YAML-9).
func settle(schema *jsonschema.Schema, value any) any {
	switch value := value.(type) {
	case textOrNumber:
		if len(membersFor(schema, value.text)) > 0 {
			return value.text
		}
		return value.number
	case []any:
		schema, _ = narrow(schema, value, nil)
		for index, item := range value {
			value[index] = settle(itemsOf(schema), item)
		}
	case map[string]any:
		schema, _ = narrow(schema, value, nil)
		for key, item := range value {
			value[key] = settle(fieldOf(schema, key), item)
		}
	}
	return value
}

// narrow gives the member of a union that a value aims at, or says why it aims at none.
func narrow(union *jsonschema.Schema, value any, path []string) (*jsonschema.Schema, *Problem) {
	if all := members(union); len(all) == 1 {
		return all[0], nil
	}
	variants := membersFor(union, value)
	fields, isMapping := value.(map[string]any)
	if len(variants) == 0 {
		return &anything, problemAt(path, "type", "has none of the allowed types")
	} else if len(variants) == 1 || !isMapping {
		return variants[0], nil
	}
	tag, constants := tagOf(variants)
	chosen, isPresent := fields[tag]
	if name, isText := chosen.(string); isText && constants[name] != nil {
		return constants[name], nil
	} else if !isPresent {
		return &anything, problemAt(append(path, tag), "required", "is missing")
	}
	detail := fmt.Sprintf("must be one of %q", slices.Sorted(maps.Keys(constants)))
	return &anything, problemAt(append(path, tag), "enum", detail)
}

// tagOf finds the first field that every variant requires, each with a text of its own.
func tagOf(variants []*jsonschema.Schema) (string, map[string]*jsonschema.Schema) {
	for _, tag := range slices.Sorted(slices.Values(variants[0].Required)) {
		byConstant := map[string]*jsonschema.Schema{}
		for _, variant := range variants {
			if constant := members(variant.Properties[tag])[0].Const; constant != nil && slices.Contains(variant.Required, tag) {
				if name, isText := (*constant).(string); isText {
					byConstant[name] = variant
				}
			}
		}
		if len(byConstant) == len(variants) {
			return tag, byConstant
		}
	}
	return "", nil
}

// members gives what a schema stands for, once references and unions are followed.
func members(schema *jsonschema.Schema) (all []*jsonschema.Schema) {
	switch {
	case schema == nil:
		return []*jsonschema.Schema{&anything}
	case schema.Ref != nil:
		return members(schema.Ref)
	case schema.AnyOf == nil && schema.OneOf == nil:
		return []*jsonschema.Schema{schema}
	}
	for _, each := range slices.Concat(schema.AnyOf, schema.OneOf) {
		all = append(all, members(each)...)
	}
	return all
}

// membersFor gives the members that name the type of a value. Any number counts as an integer.
func membersFor(schema *jsonschema.Schema, value any) []*jsonschema.Schema {
	if _, isNumber := value.(float64); isNumber {
		value = 0.0
	}
	return slices.DeleteFunc(members(schema), func(member *jsonschema.Schema) bool {
		return member.Types == nil || !conforms(&jsonschema.Schema{DraftVersion: 7, Types: member.Types}, value)
	})
}

func itemsOf(schema *jsonschema.Schema) *jsonschema.Schema {
	items, _ := schema.Items.(*jsonschema.Schema)
	return items
}

func fieldOf(schema *jsonschema.Schema, key string) *jsonschema.Schema {
	if field, isNamed := schema.Properties[key]; isNamed {
		return field
	}
	others, _ := schema.AdditionalProperties.(*jsonschema.Schema)
	return others
}
