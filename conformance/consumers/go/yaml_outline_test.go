package consumer

import (
	"math/rand/v2"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
	"qortex.invalid/consumer/contracts/jsondoc"
)

func nodesIn(node *yaml.Node) int {
	count := 1
	for _, child := range node.Content {
		count += nodesIn(child)
	}
	return count
}

// Too high a count would refuse a valid document, and too low a count would let a bomb through.
func TestOutlineCountsAFairShareOfTheNodes(t *testing.T) {
	marks := strings.Split("a|a|a: |- |? |: |:|-|?|,|[|]|{|}|'|\"|\\|#| #| |\t|\n|\n|\n |\n  |>|!|!a|!<|&a|%|--- ", "|")
	bodies := []string{strings.Repeat("a,", 30), strings.Repeat("\n- a", 30), strings.Repeat("\n  - a", 30)}
	draw := rand.New(rand.NewPCG(1, 2))
	some := func(most int) (text string) {
		for range draw.IntN(most + 1) {
			text += marks[draw.IntN(len(marks))]
		}
		return text
	}
	for range 20_000 {
		text := some(7) + bodies[draw.IntN(len(bodies))] + some(2) + "\n"
		var document yaml.Node
		if _, err := prepareYAML(text, new(jsondoc.Progress)); err != nil || yaml.Unmarshal([]byte(text), &document) != nil || document.IsZero() {
			continue
		}
		o := outline{text: text, column: -1, parent: -1}
		for o.skipBlanks() {
			o.skipToken()
		}
		nodes := nodesIn(document.Content[0])
		if _, err := readYAML(text, new(jsondoc.Progress)); 2*o.nodes+2 < nodes || o.nodes > nodes && nodes > 1 && err == nil {
			t.Errorf("counted %d of the %d nodes in %q", o.nodes, nodes, text)
		}
	}
}
