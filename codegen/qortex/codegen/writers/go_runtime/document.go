package contracts

import (
	"fmt"
	"reflect"
	"strings"
	"sync"

	"contracts/jsondoc"
)

// InvalidDocument is the error for a document that cannot be read or breaks its contract. It has the
// Code and the Pointer of the first fault, and the Line if that was found in a text.
type InvalidDocument = jsondoc.Problem

// Unmarshal validates some JSON and fills target, which points to the type of a contract or of a
// definition. An invalid document gives an [*InvalidDocument].
func Unmarshal(data []byte, target any) error {
	reference := referenceOf(target)
	if pointer := reflect.ValueOf(target); reference == "" || pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return fmt.Errorf("Unmarshal needs a pointer to a contract or a definition, and got this %T", target)
	}
	value, err := schemaAt(reference).Parse(data)
	if err != nil {
		return err
	}
	// A definition that allows null has a type without it, which each field widens again.
	if _, isContract := target.(interface{ UnmarshalValue(any) error }); value == nil && !isContract {
		return jsondoc.WithLine(misfit("type", "must not be null").problem(), data, jsondoc.ReadJSON)
	}
	return jsondoc.WithLine(fillFrom(value, target).problem(), data, jsondoc.ReadJSON)
}

// Marshal gives a valid document as JSON. An invalid one gives an [*InvalidDocument].
func Marshal(document any) ([]byte, error) {
	reference := referenceOf(document)
	if reference == "" {
		return nil, fmt.Errorf("Marshal needs a contract or a definition, and got this %T", document)
	}
	data, misfit := write(document)
	if misfit != nil {
		return nil, misfit.problem()
	}
	if _, err := schemaAt(reference).Parse(data); err != nil {
		return nil, jsondoc.OnLine(err, 0) // The caller has never seen this text.
	}
	return data, nil
}

// files holds a *jsondoc.File for each schema that was used.
var files sync.Map

// schemaAt takes a file's name, a #, and a JSON Pointer as a URL spells it.
func schemaAt(reference string) jsondoc.Schema {
	name, pointer, _ := strings.Cut(reference, "#")
	file, isKnown := files.Load(name)
	if !isKnown {
		file, _ = files.LoadOrStore(name, jsondoc.NewFile(Schemas, "schemas/"+name))
	}
	return file.(*jsondoc.File).At(pointer)
}
