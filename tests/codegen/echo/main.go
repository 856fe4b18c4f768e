// Command echo decodes a list of specimens into the generated type, and writes them back.
package main

import (
	"encoding/json"
	"log"
	"os"

	"contracts"
)

// These compile only while the types are precise.
var (
	lines = 1
	_     = contracts.Specimen{
		Format: contracts.SpecimenFormatSpecimen,
		Owner:  &contracts.Person{Scope: &contracts.PersonScope{}},
		Step:   contracts.Step{Edit: &contracts.Edit{Kind: contracts.EditKindEdit, Lines: lines}},
		Counts: map[string]int{},
		Grid:   [][]*float64{},
		Limit:  &contracts.SpecimenLimit{Number: &lines},
	}
)

func main() {
	var specimens []contracts.Specimen
	if err := json.NewDecoder(os.Stdin).Decode(&specimens); err != nil {
		log.Fatal(err)
	}
	if err := json.NewEncoder(os.Stdout).Encode(specimens); err != nil {
		log.Fatal(err)
	}
}
