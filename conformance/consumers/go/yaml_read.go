package consumer

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

var (
	decimal = regexp.MustCompile(`^[-+]?((\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?|\.(inf|Inf|INF))$|^\.(nan|NaN|NAN)$`)
	based   = regexp.MustCompile(`^(0o[0-7]+|0x[\da-fA-F]+)$`)
)

// yamlReader walks the library's nodes, since its own decoding follows parts of YAML 1.1.
type yamlReader struct {
	budget
	open []*yaml.Node
}

func readYAML(content []byte) (any, error) {
	if !bytes.HasSuffix(content, []byte("\n")) {
		content = append(slices.Clip(content), '\n')
	}
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	var document yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, syntaxProblem(err)
	}
	if err := decoder.Decode(new(yaml.Node)); err == nil {
		return nil, problemAt(nil, "multiple-documents", "holds several documents")
	} else if !errors.Is(err, io.EOF) {
		return nil, syntaxProblem(err)
	}
	return new(yamlReader).value(document.Content[0], make([]string, 0, maxDepth))
}

func (r *yamlReader) value(node *yaml.Node, path []string) (any, error) {
	if node.Kind == yaml.AliasNode {
		if node = node.Alias; slices.Contains(r.open, node) {
			return nil, problemAt(nil, "syntax", "has an alias inside its own anchor")
		}
	}
	if err := r.spend(node.Value); err != nil {
		return nil, err
	}
	if node.Kind == yaml.ScalarNode {
		return scalar(node, path)
	}
	if len(path) == maxDepth {
		return nil, errTooDeep
	}
	r.open = append(r.open, node)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	switch {
	case node.Kind == yaml.SequenceNode && node.Tag == "!!seq":
		return r.list(node, path)
	case node.Kind == yaml.MappingNode && node.Tag == "!!map":
		return r.mapping(node, path)
	}
	return nil, badTag(node, path)
}

func (r *yamlReader) list(node *yaml.Node, path []string) (list []any, err error) {
	list = make([]any, len(node.Content))
	for index, item := range node.Content {
		if list[index], err = r.value(item, append(path, strconv.Itoa(index))); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// mapping follows YAML-4 and YAML-5.
func (r *yamlReader) mapping(node *yaml.Node, path []string) (map[string]any, error) {
	mapping := map[string]any{}
	var sources []any
	for pair := range slices.Chunk(node.Content, 2) {
		key := cmp.Or(pair[0].Alias, pair[0])
		if key.Kind != yaml.ScalarNode {
			return nil, problemAt(nil, "syntax", "has a key that is not text")
		}
		merging := key.Value == "<<" && key.Style == 0
		if _, seen := mapping[key.Value]; seen && !merging || merging && sources != nil {
			return nil, duplicateKey(append(path, key.Value))
		}
		if err := r.spend(key.Value); err != nil {
			return nil, err
		}
		value, err := r.value(pair[1], append(path, key.Value))
		switch list, isList := value.([]any); {
		case err != nil:
			return nil, err
		case !merging:
			mapping[key.Value] = value
		case isList:
			sources = list
		default:
			sources = []any{value}
		}
	}
	for _, source := range sources {
		fields, ok := source.(map[string]any)
		if !ok {
			return nil, problemAt(nil, "syntax", "merges something other than a mapping")
		}
		maps.Copy(fields, mapping)
		mapping = fields
	}
	return mapping, nil
}

// scalar follows YAML-8.
func scalar(node *yaml.Node, path []string) (any, error) {
	tagged := node.Style&yaml.TaggedStyle != 0
	if tagged && node.Tag == "!!str" || !tagged && node.Style != 0 {
		return node.Value, nil
	}
	value, err := coreValue(node.Value, path)
	if err != nil || !tagged {
		return value, err
	}
	fits := value == nil && node.Tag == "!!null"
	switch value := value.(type) {
	case bool:
		fits = node.Tag == "!!bool"
	case float64:
		fits = node.Tag == "!!float" || node.Tag == "!!int" && value == math.Trunc(value)
	}
	if !fits {
		return nil, badTag(node, path)
	}
	return value, nil
}

// coreValue follows YAML-1.
func coreValue(text string, path []string) (any, error) {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil, nil
	case "true", "True", "TRUE":
		return true, nil
	case "false", "False", "FALSE":
		return false, nil
	}
	switch {
	case text[0] > '9':
		return text, nil
	case decimal.MatchString(text):
		return finite(path, text)
	case based.MatchString(text):
		whole, _ := new(big.Int).SetString(text[:min(len(text), 1024)], 0)
		return finite(path, whole.String())
	}
	return text, nil
}

func badTag(node *yaml.Node, path []string) error {
	return problemAt(path, "tag", "cannot have the tag "+node.Tag)
}
