package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"
)

const longestField = 2000

var unsafeInName = regexp.MustCompile(`([^A-Za-z0-9.-]|\.\.+)+`)

// Publish validates a document, which is a map or a generated type, and returns its path (PUB-1 to
// PUB-5). The label is the persona of a seed or the project id of an emission.
func (s Spool) Publish(contractName, label string, document any) (string, error) {
	name := s.newName(contractName, label)
	if s.contractFor(name) != contractName {
		return "", fmt.Errorf("%q is not a contract of this spool", contractName)
	}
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
		event["persona"], event["rule_count"] = cut(label, longestField), len(checked["rules"].([]any))
		if content, err = writeYAML(map[string]any(checked)); err != nil {
			return "", err
		} else if len(content) > maxBytes {
			return "", errTooLarge
		}
	} else {
		event["project_id"] = cut(label, longestField)
	}

	staging, err := s.prepare(".tmp")
	if err != nil {
		return "", err
	}
	staged := filepath.Join(staging, name)
	if err = s.stageAndLink(staged, path, content, event); err != nil && wasLinked(staged) {
		if os.Remove(path) != nil {
			return path, nil // A consumer has claimed it, and recovery will log it.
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
	if err := errors.Join(createFile(staged+".event", line), createFile(staged, content)); err != nil {
		return err
	}
	if err := errors.Join(os.Link(staged, path), syncFolder(s.Pending)); err != nil {
		return err
	}
	return AppendSignal(s.Log, s.signalContract(), event)
}

// recoverEvents logs the events that dead producers left (PUB-6).
func (s Spool) recoverEvents(lease time.Duration) error {
	staging, err := s.prepare(".tmp")
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(staging)
	for _, entry := range entries {
		note := filepath.Join(staging, entry.Name())
		staged, isNote := strings.CutSuffix(note, ".event")
		status := regularFile(note)
		if !isNote || status == nil || time.Since(status.ModTime()) <= lease || !wasLinked(staged) {
			continue
		}
		line, _ := readUntrusted(note, maxLine)
		if err := AppendSignal(s.Log, s.signalContract(), parseSignal(line)); err != nil && !isProblem(err) {
			return err
		}
		unstage(staged)
	}
	return err
}

// newName follows NAME-1 and NAME-2.
func (s Spool) newName(contractName, label string) string {
	safe := cmp.Or(cut(strings.TrimLeft(unsafeInName.ReplaceAllString(label, "_"), "_.-"), 100), "unnamed")
	now := time.Now().UTC()
	unique := fmt.Sprintf("%06d-%s", now.Nanosecond()/1000, newToken())
	if s.Direction == Seeds {
		return fmt.Sprintf("%s_%s-%s.yaml", safe, now.Format("2006-01-02T15-04-05"), unique)
	}
	return fmt.Sprintf("%s_%s_%s-%s.json", contractName, safe, now.Format("20060102T150405"), unique)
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
