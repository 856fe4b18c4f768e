package consumer

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"qortex.invalid/consumer/contracts/jsondoc"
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

// role is that of the contracts that the spool carries.
func (s Spool) role() string { return strings.TrimSuffix(string(s.Direction), "s") }

// openSpool is the folders of one major version (VER-2), with the emission types that this program
// can tell apart.
type openSpool struct {
	Spool
	version  int
	families []string
}

// open takes the contracts that are in use besides those that are known by name.
func (s Spool) open(others []*contract) *openSpool {
	opened := &openSpool{Spool: s, version: 1}
	for _, each := range slices.Concat(named, others) {
		if each.Role == "emission" {
			opened.families = append(opened.families, each.family)
		}
	}
	return opened
}

// forVersion follows VER-1 and VER-2.
func (s openSpool) forVersion(version int) *openSpool {
	if s.version = version; version > 1 {
		for _, folder := range []*string{&s.Pending, &s.Processed, &s.Failed} {
			*folder = filepath.Join(*folder, fmt.Sprint("v", version))
		}
	}
	return &s
}

// prepare creates the folders and returns the path of a dot-folder (DIR-1, DIR-2).
func (s *openSpool) prepare(name string) (folder string, err error) {
	for _, folder := range []string{s.Pending, s.Processed, s.Failed} {
		if s.version > 1 {
			err = makeOwnFolder(folder)
		} else {
			err = os.MkdirAll(folder, 0o700)
		}
		if err != nil {
			return "", err
		}
	}
	folder = filepath.Join(s.Pending, name)
	return folder, makeOwnFolder(folder)
}

// familyOf gives the contract of an entry without its version, or "" if consumers leave it alone
// (TAKE-1, TAKE-4).
func (s *openSpool) familyOf(name string) (longest string) {
	switch {
	case !isArtifact(name):
		return ""
	case s.Direction == Seeds:
		return "seed"
	}
	if ours := swallower("emission", name); ours != nil {
		return ours.family
	}
	for _, family := range s.families {
		if strings.HasPrefix(name, family+"_") {
			longest = max(longest, family)
		}
	}
	return longest
}

// eventFor describes an artifact that reaches a folder (PUB-4, FIN-5).
func (s *openSpool) eventFor(folder, path, id string) Event {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	event := Event{
		"event":  eventNames[s.Direction][folder],
		"path":   path,
		"ts":     time.Now().UTC().Format("2006-01-02T15:04:05.000000Z"),
		"source": jsondoc.Shorten(cmp.Or(s.Source, "qortex-consumer-go"), longestField),
		"id":     id,
	}
	if s.Direction == Emissions {
		event["type"] = cmp.Or(s.familyOf(filepath.Base(path)), "unknown")
	}
	return event
}

func (s Spool) encode(event Event) ([]byte, error) { return encodeSignal(s.signalContract(), event) }
