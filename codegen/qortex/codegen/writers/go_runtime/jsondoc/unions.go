package jsondoc

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// MembersOf gives what a union stands for, once references and bare unions in it are followed.
func MembersOf(union []*Node) []*Node {
	return slices.DeleteFunc(Reachable(union, bareUnion), func(member *Node) bool { return bareUnion(member) != nil })
}

// notes are the fields of a [Node] that ask nothing of a value.
var notes = strings.Fields("DraftVersion Location Title Description Default Comment ReadOnly WriteOnly Examples Deprecated")

// bareUnion gives the members of a schema that is only a union.
func bareUnion(schema *Node) []*Node {
	members := slices.Concat(schema.AnyOf, schema.OneOf)
	if len(members) == 0 {
		return nil
	}
	keywords, fields := 0, reflect.ValueOf(schema).Elem()
	for i := range fields.NumField() {
		if value := fields.Field(i); value.CanInterface() && !value.IsZero() && !slices.Contains(notes, fields.Type().Field(i).Name) {
			keywords++
		}
	}
	if keywords > 1 {
		return nil
	}
	return members
}

// MembersFor gives the members that allow the JSON type of a value.
func MembersFor(union []*Node, value any) []*Node {
	fits := func(name string) bool { return strings.Replace(name, "integer", "number", 1) == TypeOf(value) }
	refuses := func(part *Node) bool { return TypesOf(part) != nil && !slices.ContainsFunc(TypesOf(part), fits) }
	return slices.DeleteFunc(MembersOf(union), func(member *Node) bool { return slices.ContainsFunc(partsOf(member), refuses) })
}

// partsOf gives a schema, and all that its $ref and allOf lead to.
func partsOf(schema *Node) []*Node {
	return Reachable([]*Node{schema}, func(each *Node) []*Node { return each.AllOf })
}

// fixedTexts gives the fields that a member allows only one text for, with that text.
func fixedTexts(member *Node) map[string]string {
	fixed := map[string]string{}
	for _, part := range partsOf(member) {
		for key, field := range part.Properties {
			for _, each := range partsOf(field) {
				var only any
				if each.Enum != nil && len(each.Enum.Values) == 1 {
					only = each.Enum.Values[0]
				} else if each.Const != nil {
					only = *each.Const
				}
				if text, isText := only.(string); isText {
					fixed[key] = text
				}
			}
		}
	}
	return fixed
}

// tags gives, by the name of each field that tells a member from others, the texts that it may have.
type tags map[string][]string

// tagsOf gives the fields that a member requires and fixes, or that every member of a union inside
// it does.
func tagsOf(member *Node) tags {
	found, parts := tags{}, partsOf(member)
	for _, part := range parts {
		for _, union := range [][]*Node{part.AnyOf, part.OneOf} {
			var inner []tags
			for _, each := range MembersOf(union) {
				inner = append(inner, tagsOf(each))
			}
			maps.Copy(found, shared(inner))
		}
	}
	for key, text := range fixedTexts(member) {
		if slices.ContainsFunc(parts, func(part *Node) bool { return slices.Contains(part.Required, key) }) {
			found[key] = []string{text}
		}
	}
	return found
}

// shared gives the tags that all have, each with all their texts.
func shared(all []tags) tags {
	found := tags{}
	if len(all) == 0 {
		return found
	}
	for key := range all[0] {
		if !slices.ContainsFunc(all, func(each tags) bool { return each[key] == nil }) {
			for _, each := range all {
				found[key] = append(found[key], each[key]...)
			}
			slices.Sort(found[key])
			found[key] = slices.Compact(found[key])
		}
	}
	return found
}

// ByTags gives the members that the tags of an object leave. If a tag leaves none, it gives those
// before it, and that tag's problem.
func ByTags(members []*Node, fields map[string]any, path []string) ([]*Node, *Problem) {
	var all []tags
	for _, member := range members {
		all = append(all, tagsOf(member))
	}
	for used := map[string]bool{}; ; {
		common := shared(all)
		maps.DeleteFunc(common, func(key string, texts []string) bool {
			return used[key] || !slices.ContainsFunc(all, func(each tags) bool { return len(each[key]) < len(texts) })
		})
		if len(common) == 0 {
			return members, nil
		}
		key := slices.Min(slices.Collect(maps.Keys(common)))
		text, isText := fields[key].(string)
		if !has(fields, key) {
			return members, ProblemAt(append(path, key), "required", "is missing")
		} else if !isText || !slices.Contains(common[key], text) {
			return members, ProblemAt(append(path, key), "enum", Shorten(fmt.Sprintf("must be one of %q", common[key]), longestDetail))
		}
		var left []*Node
		var leftTags []tags
		for index, each := range all {
			if slices.Contains(each[key], text) {
				left, leftTags = append(left, members[index]), append(leftTags, each)
			}
		}
		members, all, used[key] = left, leftTags, true
	}
}

// closest gives the member that fixes the fewest fields of an object to another text, then declares
// the most of them, and then misses the fewest, unless there is a tie.
func closest(members []*Node, fields map[string]any) *Node {
	type rank struct {
		member                     *Node
		clashes, declared, missing int
	}
	var ranks []rank
	for _, member := range members {
		next, fixed, parts := rank{member: member}, fixedTexts(member), partsOf(member)
		for key, value := range fields {
			if text, isText := value.(string); has(fixed, key) && (!isText || text != fixed[key]) {
				next.clashes++
			}
			if slices.ContainsFunc(parts, func(part *Node) bool { return has(part.Properties, key) }) {
				next.declared++
			}
		}
		missing := map[string]bool{}
		for _, part := range parts {
			for _, key := range part.Required {
				if !has(fields, key) {
					missing[key] = true
				}
			}
		}
		next.missing = len(missing)
		ranks = append(ranks, next)
	}
	order := func(a, b rank) int { return cmp.Or(a.clashes-b.clashes, b.declared-a.declared, a.missing-b.missing) }
	if slices.SortFunc(ranks, order); len(ranks) > 1 && order(ranks[0], ranks[1]) == 0 {
		return nil
	}
	return ranks[0].member
}

// unionProblem explains why anyOf or oneOf refuses a value.
func unionProblem(keyword string, union []*Node, value any, path []string) *Problem {
	if slices.ContainsFunc(union, func(member *Node) bool { return conforms(member, value) }) {
		return ProblemAt(path, keyword, "fits more than one of its forms")
	}
	var aim *Node
	switch fits := MembersFor(union, value); {
	case len(fits) == 0:
		return ProblemAt(path, "type", "has none of the allowed types")
	case len(fits) == 1:
		aim = fits[0]
	case TypeOf(value) == "object":
		left, problem := ByTags(fits, value.(map[string]any), path)
		if problem != nil {
			return problem
		}
		aim = closest(left, value.(map[string]any))
	}
	return cmp.Or(firstProblem(aim, value, path), ProblemAt(path, keyword, "fits none of its forms"))
}
