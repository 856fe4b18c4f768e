package consumer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"qortex.invalid/consumer/contracts/jsondoc"
)

// Problem is the error for a document that cannot be read or breaks its contract (DOC-9).
type Problem = jsondoc.Problem

// Generated is the type that `qortex codegen` writes for a contract, such as contracts.Seed.
type Generated interface {
	// JSONContract gives the Schemas of its package, and the contract's name.
	JSONContract() (fs.FS, string)
}

// Target is a pointer to a [Generated] type.
type Target interface {
	Generated
	// UnmarshalValue fills it from a decoded document.
	UnmarshalValue(value any) error
}

// Unmarshal validates some JSON and fills target with it. An invalid document gives a [*Problem].
func Unmarshal(content []byte, target Target) error {
	return unmarshal(content, ".json", target)
}

// UnmarshalFile is [Unmarshal] for a JSON or YAML file.
func UnmarshalFile(path string, target Target) error {
	content, err := readLimited(path)
	if err != nil {
		return err
	}
	return unmarshal(content, path, target)
}

func unmarshal(content []byte, name string, target Target) error {
	chosen, err := contractOf(target)
	if err != nil {
		return err
	}
	value, err := chosen.parse(content, name)
	if err != nil {
		return err
	}
	return jsondoc.WithLine(fill(target, value), content, readerOf(name))
}

// Marshal gives a valid document as JSON. An invalid one gives a [*Problem].
func Marshal(document Generated) ([]byte, error) {
	chosen, err := contractOf(document)
	if err != nil {
		return nil, err
	}
	content, _, err := chosen.encode(document)
	return bytes.TrimSpace(content), err
}

// Document is a valid document, unknown fields included. A number is a float64, except that an
// integer beyond 2^53 - 1 is a [json.Number].
type Document map[string]any

// As fills one of the generated types, such as *contracts.Seed.
func (d Document) As(target any) error { return fill(target, map[string]any(d)) }

// fill gives a [*Problem] for a number that target cannot hold (DOC-12).
func fill(target, value any) (err error) {
	switch target := target.(type) {
	case *Document:
		var isMapping bool
		if *target, isMapping = value.(map[string]any); !isMapping {
			err = errors.New("the document is no object, so read it into its generated type")
		}
	case *any:
		*target = value
	case Target:
		err = target.UnmarshalValue(value)
	default:
		var encoded []byte
		if encoded, err = json.Marshal(value); err == nil {
			err = json.Unmarshal(encoded, target)
		}
	}
	var inexact interface{ Pointer() string }
	if errors.As(err, &inexact) {
		return &Problem{Code: "inexact", Pointer: inexact.Pointer(), Detail: "does not fit its Go type"}
	}
	return err
}

// Load reads a file that must conform to the named contract. An invalid one gives a [*Problem].
func Load(contractName, path string) (Document, error) {
	content, err := readLimited(path)
	if err != nil {
		return nil, err
	}
	return Parse(contractName, content, path)
}

// Parse is [Load] for the content of the file called name.
func Parse(contractName string, content []byte, name string) (document Document, err error) {
	chosen, err := findContract(named, contractName, anyRole)
	if err != nil {
		return nil, err
	}
	value, err := chosen.parse(content, name)
	if err == nil {
		err = fill(&document, value)
	}
	return document, err
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, jsondoc.MaxBytes+1))
}

// parse gives the valid document in the content of the file called name (DOC-1 to DOC-8).
func (c *contract) parse(content []byte, name string) (any, error) {
	value, err := jsondoc.Decode(content, readerOf(name), new(jsondoc.Progress))
	if err == nil && !isJSON(name) {
		value, err = c.settle(value)
	}
	if err != nil {
		return nil, err
	}
	if err = c.schema.Check(value); err == nil && c.CountsRules {
		err = miscount(value)
	}
	if err != nil {
		return nil, jsondoc.WithLine(err, content, readerOf(name))
	}
	return value, nil
}

// encode gives a document's JSON on one line, and what a reader will make of it.
func (c *contract) encode(document any) (content []byte, value any, err error) {
	if content, err = writeJSON(document); err != nil {
		return nil, nil, err
	}
	if value, err = c.parse(content, ".json"); err != nil {
		return nil, nil, jsondoc.OnLine(err, 0) // The caller has never seen this text.
	}
	return content, value, nil
}

// writeJSON gives one line.
func writeJSON(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return line.Bytes(), err
}

func readerOf(name string) jsondoc.Reader {
	if isJSON(name) {
		return jsondoc.ReadJSON
	}
	return readYAML
}

func isJSON(name string) bool { return strings.EqualFold(filepath.Ext(name), ".json") }

// miscount follows DOC-2.
func miscount(value any) error {
	document, _ := value.(map[string]any)
	metadata, _ := document["metadata"].(map[string]any)
	stated, isStated := metadata["rule_count"].(float64)
	rules, hasRules := document["rules"].([]any)
	if !isStated || !hasRules || stated == float64(len(rules)) {
		return nil
	}
	detail := fmt.Sprintf("says %v, but the number of rules is %d", stated, len(rules))
	return jsondoc.ProblemAt([]string{"metadata", "rule_count"}, "rule-count", detail)
}
