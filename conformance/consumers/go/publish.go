package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// abandonedAfter is the age at which a half-made file may be cleared away.
const abandonedAfter = time.Minute

// Publish validates a document, which is a map or a generated type, and returns its path (PUB-1 to
// PUB-5). The label is the persona of a seed or the project id of an emission.
func (s Spool) Publish(contractName, label string, document any) (string, error) {
	if !s.carries(contractName) {
		return "", fmt.Errorf("%s is no type of %s", contractName, s.Direction)
	}
	name := s.newName(contractName, label)
	content, err := writeJSON(document)
	if err != nil {
		return "", err
	}
	checked, err := Parse(contractName, content, ".json")
	if err != nil {
		return "", err
	}
	path := filepath.Join(s.Pending, name)
	event := s.eventFor("pending", path, newToken())
	if s.Direction == Seeds {
		event["persona"], event["rule_count"] = shorten(label, longestField), len(checked["rules"].([]any))
		if content, err = writeYAML(map[string]any(checked)); err != nil {
			return "", err
		} else if len(content) > maxBytes {
			return "", errTooLarge
		}
	} else {
		event["project_id"] = shorten(label, longestField)
	}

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

func (s Spool) stageAndLink(staged, path string, content []byte, event Event) error {
	line, err := encodeSignal(s.signalContract(), event)
	if err != nil {
		return err
	}
	if err := errors.Join(createFile(staged+".event", line), createFile(staged, content), syncAll(staged)); err != nil {
		return err
	}
	if err := errors.Join(os.Link(staged, path), syncAll(s.Pending)); err != nil {
		return err
	}
	return s.appendEvent(event)
}

// recoverEvents logs the events that dead producers left, and clears away what they never
// published (PUB-6, PUB-7).
func (s Spool) recoverEvents(lease time.Duration) error {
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

func (s Spool) logStaged(staged string) error {
	if err := s.appendEvent(readNote(staged + ".event")); !isProblem(err) {
		return err
	}
	event := s.eventFor("pending", filepath.Join(s.Pending, filepath.Base(staged)), newToken())
	if logMentions(s.Log, event["path"].(string)) {
		return nil
	}
	return s.appendEvent(event)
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
