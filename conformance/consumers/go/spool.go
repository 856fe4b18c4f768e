package consumer

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Direction is [Seeds] or [Emissions].
type Direction string

// The two ways through the protocol.
const (
	Seeds     Direction = "seeds"
	Emissions Direction = "emissions"
)

// Spool is three folders on one file system, and a signal log.
type Spool struct {
	Direction Direction `json:"direction"`
	Pending   string    `json:"pending"`
	Processed string    `json:"processed"`
	Failed    string    `json:"failed"`
	Log       string    `json:"log"`
	// Source is this program's name in the events that it logs.
	Source string `json:"source,omitempty"`
}

var eventNames = map[Direction]map[string]string{
	Seeds:     {"pending": "projection_complete", processed: "seed_ingested", failed: "seed_failed"},
	Emissions: {"pending": "emitted", processed: "consumed", failed: "failed"},
}

func (s Spool) signalContract() string {
	if s.Direction == Emissions {
		return "emission_signal"
	}
	return "event"
}

// prepare creates the folders and returns the path of a dot-folder (DIR-1, DIR-2).
func (s Spool) prepare(name string) (string, error) {
	for _, folder := range []string{s.Pending, s.Processed, s.Failed} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return "", err
		}
	}
	folder := filepath.Join(s.Pending, name)
	return folder, makeOwnFolder(folder)
}

// carries reports whether the spool's own folders hold artifacts of a contract. Later versions,
// whose names end in .vN, lie in sub-folders (VER-1).
func (s Spool) carries(contractName string) bool {
	known := byName[contractName]
	return known != nil && Direction(known.Role+"s") == s.Direction && !strings.Contains(contractName, ".")
}

// contractFor gives "" for an entry that consumers leave alone (TAKE-1, TAKE-4).
func (s Spool) contractFor(name string) (longest string) {
	switch {
	case !isArtifact(name):
		return ""
	case s.Direction == Seeds:
		return "seed"
	}
	for kind := range byName {
		if strings.HasPrefix(name, kind+"_") && s.carries(kind) {
			longest = max(longest, kind)
		}
	}
	return longest
}

// eventFor describes an artifact that reaches a folder (PUB-4, FIN-5).
func (s Spool) eventFor(folder, path, id string) Event {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	event := Event{
		"event":  eventNames[s.Direction][folder],
		"path":   path,
		"ts":     time.Now().UTC().Format("2006-01-02T15:04:05.000000Z"),
		"source": shorten(cmp.Or(s.Source, "qortex-consumer-go"), longestField),
		"id":     id,
	}
	if s.Direction == Emissions {
		event["type"] = cmp.Or(s.contractFor(filepath.Base(path)), "unknown")
	}
	return event
}

func (s Spool) appendEvent(event Event) error { return AppendSignal(s.Log, s.signalContract(), event) }
