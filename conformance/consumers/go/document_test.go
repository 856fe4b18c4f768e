package consumer_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"sync"
	"testing"

	"qortex.invalid/consumer"
	"qortex.invalid/consumer/contracts"
)

func problemIn(err error) consumer.Problem {
	problem := new(consumer.Problem)
	errors.As(err, &problem)
	return consumer.Problem{Code: problem.Code, Pointer: problem.Pointer, Line: problem.Line}
}

func TestMarshalAfterUnmarshalKeepsAnUnknownLargeInteger(t *testing.T) {
	document := example("seed")
	document["id"] = json.Number("1700000000123456789")
	var seed contracts.Seed
	must(0, consumer.Unmarshal(must(json.Marshal(document)), &seed))
	check(t, must(consumer.Parse("seed", must(consumer.Marshal(seed)), ".json")), document)
}

func TestRefusalOfUnmarshalGivesTheLineAndOneOfMarshalGivesNone(t *testing.T) {
	var seed contracts.Seed
	must(0, example("seed").As(&seed))
	seed.Version = 0
	content := must(json.MarshalIndent(seed, "", " "))
	line := 1 + bytes.Count(content[:bytes.Index(content, []byte(`"version"`))], []byte("\n"))
	check(t, problemIn(consumer.Unmarshal(content, &seed)), consumer.Problem{Code: "minimum", Pointer: "/version", Line: line})
	_, err := consumer.Marshal(seed)
	check(t, problemIn(err), consumer.Problem{Code: "minimum", Pointer: "/version"})
}

func TestRequiredListThatIsNilIsWrittenEmpty(t *testing.T) {
	content := must(consumer.Marshal(contracts.Seed{Persona: "p", Version: 1, Metadata: contracts.SeedMetadata{Source: "test"}}))
	check(t, bytes.Contains(content, []byte(`"rules":[]`)), true)
}

func TestNumberThatIsNotFiniteIsNotWritten(t *testing.T) {
	var seed contracts.Seed
	must(0, example("seed").As(&seed))
	seed.Rules[0].Provenance.Confidence = math.NaN()
	_, err := consumer.Marshal(seed)
	check(t, err != nil, true)
}

func TestGoroutinesUnmarshalAtOnce(t *testing.T) {
	content := must(json.Marshal(example("mistake_manifest")))
	var group sync.WaitGroup
	for range 8 {
		group.Add(1)
		go func() {
			defer group.Done()
			for range 50 {
				check(t, consumer.Unmarshal(content, new(contracts.MistakeManifest)), nil)
			}
		}()
	}
	group.Wait()
}

func TestPackageReadsAndWritesADefinitionAlone(t *testing.T) {
	var reference contracts.Reference
	check(t, problemIn(contracts.Unmarshal([]byte("{\"title\": \"t\",\n\"url\": 1}"), &reference)), consumer.Problem{Code: "type", Pointer: "/url", Line: 2})
	text := `{"url":"u","title":"t","year":1999}`
	must(0, contracts.Unmarshal([]byte(text), &reference))
	check(t, string(must(contracts.Marshal(&reference))), text)
}

func TestPackageGivesTheCodeAndPointerOfWhatItCannotWrite(t *testing.T) {
	var seed contracts.Seed
	must(0, example("seed").As(&seed))
	for code, confidence := range map[string]float64{"not-finite": math.NaN(), "maximum": 2} {
		seed.Rules[0].Provenance.Confidence = confidence
		_, err := contracts.Marshal(seed)
		check(t, problemIn(err), consumer.Problem{Code: code, Pointer: "/rules/0/provenance/confidence"})
	}
}

func TestWrongTargetIsAnErrorButNoInvalidDocument(t *testing.T) {
	for _, target := range []any{nil, contracts.Seed{}, (*contracts.Seed)(nil), new(int)} {
		err := contracts.Unmarshal(must(json.Marshal(example("seed"))), target)
		check(t, err != nil && problemIn(err).Code == "", true)
	}
}
