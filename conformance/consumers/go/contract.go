package consumer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"qortex.invalid/consumer/contracts"
)

const byteOrderMark = "\ufeff"

// Document is a valid document, unknown fields included. Every number is a float64.
type Document map[string]any

// As fills one of the generated types, such as *contracts.Seed.
func (d Document) As(target any) error {
	encoded, err := json.Marshal(d)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, target)
}

type contract struct {
	File        string `json:"file"`
	Type        string `json:"type"`
	Role        string `json:"role"`
	CountsRules bool   `json:"counts_rules"`
	source      any
	schema      func() (*jsonschema.Schema, error)
}

var byName = map[string]*contract{}

func init() {
	if err := AddContracts(contracts.Schemas); err != nil {
		panic(err)
	}
}

// AddContracts adds your own contracts to the built-in ones. Give it the Schemas of the package
// that `qortex codegen` wrote, before any other call to this package.
func AddContracts(files fs.FS) error {
	read := func(name string, target any) error {
		content, err := fs.ReadFile(files, "schemas/"+name)
		if err != nil {
			return err
		}
		return json.Unmarshal(content, target)
	}
	var index map[string]*contract
	if err := read("index.json", &index); err != nil {
		return err
	}
	for name, added := range index {
		if err := read(added.File, &added.source); err != nil {
			return err
		}
		if known := byName[name]; known != nil && !reflect.DeepEqual(known.source, added.source) {
			return fmt.Errorf("another contract is called %s; rename yours", name)
		}
		added.schema = sync.OnceValues(added.compile)
		byName[name] = added
	}
	return nil
}

func (c *contract) compile() (*jsonschema.Schema, error) {
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("embedded:///"+c.File, c.source); err != nil {
		return nil, err
	}
	return compiler.Compile("embedded:///" + c.File)
}

// Load reads a file that must conform to the named contract. An invalid one gives a [*Problem].
func Load(contractName, path string) (Document, error) {
	content, err := readLimited(path)
	if err != nil {
		return nil, err
	}
	return Parse(contractName, content, path)
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxBytes+1))
}

// Parse is [Load] for the content of the file called name (DOC-1 to DOC-8).
func Parse(contractName string, content []byte, name string) (Document, error) {
	chosen, known := byName[contractName]
	switch {
	case !known:
		return nil, fmt.Errorf("no contract is called %q", contractName)
	case len(content) > maxBytes:
		return nil, errTooLarge
	case !utf8.Valid(content):
		return nil, problemAt(nil, "encoding", "is not UTF-8")
	}
	schema, err := chosen.schema()
	if err != nil {
		return nil, err
	}
	var value any
	if text := string(withoutBOM(content)); strings.EqualFold(filepath.Ext(name), ".json") {
		value, err = readJSON(text)
	} else if value, err = readYAML(text); value != nil {
		value = settle(schema, value)
	} else if empty := (map[string]any{}); conforms(schema, empty) {
		value = empty
	}
	if err != nil {
		return nil, err
	}
	if problem := firstProblem(schema, value, nil); problem != nil {
		return nil, problem
	}
	document, _ := value.(map[string]any)
	if problem := miscount(document); problem != nil && chosen.CountsRules {
		return nil, problem
	}
	return document, nil
}

func withoutBOM(content []byte) []byte {
	return bytes.TrimPrefix(content, []byte(byteOrderMark))
}

// miscount follows DOC-2.
func miscount(document Document) *Problem {
	metadata, _ := document["metadata"].(map[string]any)
	stated, isStated := metadata["rule_count"].(float64)
	rules, hasRules := document["rules"].([]any)
	if !isStated || !hasRules || stated == float64(len(rules)) {
		return nil
	}
	detail := fmt.Sprintf("says %v, but the number of rules is %d", stated, len(rules))
	return problemAt([]string{"metadata", "rule_count"}, "rule-count", detail)
}
