package jsondoc

import "slices"

// Reachable gives the schemas, resolved, and all that next leads to from them.
func Reachable(schemas []*Node, next func(*Node) []*Node) (found []*Node) {
	for waiting := slices.Clone(schemas); len(waiting) > 0; waiting = waiting[1:] {
		if waiting[0] != nil && !slices.Contains(found, resolve(waiting[0])) {
			found = append(found, resolve(waiting[0]))
			waiting = append(waiting, next(resolve(waiting[0]))...)
		}
	}
	return found
}

// ItemSchema gives nil if the schema says nothing of this item.
func ItemSchema(schema *Node, index int) *Node {
	wanted := schema.Items
	if tuple, isTuple := wanted.([]*Node); isTuple && index < len(tuple) {
		return tuple[index]
	} else if isTuple {
		wanted = schema.AdditionalItems
	}
	item, _ := wanted.(*Node)
	return item
}

func FieldSchemas(schema *Node, key string) (found []*Node) {
	if field, isNamed := schema.Properties[key]; isNamed {
		found = append(found, field)
	}
	for pattern, field := range schema.PatternProperties {
		if pattern.MatchString(key) {
			found = append(found, field)
		}
	}
	if others, isSchema := schema.AdditionalProperties.(*Node); isSchema && found == nil {
		return []*Node{others}
	}
	return found
}

func has[V any](fields map[string]V, key string) bool {
	_, isPresent := fields[key]
	return isPresent
}

// TypesOf gives the JSON types that a schema names, if it names any.
func TypesOf(schema *Node) (names []string) {
	switch {
	case schema.Types != nil:
		return schema.Types.ToStrings()
	case schema.Enum != nil:
		for _, value := range schema.Enum.Values {
			names = append(names, TypeOf(value))
		}
	case schema.Const != nil:
		names = append(names, TypeOf(*schema.Const))
	}
	return names
}

// TypeOf gives the JSON type of a value, where an integer is a number.
func TypeOf(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case string:
		return "string"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	}
	return "number"
}
