package consumer

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
	"qortex.invalid/consumer/contracts/jsondoc"
)

var (
	decimal = regexp.MustCompile(`^[-+]?((\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?|\.(inf|Inf|INF))$|^\.(nan|NaN|NAN)$`)
	based   = regexp.MustCompile(`^(0o[0-7]+|0x[\da-fA-F]+)$`)
	// Of those, the spellings that YAML 1.1 reads as numbers too. PyYAML quotes only these.
	alsoIn11 = regexp.MustCompile(`^([-+]?(0[0-7]*|[1-9]\d*|\.[a-zA-Z]+)|0x.+|([-+]?\d+\.\d*|\.\d+)([eE][-+]\d+)?)$`)
)

// The library follows YAML 1.1, where three more characters break a line. They pass through it as
// noncharacters, which Unicode keeps for such use.
const oldLineBreaks = "\u0085\u2028\u2029"

var (
	hideBreaks = strings.NewReplacer("\u0085", "\ufdd0", "\u2028", "\ufdd1", "\u2029", "\ufdd2")
	showBreaks = strings.NewReplacer("\ufdd0", "\u0085", "\ufdd1", "\u2028", "\ufdd2", "\u2029")
	// One before an indent (YAML-11), or a stand-in that the text has itself.
	unclearBreak = regexp.MustCompile("[" + oldLineBreaks + `]  |[\x{fdd0}-\x{fdd2}]|\\(u|U0000)(?i:fdd[0-2])`)
)

// textOrNumber is a bare scalar such as 1e3, which is text if PyYAML wrote it (YAML-9).
type textOrNumber struct {
	text   string
	number any
}

// yamlReader walks the library's nodes, since its own decoding follows parts of YAML 1.1.
type yamlReader struct {
	*jsondoc.Progress
	open        []*yaml.Node
	hidesBreaks bool
}

func readYAML(text string, read *jsondoc.Progress) (any, error) {
	if text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"); !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	has := func(mark rune) bool { return strings.ContainsRune(text, mark) }
	reader := yamlReader{Progress: read, hidesBreaks: slices.ContainsFunc([]rune(oldLineBreaks), has)}
	if reader.hidesBreaks {
		if found := unclearBreak.FindStringIndex(text); found != nil {
			read.Line = jsondoc.LineAt(text, found[0])
			return nil, jsondoc.ProblemAt(nil, "syntax", "has a raw U+0085, U+2028 or U+2029 that is unclear; escape it")
		}
		text = hideBreaks.Replace(text)
	}
	text, err := prepareYAML(text, read)
	if err != nil {
		return nil, err
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var document yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, reader.syntaxProblem(err)
	}
	var second yaml.Node
	if err := decoder.Decode(&second); err == nil {
		read.Line = second.Line
		return nil, jsondoc.ProblemAt(nil, "multiple-documents", "holds several documents")
	} else if !errors.Is(err, io.EOF) {
		return nil, reader.syntaxProblem(err)
	}
	return reader.value(document.Content[0], make([]string, 0, jsondoc.MaxDepth))
}

// syntaxProblem also recognises the library's own limit on depth.
func (r *yamlReader) syntaxProblem(err error) error {
	detail := err.Error()
	if fault := new(yaml.LoadError); errors.As(err, &fault) {
		r.Line, detail = fault.Mark.Line, fault.Message
	}
	if strings.Contains(detail, "exceeded max depth") {
		return jsondoc.ErrTooDeep
	}
	return jsondoc.ProblemAt(nil, "syntax", detail)
}

// spelling counts a node and gives its text.
func (r *yamlReader) spelling(node *yaml.Node) (string, error) {
	r.Line = node.Line
	if r.hidesBreaks {
		return showBreaks.Replace(node.Value), r.Count(node.Value)
	}
	return node.Value, r.Count(node.Value)
}

func (r *yamlReader) value(node *yaml.Node, path []string) (any, error) {
	if node.Kind == yaml.AliasNode {
		if node = node.Alias; slices.Contains(r.open, node) {
			return nil, jsondoc.ProblemAt(nil, "syntax", "has an alias inside its own anchor")
		}
	}
	text, err := r.spelling(node)
	if err != nil {
		return nil, err
	}
	if r.Reach(path); node.Kind == yaml.ScalarNode {
		return r.scalar(node, text, path)
	}
	if len(path) == jsondoc.MaxDepth {
		return nil, jsondoc.ErrTooDeep
	}
	r.open = append(r.open, node)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	switch {
	case node.Kind == yaml.SequenceNode && (node.Tag == "!!seq" || node.Tag == "!"):
		return r.list(node, path)
	case node.Kind == yaml.MappingNode && (node.Tag == "!!map" || node.Tag == "!"):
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
	mapping := make(map[string]any, len(node.Content)/2)
	var sources []any
	for pair := range slices.Chunk(node.Content, 2) {
		key := cmp.Or(pair[0].Alias, pair[0])
		if key.Kind != yaml.ScalarNode {
			return nil, jsondoc.ProblemAt(nil, "syntax", "has a key that is not text")
		}
		name, err := r.spelling(key)
		if err == nil && key.Style&yaml.TaggedStyle != 0 {
			_, err = r.scalar(key, name, path)
		}
		if err != nil {
			return nil, err
		}
		merging := name == "<<" && pair[0].Kind == yaml.ScalarNode && key.Style == 0 && key.Tag != "!"
		if _, seen := mapping[name]; seen && !merging || merging && sources != nil {
			return nil, jsondoc.DuplicateKey(append(path, name))
		}
		value, err := r.value(pair[1], append(path, name))
		switch list, isList := value.([]any); {
		case err != nil:
			return nil, err
		case !merging:
			mapping[name] = value
		case isList:
			sources = list
		default:
			sources = []any{value}
		}
	}
	for _, source := range sources {
		fields, ok := source.(map[string]any)
		if !ok {
			return nil, jsondoc.ProblemAt(nil, "syntax", "merges something other than a mapping")
		}
		maps.Copy(fields, mapping)
		mapping = fields
	}
	return mapping, nil
}

// scalar follows YAML-8.
func (r *yamlReader) scalar(node *yaml.Node, text string, path []string) (any, error) {
	tagged := node.Style&yaml.TaggedStyle != 0
	if tagged && node.Tag == "!!str" || !tagged && (node.Style != 0 || node.Tag == "!") {
		return text, nil
	}
	value, err := coreValue(text, path)
	if !tagged && (jsondoc.TypeOf(value) == "number" || err != nil) && !alsoIn11.MatchString(text) {
		if err != nil {
			return text, nil
		}
		return textOrNumber{text, value}, nil
	}
	if err != nil || !tagged {
		return value, err
	}
	fits := value == nil && node.Tag == "!!null"
	switch value.(type) {
	case bool:
		fits = node.Tag == "!!bool"
	case float64, json.Number:
		fits = node.Tag == "!!float" || node.Tag == "!!int" && (based.MatchString(text) || !strings.ContainsAny(text, ".eE"))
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
		return jsondoc.NumberOf(path, text)
	case based.MatchString(text):
		digits := "0" + strings.TrimLeft(text[2:], "0")
		whole, _ := new(big.Int).SetString(text[:2]+digits[:min(len(digits), 1024)], 0)
		return jsondoc.NumberOf(path, whole.String())
	}
	return text, nil
}

func badTag(node *yaml.Node, path []string) error {
	return jsondoc.ProblemAt(path, "tag", "cannot have the tag "+node.Tag)
}
