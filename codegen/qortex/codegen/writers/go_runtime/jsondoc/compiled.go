package jsondoc

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// parts holds the text of a file's root under "", and that of each definition under its pointer.
// The library compiles each as a document of its own, so it reads only those that are used.
type parts map[string]json.RawMessage

const address = "embedded:///file"

var (
	reference = regexp.MustCompile(`"#(/definitions/([^"]+))"`)
	partOf    = regexp.MustCompile(`^(/definitions/[^/]+)?`)
)

func split(content []byte) (parts, error) {
	var root, definitions map[string]json.RawMessage
	err := json.Unmarshal(content, &root)
	if root["definitions"] != nil {
		err = json.Unmarshal(root["definitions"], &definitions)
	}
	if err != nil {
		return nil, err
	}
	all := parts{}
	for name, text := range definitions {
		all["/definitions/"+name] = text
	}
	delete(root, "definitions")
	all[""], err = json.Marshal(root)
	return all, err
}

// compiled is a [File] for one goroutine. It remembers its verdicts on one document, since members
// of a union that share a recursive field would otherwise judge that field again at every level.
type compiled struct {
	parts    parts
	compiler *jsonschema.Compiler
	places   map[string]*Node
	// forking are the definitions that are loaded, and still have to be made [remembering].
	forking []string
	// skipped are the nodes that [skipReferences] has seen.
	skipped  map[*Node]bool
	verdicts map[question]bool
}

// question is whether a definition accepts a value. A list or mapping is known by its address.
type question struct {
	definition *Node
	value      any
}

// forks are the keywords by which two schemas can come to judge one value.
var forks = regexp.MustCompile(`"(allOf|anyOf|oneOf|not|if|dependencies|patternProperties|contains)":`)

// remembering stands in for a definition that has such a keyword and refers to another.
type remembering struct {
	*compiled
	definition *Node
}

func newCompiled(all parts) *compiled {
	s := &compiled{all, jsonschema.NewCompiler(), map[string]*Node{}, nil, map[*Node]bool{}, map[question]bool{}}
	s.compiler.DefaultDraft(jsonschema.Draft7)
	s.compiler.UseLoader(s)
	s.compiler.UseRegexpEngine(pattern)
	return s
}

// patterns holds each by its text, since one format's can stand in thousands of places.
var patterns sync.Map

func pattern(text string) (jsonschema.Regexp, error) {
	known, isKnown := patterns.Load(text)
	if !isKnown {
		parsed, err := regexp.Compile(text)
		if err != nil {
			return nil, err
		}
		known, _ = patterns.LoadOrStore(text, parsed)
	}
	return known.(jsonschema.Regexp), nil
}

// Load gives the library a part. Its definitions lead to the parts that it refers to.
func (s *compiled) Load(url string) (any, error) {
	text := s.parts[strings.TrimPrefix(url, address)]
	part, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	links := map[string]any{}
	for _, found := range reference.FindAllSubmatch(text, -1) {
		if pointer := string(found[1]); has(s.parts, pointer) {
			links[string(found[2])] = map[string]any{"$ref": address + pointer}
		}
	}
	if fields, isObject := part.(map[string]any); isObject && len(links) > 0 {
		fields["definitions"] = links
		if url != address && forks.Match(text) {
			s.forking = append(s.forking, url)
		}
	}
	return part, err
}

func (s *compiled) at(pointer string) (*Node, error) {
	if known := s.places[pointer]; known != nil {
		return known, nil
	}
	part := partOf.FindString(pointer)
	place, err := s.compiler.Compile(address + part + "#" + pointer[len(part):])
	if err != nil {
		return nil, err
	}
	for ; len(s.forking) > 0; s.forking = s.forking[1:] {
		forking, err := s.compiler.Compile(s.forking[0])
		if err != nil {
			return nil, err
		}
		definition := *forking
		*forking = Node{DraftVersion: 7, Extensions: []jsonschema.SchemaExt{remembering{s, &definition}}}
	}
	s.places[pointer] = skipReferences(place, s.skipped)
	return s.places[pointer], nil
}

// skipReferences points each field and item straight at the definition that it refers to, since the
// library takes as long over a reference as over most schemas.
func skipReferences(schema *Node, seen map[*Node]bool) *Node {
	for schema.Ref != nil {
		schema = schema.Ref
	}
	if !seen[schema] {
		seen[schema] = true
		for key, field := range schema.Properties {
			schema.Properties[key] = skipReferences(field, seen)
		}
		if item, isSchema := schema.Items.(*Node); isSchema {
			schema.Items = skipReferences(item, seen)
		}
	}
	return schema
}

func (s *compiled) forget() {
	if len(s.verdicts) > 0 {
		s.verdicts = map[question]bool{}
	}
}

func (r remembering) Validate(context *jsonschema.ValidatorContext, value any) {
	asked := question{r.definition, value}
	switch value := value.(type) {
	case map[string]any:
		asked.value = reflect.ValueOf(value).UnsafePointer()
	case []any:
		asked.value = [2]any{reflect.ValueOf(value).UnsafePointer(), len(value)}
	}
	accepts, isKnown := r.verdicts[asked]
	if !isKnown {
		accepts = context.Validate(r.definition, value, nil) == nil
		r.verdicts[asked] = accepts
	}
	if !accepts {
		context.AddError(&kind.FalseSchema{})
	}
}

// resolve follows references.
func resolve(schema *Node) *Node {
	switch {
	case schema.Ref != nil:
		return resolve(schema.Ref)
	case schema.Extensions != nil:
		return resolve(schema.Extensions[0].(remembering).definition)
	}
	return schema
}
