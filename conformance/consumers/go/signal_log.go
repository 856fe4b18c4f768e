package consumer

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"
)

// Event is one line of a signal log.
type Event = map[string]any

// Cursor is a place in a log. Its zero value is the start.
type Cursor struct {
	Offset   int64  `json:"offset"`
	Checksum uint32 `json:"checksum"`
}

// Batch is what ReadSignals found. Store its cursor once the events are dealt with.
type Batch struct {
	Events  []Event `json:"events"`
	Damaged int     `json:"damaged"`
	Cursor  Cursor  `json:"cursor"`
}

// encodeSignal gives the line of a valid event (LOG-3).
func encodeSignal(contractName string, event Event) ([]byte, error) {
	line, err := writeJSON(event)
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
	if err := os.MkdirAll(filepath.Dir(log), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(log, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if size, _ := file.Seek(0, io.SeekEnd); size > 0 && !bytes.Equal(bytesAt(file, size-1, 1), []byte("\n")) {
		line = append([]byte("\n"), line...)
	}
	_, err = file.Write(line)
	return errors.Join(err, file.Sync(), file.Close())
}

// ReadSignals returns the events after a cursor (LOG-7, LOG-8).
func ReadSignals(log string, cursor Cursor) (Batch, error) {
	batch := Batch{Events: []Event{}, Cursor: cursor}
	if cursor.Offset > 0 {
		if found, err := batch.read(log, cursor); found || err != nil {
			return batch, err
		}
		if _, err := batch.read(log+".1", cursor); err != nil {
			return batch, err
		}
	}
	_, err := batch.read(log, Cursor{})
	return batch, err
}

// read adds the lines after from, and reports whether path is the file that from was in.
func (b *Batch) read(path string, from Cursor) (bool, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	if cursorAt(file, from.Offset) != from {
		return false, nil
	}
	reader := bufio.NewReaderSize(io.NewSectionReader(file, from.Offset, math.MaxInt64), maxLine+1)
	position, end := from.Offset, from.Offset
	for err == nil || errors.Is(err, bufio.ErrBufferFull) {
		overlong := err != nil
		var line []byte
		line, err = reader.ReadSlice('\n')
		if position += int64(len(line)); err != nil {
			continue
		}
		end = position
		if event := parseSignal(line); event != nil && !overlong {
			b.Events = append(b.Events, event)
		} else if overlong || len(bytes.TrimSpace(line)) > 0 {
			b.Damaged++
		}
	}
	if end > from.Offset {
		b.Cursor = cursorAt(file, end)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return true, err
}

// parseSignal gives nil for a damaged line (LOG-4 to LOG-6).
func parseSignal(line []byte) (event Event) {
	if !utf8.Valid(line) || json.Unmarshal(withoutBOM(line), &event) != nil || isDeeper(event, maxDepth) {
		return nil
	}
	if _, standard := event["event"]; !standard && event["timestamp"] != nil {
		for theirs, ours := range map[string]string{"type": "event", "timestamp": "ts", "file": "path"} {
			if value, present := event[theirs]; present {
				event[ours] = value
				delete(event, theirs)
			}
		}
		if event["source"] == nil {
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

// cursorAt knows a file by the bytes at its start and before the offset.
func cursorAt(file *os.File, offset int64) Cursor {
	length := min(offset, 1024)
	sample := append(bytesAt(file, 0, length), bytesAt(file, offset-length, length)...)
	return Cursor{offset, crc32.ChecksumIEEE(sample)}
}

// bytesAt gives fewer bytes where the file ends early.
func bytesAt(file *os.File, offset, length int64) []byte {
	buffer := make([]byte, length)
	count, _ := file.ReadAt(buffer, offset)
	return buffer[:count]
}
