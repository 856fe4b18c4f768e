package consumer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-viper/mapstructure/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"qortex/contracts"
)

// Document is a valid document, unknown fields included. Every number is a float64.
type Document map[string]any

// As fills one of the generated types, such as *contracts.Seed.
func (d Document) As(target any) error {
	// encoding/json would match keys in any letter case and refuse 1.0 for an integer.
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
		Result:    target,
		TagName:   "json",
		MatchName: func(key, field string) bool { return key == field },
	})
	if err != nil {
		return err
	}
	return decoder.Decode(map[string]any(d))
}

type contract struct {
	File        string `json:"file"`
	Role        string `json:"role"`
	CountsRules bool   `json:"counts_rules"`
	schema      func() *jsonschema.Schema
}

var byName = loadContracts()

// loadContracts panics only if the embedded files are broken.
func loadContracts() (all map[string]*contract) {
	read := func(file string, target any) {
		content, err := contracts.Schemas.ReadFile("schemas/" + file)
		if err = errors.Join(err, json.Unmarshal(content, target)); err != nil {
			panic(err)
		}
	}
	read("index.json", &all)
	for _, each := range all {
		each.schema = sync.OnceValue(func() *jsonschema.Schema {
			var schema any
			read(each.File, &schema)
			compiler := jsonschema.NewCompiler()
			if err := compiler.AddResource("embedded:///"+each.File, schema); err != nil {
				panic(err)
			}
			return compiler.MustCompile("embedded:///" + each.File)
		})
	}
	return all
}

// Load reads a file that must keep the named contract. An invalid one gives a *Problem.
func Load(contractName, path string) (Document, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, err
	}
	return Parse(contractName, content, path)
}

// Parse is Load for the content of the file called name (DOC-1 to DOC-8).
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
	read, isJSON := readYAML, strings.EqualFold(filepath.Ext(name), ".json")
	if isJSON {
		read = readJSON
	}
	value, err := read(withoutBOM(content))
	if err != nil {
		return nil, err
	}
	if value == nil && !isJSON && chosen.schema().Validate(map[string]any{}) == nil {
		return Document{}, nil
	}
	return chosen.check(value)
}

func withoutBOM(content []byte) []byte {
	return bytes.TrimPrefix(content, []byte("\ufeff"))
}

func (c *contract) check(value any) (Document, error) {
	var invalid *jsonschema.ValidationError
	if err := c.schema().Validate(value); errors.As(err, &invalid) {
		return nil, firstProblem(invalid)
	} else if err != nil {
		return nil, err
	}
	document, _ := value.(map[string]any)
	if c.CountsRules {
		stated := document["metadata"].(map[string]any)["rule_count"]
		if found := len(document["rules"].([]any)); stated != float64(found) {
			detail := fmt.Sprintf("says %v, not %d", stated, found)
			return nil, problemAt([]string{"metadata", "rule_count"}, "rule-count", detail)
		}
	}
	return document, nil
}

func firstProblem(invalid *jsonschema.ValidationError) *Problem {
	for len(invalid.Causes) > 0 {
		invalid = invalid.Causes[0]
	}
	path, code := invalid.InstanceLocation, strings.Join(invalid.ErrorKind.KeywordPath(), "/")
	switch fault := invalid.ErrorKind.(type) {
	case *kind.Required:
		path = append(path, fault.Missing[0])
	case *kind.AdditionalProperties:
		path = append(path, fault.Properties[0])
	case *kind.Not:
		code = "not"
	}
	return problemAt(path, code, invalid.BasicOutput().Error.String())
}
