package consumer

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// Direction is Seeds or Emissions.
type Direction string

// The two ways through the protocol.
const (
	Seeds     Direction = "seeds"
	Emissions Direction = "emissions"
)

const source = "qortex-consumer-go"

// Spool is three folders and a signal log. Give it absolute paths.
type Spool struct {
	Direction                       Direction
	Pending, Processed, Failed, Log string
}

var (
	artifactName = regexp.MustCompile(`(?is)^[^.].*\.(ya?ml|json)$`)
	eventNames   = map[Direction]map[string]string{
		Seeds:     {"pending": "projection_complete", processed: "seed_ingested", failed: "seed_failed"},
		Emissions: {"pending": "emitted", processed: "consumed", failed: "failed"},
	}
)

// DefaultSpool gives the usual folders under root, which is normally the home folder.
func DefaultSpool(direction Direction, root string) (Spool, error) {
	root, err := filepath.Abs(root)
	base, log := root+"/.qortex/seeds", root+"/.qortex/signals/projections.jsonl"
	if direction == Emissions {
		base, log = root+"/.buildlog/emissions", root+"/.buildlog/emissions/signal.jsonl"
	}
	return Spool{direction, base + "/pending", base + "/processed", base + "/failed", log}, err
}

func (s Spool) signalContract() string {
	if s.Direction == Emissions {
		return "emission_signal"
	}
	return "event"
}

// prepare creates the folders and returns the path of a dot-folder (DIR-1, DIR-2).
func (s Spool) prepare(name string) (string, error) {
	folder := filepath.Join(s.Pending, name)
	for _, each := range []string{folder, s.Processed, s.Failed} {
		if err := os.MkdirAll(each, 0o700); err != nil {
			return "", err
		}
	}
	if _, err := os.Readlink(folder); err == nil {
		return "", fmt.Errorf("%s is a symlink", folder)
	}
	return folder, nil
}

// contractFor gives "" for an entry that consumers leave alone (TAKE-1, TAKE-4).
func (s Spool) contractFor(name string) (longest string) {
	switch {
	case !artifactName.MatchString(name):
		return ""
	case s.Direction == Seeds:
		return "seed"
	}
	for kind, each := range byName {
		if each.Role == "emission" && strings.HasPrefix(name, kind+"_") {
			longest = max(longest, kind)
		}
	}
	return longest
}

// eventFor describes an artifact that reaches a folder (PUB-4, FIN-5).
func (s Spool) eventFor(folder, path, id string) Event {
	now := time.Now().UTC().Format(time.RFC3339Nano)
	event := Event{"event": eventNames[s.Direction][folder], "path": path, "ts": now, "source": source, "id": id}
	if s.Direction == Emissions {
		event["type"] = s.contractFor(filepath.Base(path))
	}
	return event
}

// cut gives at most length bytes of whole characters.
func cut(text string, length int) string {
	return strings.ToValidUTF8(text[:min(len(text), length)], "")
}
