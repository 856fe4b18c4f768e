// Command round_trip reads documents by contract, and answers with what each type writes back.
package main

import (
	"encoding/json"
	"errors"
	"log"
	"os"
	"reflect"

	"contracts"
)

func roundTrip(contract, text string) map[string]any {
	value := contracts.ByName[contract]()
	err := contracts.Unmarshal([]byte(text), value)
	if invalid := new(contracts.InvalidDocument); errors.As(err, &invalid) {
		return map[string]any{"code": invalid.Code, "pointer": invalid.Pointer}
	}
	written, other := contracts.Marshal(value)
	if err := errors.Join(err, other); err != nil {
		log.Fatal(contract, err)
	}
	return map[string]any{"value": json.RawMessage(written), "variant": variant(reflect.ValueOf(value).Elem())}
}

// variant gives the type of the first field that points to something, as a union's member does.
func variant(value reflect.Value) string {
	for i := 0; value.Kind() == reflect.Struct && i < value.NumField(); i++ {
		if field := value.Field(i); field.Kind() == reflect.Pointer && !field.IsNil() {
			return field.Type().Elem().Name()
		}
	}
	return ""
}

func main() {
	var documents map[string][]string
	if err := json.NewDecoder(os.Stdin).Decode(&documents); err != nil {
		log.Fatal(err)
	}
	answers := map[string][]any{}
	for contract := range documents {
		answers[contract] = []any{}
		for _, document := range documents[contract] {
			answers[contract] = append(answers[contract], roundTrip(contract, document))
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(answers); err != nil {
		log.Fatal(err)
	}
}
