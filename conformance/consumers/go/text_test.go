package consumer_test

import (
	"encoding/json"
	"os"
	"testing"

	"qortex.invalid/consumer"
)

func TestSanitizeGivesWhatItGivesInTheOtherLanguages(t *testing.T) {
	var pairs [][2]string
	must(0, json.Unmarshal(must(os.ReadFile("../sanitize.json")), &pairs))
	for _, pair := range pairs {
		check(t, consumer.Sanitize(pair[0]), pair[1])
	}
}
