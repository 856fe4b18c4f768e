package jsondoc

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

// Node is a compiled schema.
type Node = jsonschema.Schema

const longestDetail = 300

// conforms asks through an `if`, under which the library stops at the first fault. Asked directly,
// it builds an error for every fault, and a large document can have millions.
func conforms(schema *Node, value any) bool {
	return (&Node{DraftVersion: 7, If: schema, Else: &never}).Validate(value) == nil
}

var never = Node{Bool: new(bool)}

// firstProblem gives nil for a value that conforms.
func firstProblem(schema *Node, value any, path []string) *Problem {
	if schema == nil || conforms(schema, value) {
		return nil
	}
	schema = resolve(schema)
	if problem := ownProblem(schema, value, path); problem != nil {
		return problem
	}
	for _, part := range partsFor(schema, value) {
		if problem := firstProblem(part, value, path); problem != nil {
			return problem
		}
	}
	if problem := innerProblem(schema, value, path); problem != nil {
		return problem
	}
	if schema.AnyOf != nil && !conforms(&Node{DraftVersion: 7, AnyOf: schema.AnyOf}, value) {
		return unionProblem("anyOf", schema.AnyOf, value, path)
	}
	return unionProblem("oneOf", schema.OneOf, value, path)
}

// ownProblem leaves out the keywords that hand the value, or a part of it, to other schemas.
func ownProblem(schema *Node, value any, path []string) *Problem {
	own := *schema
	own.AllOf, own.AnyOf, own.OneOf, own.If, own.Dependencies = nil, nil, nil, nil, nil
	own.Properties, own.PatternProperties, own.AdditionalProperties, own.PropertyNames = nil, nil, nil, nil
	own.Items, own.AdditionalItems, own.Contains = nil, nil, nil
	var invalid *jsonschema.ValidationError
	if !errors.As(own.Validate(value), &invalid) {
		return nil
	}
	for len(invalid.Causes) > 0 {
		invalid = invalid.Causes[0]
	}
	code, detail := strings.Join(invalid.ErrorKind.KeywordPath(), "/"), invalid.BasicOutput().Error.String()
	switch fault := invalid.ErrorKind.(type) {
	case *kind.Required:
		path, detail = append(path, fault.Missing[0]), "is missing"
	case *kind.Not:
		if code = "not"; schema.Not.Pattern != nil && TypeOf(value) == "string" {
			code = "pattern"
		}
	}
	if format, isFormat := strings.CutPrefix(schema.Comment, "format: "); isFormat && code == "pattern" {
		detail = "must be a valid " + format
	}
	return ProblemAt(path, code, Shorten(detail, longestDetail))
}

// partsFor gives the schemas that the value itself must conform to as well.
func partsFor(schema *Node, value any) []*Node {
	parts := slices.Clone(schema.AllOf)
	if schema.If != nil && conforms(schema.If, value) {
		parts = append(parts, schema.Then)
	} else if schema.If != nil {
		parts = append(parts, schema.Else)
	}
	fields, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(schema.Dependencies)) {
		if part, isSchema := schema.Dependencies[key].(*Node); isSchema && has(fields, key) {
			parts = append(parts, part)
		}
	}
	return parts
}

// innerProblem looks at the items or fields.
func innerProblem(schema *Node, value any, path []string) *Problem {
	switch value := value.(type) {
	case []any:
		if tuple, isTuple := schema.Items.([]*Node); isTuple && schema.AdditionalItems == false && len(value) > len(tuple) {
			return ProblemAt(path, "additionalItems", fmt.Sprintf("must have at most %d items", len(tuple)))
		}
		for index, item := range value {
			if problem := firstProblem(ItemSchema(schema, index), item, append(path, strconv.Itoa(index))); problem != nil {
				return problem
			}
		}
		if !conforms(&Node{DraftVersion: 7, Contains: schema.Contains}, value) {
			return ProblemAt(path, "contains", "has no item of the kind that it must contain")
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if problem := fieldProblem(schema, value, key, path); problem != nil {
				return problem
			}
		}
	}
	return nil
}

func fieldProblem(schema *Node, fields map[string]any, key string, path []string) *Problem {
	needed, _ := schema.Dependencies[key].([]string)
	if index := slices.IndexFunc(needed, func(other string) bool { return !has(fields, other) }); index >= 0 {
		return ProblemAt(append(path, needed[index]), "dependencies", "is missing, and another field needs it")
	}
	path, inner := append(path, key), FieldSchemas(schema, key)
	if schema.PropertyNames != nil && !conforms(schema.PropertyNames, key) {
		return ProblemAt(path, "propertyNames", "is not allowed as a key")
	} else if inner == nil && schema.AdditionalProperties == false {
		return ProblemAt(path, "additionalProperties", "is not a known field")
	}
	for _, each := range inner {
		if problem := firstProblem(each, fields[key], path); problem != nil {
			return problem
		}
	}
	return nil
}
