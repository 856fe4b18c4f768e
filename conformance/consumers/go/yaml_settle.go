package consumer

import (
	"slices"

	"qortex.invalid/consumer/contracts/jsondoc"
)

// settle finishes a document that was read from YAML (DOC-8, YAML-9).
func (c *contract) settle(value any) (settled any, err error) {
	if empty := (map[string]any{}); value == nil && !c.schema.Accepts(nil) && c.schema.Accepts(empty) {
		return empty, nil
	}
	err = c.schema.Use(func(root *jsondoc.Node) { settled = settle(value, root) })
	return settled, err
}

// isUnsettled reports whether a value is, or holds, a textOrNumber.
func isUnsettled(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, isUnsettled)
	case map[string]any:
		for _, item := range value {
			if isUnsettled(item) {
				return true
			}
		}
	}
	_, isUndecided := value.(textOrNumber)
	return isUndecided
}

// settle decides each textOrNumber by what the contract allows in its place (YAML-9).
func settle(value any, schemas ...*jsondoc.Node) any {
	if !isUnsettled(value) {
		return value
	}
	switch value := value.(type) {
	case textOrNumber:
		if slices.ContainsFunc(facets(schemas, value), func(each *jsondoc.Node) bool { return slices.Contains(jsondoc.TypesOf(each), "string") }) {
			return value.text
		}
		return value.number
	case []any:
		all := facets(schemas, value)
		for index, item := range value {
			var inner []*jsondoc.Node
			for _, each := range all {
				inner = append(inner, jsondoc.ItemSchema(each, index))
			}
			value[index] = settle(item, inner...)
		}
	case map[string]any:
		all := facets(schemas, value)
		for key, item := range value {
			var inner []*jsondoc.Node
			for _, each := range all {
				inner = append(inner, jsondoc.FieldSchemas(each, key)...)
			}
			value[key] = settle(item, inner...)
		}
	}
	return value
}

// facets gives every schema that may apply to a value along with these.
func facets(schemas []*jsondoc.Node, value any) []*jsondoc.Node {
	return jsondoc.Reachable(schemas, func(each *jsondoc.Node) []*jsondoc.Node {
		union := slices.Concat(each.AnyOf, each.OneOf)
		fits := jsondoc.MembersFor(union, value)
		switch value := value.(type) {
		case textOrNumber:
			fits = jsondoc.MembersOf(union)
		case map[string]any:
			fits, _ = jsondoc.ByTags(fits, value, nil)
		}
		return slices.Concat(fits, each.AllOf, []*jsondoc.Node{each.Then, each.Else})
	})
}
