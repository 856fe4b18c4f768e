package consumer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"unicode/utf16"

	"qortex.invalid/consumer/contracts/jsondoc"
)

const maxLine = 1 << 20

// Event is one line of a signal log.
type Event = map[string]any

// lastToken ends an id or a published name.
var lastToken = regexp.MustCompile(`([0-9a-f]{16})(\.\w+)?$|()$`)

// encodeSignal gives the line of a valid event (LOG-3).
func encodeSignal(contractName string, event Event) ([]byte, error) {
	chosen, err := findContract(named, contractName, anyRole)
	if err != nil {
		return nil, err
	}
	line, _, err := chosen.encode(event)
	if line = inASCII(line); len(line) > maxLine+1 {
		return nil, jsondoc.ErrTooLarge
	}
	return line, err
}

// AppendSignal validates an event and adds it to a log.
func AppendSignal(log, contractName string, event Event) error {
	line, err := encodeSignal(contractName, event)
	if err != nil {
		return err
	}
	return appendLines(log, line)
}

// appendLines follows LOG-1 and LOG-2. The log is synced even if there are no lines.
func appendLines(log string, lines []byte) error {
	file, err := openLog(log)
	if err != nil {
		return err
	}
	for len(lines) > 0 && err == nil {
		whole := lines
		if size, _ := file.Seek(0, io.SeekEnd); !startsLine(file, size) {
			whole = append([]byte("\n"), lines...)
		}
		_, err = file.Write(whole)
		// A writer that was killed since that look may have left a torn line, which ours has joined.
		if end, _ := file.Seek(0, io.SeekCurrent); startsLine(file, end-int64(len(lines))) {
			break
		}
		lines = lines[:bytes.IndexByte(lines, '\n')+1]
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

// isLogged reports whether an event in the log has this id or path. Only recovery asks.
func isLogged(log, field, value string) bool {
	file, err := os.Open(log)
	if err != nil {
		return false
	}
	defer file.Close()
	// Writers escape in different ways, but never a token.
	token := []byte(lastToken.FindStringSubmatch(value)[1])
	for position := int64(0); ; position += maxLine {
		block := bytesAt(file, position, 2*maxLine)
		if len(block) == 0 {
			return false
		}
		for line := range bytes.Lines(block) {
			if bytes.Contains(line, token) && parseSignal(line)[field] == value {
				return true
			}
		}
	}
}

// readNote gives the event in a note beside an artifact, or nil if that is unreadable.
func readNote(path string) Event {
	if regularFile(path) == nil {
		return nil
	}
	line, _ := readUntrusted(path, maxLine)
	return parseSignal(line)
}

// parseSignal gives nil for a damaged line (LOG-4 to LOG-6).
func parseSignal(line []byte) Event {
	value, err := jsondoc.Decode(line, jsondoc.ReadJSON, &jsondoc.Progress{AllowsRepeats: true})
	event, isMapping := value.(Event)
	if err != nil || !isMapping {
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

// inASCII respells some JSON for a log (LOG-1).
func inASCII(encoded []byte) []byte {
	line := make([]byte, 0, len(encoded))
	for _, character := range string(encoded) {
		if character < 0x7f {
			line = append(line, byte(character))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, character) {
			line = fmt.Appendf(line, `\u%04x`, unit)
		}
	}
	return line
}
