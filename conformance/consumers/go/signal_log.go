package consumer

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"
)

// Event is one line of a signal log.
type Event = map[string]any

// encodeSignal gives the line of a valid event (LOG-3).
func encodeSignal(contractName string, event Event) ([]byte, error) {
	line, err := asciiJSON(event)
	if err != nil {
		return nil, err
	}
	if len(line) > maxLine+1 {
		return nil, errTooLarge
	}
	_, err = Parse(contractName, line, ".json")
	return line, err
}

// AppendSignal validates an event and adds it to a log (LOG-1, LOG-2).
func AppendSignal(log, contractName string, event Event) error {
	line, err := encodeSignal(contractName, event)
	if err != nil {
		return err
	}
	file, err := openLog(log)
	if err != nil {
		return err
	}
	for isJoined := true; isJoined && err == nil; {
		whole := line
		if size, _ := file.Seek(0, io.SeekEnd); !startsLine(file, size) {
			whole = append([]byte("\n"), line...)
		}
		_, err = file.Write(whole)
		// A writer that was killed since that look may have left a torn line, which ours has joined.
		end, _ := file.Seek(0, io.SeekCurrent)
		isJoined = !startsLine(file, end-int64(len(line)))
	}
	return errors.Join(err, file.Sync(), file.Close())
}

func startsLine(file *os.File, offset int64) bool {
	before := bytesAt(file, offset-1, 1)
	return len(before) == 0 || before[0] == '\n'
}

func openLog(log string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(log), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(log, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
}

// logMentions reports whether an event in the log holds a text. Only recovery asks.
func logMentions(log, text string) bool {
	file, err := os.Open(log)
	if err != nil {
		return false
	}
	defer file.Close()
	quoted, _ := asciiJSON(text)
	for position := int64(0); ; position += maxLine {
		block := bytesAt(file, position, 2*maxLine)
		if len(block) == 0 {
			return false
		}
		for line := range bytes.Lines(block) {
			if bytes.Contains(line, bytes.TrimSpace(quoted)) && parseSignal(line) != nil {
				return true
			}
		}
	}
}

// readNote gives the event in a note beside an artifact, which is empty if that is unreadable.
func readNote(path string) Event {
	note := Event{}
	if regularFile(path) != nil {
		line, _ := readUntrusted(path, maxLine)
		maps.Copy(note, parseSignal(line))
	}
	return note
}

// parseSignal gives nil for a damaged line (LOG-4 to LOG-6).
func parseSignal(line []byte) (event Event) {
	if !utf8.Valid(line) || json.Unmarshal(withoutBOM(line), &event) != nil || isDeeper(event, maxDepth) {
		return nil
	}
	if _, whole := joinSurrogates(string(line)); !whole {
		return nil
	}
	_, isStandard := event["event"]
	if _, hasTimestamp := event["timestamp"]; hasTimestamp && !isStandard {
		for theirs, ours := range map[string]string{"type": "event", "timestamp": "ts", "file": "path"} {
			if value, present := event[theirs]; present {
				event[ours] = value
				delete(event, theirs)
			}
		}
		if _, hasSource := event["source"]; !hasSource {
			event["source"] = "buildlog"
		}
	}
	if _, named := event["event"].(string); !named {
		return nil
	}
	return event
}

func isDeeper(value any, levels int) bool {
	var items []any
	switch value := value.(type) {
	case []any:
		items = value
	case map[string]any:
		items = slices.Collect(maps.Values(value))
	default:
		return false
	}
	return levels == 0 || slices.ContainsFunc(items, func(item any) bool { return isDeeper(item, levels-1) })
}
