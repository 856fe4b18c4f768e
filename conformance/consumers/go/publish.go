package consumer

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"qortex.invalid/consumer/contracts/jsondoc"
)

// abandonedAfter is the age at which a half-made file may be cleared away.
const abandonedAfter = time.Minute

// Publish validates a document, which is a map or a generated type, and returns its path (PUB-1 to
// PUB-5, VER-1). The label is the persona of a seed or the project id of an emission. A generated
// type selects its own version of the contract.
func (s Spool) Publish(contractName, label string, document any) (string, error) {
	chosen, err := s.contractToPublish(contractName, document)
	if err == nil {
		err = chosen.checkName()
	}
	if err != nil {
		return "", err
	}
	content, value, err := chosen.encode(document)
	if err != nil {
		return "", err
	}
	target, name := s.open(chosen.siblings).forVersion(chosen.Version), s.newName(chosen.family, label)
	if s.Direction == Emissions {
		if target.familyOf(name) != chosen.family {
			// An `order` of the project `paid` would be taken for an `order_paid`.
			name = s.newName(chosen.family, "project-"+label)
		}
		return target.place(name, content, Event{"project_id": jsondoc.Shorten(label, longestField)})
	}
	if content, err = writeYAML(value); err != nil {
		return "", err
	} else if len(content) > jsondoc.MaxBytes {
		return "", jsondoc.ErrTooLarge
	}
	fields, _ := value.(map[string]any)
	rules, _ := fields["rules"].([]any)
	return target.place(name, content, Event{"persona": jsondoc.Shorten(label, longestField), "rule_count": len(rules)})
}

func (s Spool) contractToPublish(name string, document any) (*contract, error) {
	if typed, isGenerated := document.(Generated); isGenerated {
		own, err := contractOf(typed)
		if err != nil || own.Role == s.role() && (name == own.family || name == own.name) {
			return own, err
		}
	}
	return findContract(named, name, s.role())
}

// place takes the fields that the event has besides the usual ones.
func (s *openSpool) place(name string, content []byte, fields Event) (string, error) {
	path := filepath.Join(s.Pending, name)
	event := s.eventFor("pending", path, newToken())
	maps.Copy(event, fields)
	staging, err := s.prepare(".tmp")
	if err != nil {
		return "", err
	}
	staged := filepath.Join(staging, name)
	if err = s.stageAndLink(staged, path, content, event); err != nil && wasLinked(staged) {
		if _ = os.Remove(path); wasLinked(staged) {
			return path, nil // A consumer or subscriber has it already, and recovery will log it.
		}
	}
	unstage(staged)
	if err != nil {
		return "", err
	}
	return path, nil
}

func (s *openSpool) stageAndLink(staged, path string, content []byte, event Event) error {
	line, err := s.encode(event)
	if err != nil {
		return err
	}
	if err := errors.Join(createFile(staged+".event", line), createFile(staged, content), syncAll(staged)); err != nil {
		return err
	}
	if err := errors.Join(os.Link(staged, path), syncAll(s.Pending)); err != nil {
		return err
	}
	return appendLines(s.Log, line)
}

// recoverEvents logs the events that dead producers left, and clears away what they never
// published (PUB-6, PUB-7).
func (s *openSpool) recoverEvents(lease time.Duration) error {
	staging, err := s.prepare(".tmp")
	if err != nil {
		return err
	}
	for _, entry := range fileNames(staging) {
		name := strings.TrimSuffix(entry, ".event")
		staged := filepath.Join(staging, name)
		status := cmp.Or(regularFile(staged+".event"), regularFile(staged))
		switch {
		case status == nil || time.Since(status.ModTime()) <= lease:
		case wasLinked(staged) && isArtifact(name):
			if err := s.logStaged(staged); err != nil {
				return err
			}
			unstage(staged)
		case !wasLinked(staged) && time.Since(status.ModTime()) > abandonedAfter:
			unstage(staged)
		}
	}
	return nil
}

func (s *openSpool) logStaged(staged string) error {
	line, err := s.encode(readNote(staged + ".event"))
	if err != nil {
		event := s.eventFor("pending", filepath.Join(s.Pending, filepath.Base(staged)), newToken())
		if isLogged(s.Log, "path", event["path"].(string)) {
			return nil
		} else if line, err = s.encode(event); err != nil {
			return err
		}
	}
	return appendLines(s.Log, line)
}

func wasLinked(staged string) bool {
	status := regularFile(staged)
	return status != nil && status.Sys().(*syscall.Stat_t).Nlink > 1
}

// unstage ignores errors: the artifact is safe, and a leftover is harmless.
func unstage(staged string) {
	for _, suffix := range []string{".event", "", ".kept"} {
		_ = os.Remove(staged + suffix)
	}
}
