package consumer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"qortex.invalid/consumer/contracts/jsondoc"
)

// Cursor is a place in a log, which can be stored as JSON. Its zero value is the start. It knows
// its file by content, since inodes are reused and logs are copied.
type Cursor struct {
	Offset   int64  `json:"offset"`
	Checksum uint32 `json:"checksum"`
	// Modified is in Unix seconds. Files that changed later hold later events.
	Modified float64 `json:"modified"`
}

// Batch is a run of events, and the place after them.
type Batch struct {
	Events []Event `json:"events"`
	// Damaged counts the lines that were skipped (LOG-5).
	Damaged int    `json:"damaged"`
	Cursor  Cursor `json:"cursor"`
}

// FollowOptions are those of [FollowSignals].
type FollowOptions struct {
	// CursorFile keeps the place from one run to the next.
	CursorFile string
	// Watch makes the loop wait for new events until its context ends.
	Watch bool
}

const (
	sampleLength = 1024
	clockTick    = 20 * time.Millisecond
)

// errEnough ends a read early, without a fault.
var errEnough = errors.New("enough")

// ReadSignals returns all the events after a cursor. Store the new cursor once they are dealt with.
func ReadSignals(log string, cursor Cursor) (Batch, error) {
	all := Batch{Events: []Event{}, Cursor: cursor}
	err := eachBatch(log, cursor, func(batch Batch) error {
		all = Batch{append(all.Events, batch.Events...), all.Damaged + batch.Damaged, batch.Cursor}
		return nil
	})
	return all, err
}

// FollowSignals yields the events that are new since the place in the cursor file, about a mebibyte
// at a time. The place moves past a batch when the loop asks for the next, so an unfinished batch
// comes again. An error is the last thing yielded. The end of ctx just ends the loop.
func FollowSignals(ctx context.Context, log string, options FollowOptions) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		cursor, err := loadCursor(options.CursorFile)
		pass := func(batch Batch) error {
			if ctx.Err() != nil || len(batch.Events)+batch.Damaged > 0 && !yield(batch, nil) {
				return errEnough
			}
			cursor = batch.Cursor
			return saveCursor(options.CursorFile, cursor)
		}
		for err == nil && ctx.Err() == nil {
			stamp := stampOf(log)
			if err = eachBatch(log, cursor, pass); err != nil || !options.Watch {
				break
			}
			waitForChange(ctx, stamp, log)
		}
		if err != nil && !errors.Is(err, errEnough) {
			yield(Batch{}, err)
		}
	}
}

// logFile is an open log, with its status at that time.
type logFile struct {
	*os.File
	status fs.FileInfo
}

// eachBatch follows LOG-7 and LOG-8.
func eachBatch(log string, cursor Cursor, use func(Batch) error) error {
	started := time.Now().Add(-clockTick)
	live, err := openLogs(log)
	defer closeAll(live)
	var rotated []logFile
	switch {
	case err != nil:
		return err
	case len(live) == 1 && live[0].holds(cursor):
		return live[0].read(cursor.Offset, use)
	case cursor == Cursor{}:
		err = use(Batch{Cursor: Cursor{Modified: unixSeconds(started)}})
	default:
		rotated, err = openLogs(rotatedLogs(log)...)
		defer closeAll(rotated)
	}
	home := slices.IndexFunc(rotated, func(file logFile) bool { return file.holds(cursor) })
	for index, file := range rotated {
		isLater := cursor.Modified > 0 && unixSeconds(file.status.ModTime()) > cursor.Modified
		switch {
		// If the log was rotated since it was opened, it is among these under a new name.
		case err != nil || len(live) == 1 && os.SameFile(file.status, live[0].status):
		case index == home:
			err = file.read(cursor.Offset, use)
		case home >= 0 && index > home || home < 0 && isLater:
			err = file.read(0, use)
		}
	}
	if err != nil || len(live) == 0 {
		return err
	}
	return live[0].read(0, use)
}

// read hands on the whole lines from position on.
func (f logFile) read(position int64, use func(Batch) error) error {
	buffer, isOverlong := make([]byte, maxLine+1), false
	for {
		count, err := f.ReadAt(buffer, position)
		lines := buffer[:bytes.LastIndexByte(buffer[:count], '\n')+1]
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		} else if len(lines) == 0 && count <= maxLine {
			return nil
		} else if len(lines) == 0 {
			position, isOverlong = position+int64(count), true
			continue
		}
		position += int64(len(lines))
		batch := Batch{Cursor: f.cursorAt(position)}
		for line := range bytes.Lines(lines) {
			if event := parseSignal(line); event != nil && !isOverlong {
				batch.Events = append(batch.Events, event)
			} else if isOverlong || len(bytes.Trim(bytes.TrimPrefix(line, []byte(jsondoc.ByteOrderMark)), " \t\r\n")) > 0 {
				batch.Damaged++
			}
			isOverlong = false
		}
		// The file may be truncated while the batch is handled.
		if err := use(batch); err != nil || !f.holds(batch.Cursor) {
			return err
		}
	}
}

func (f logFile) cursorAt(offset int64) Cursor {
	length := min(offset, sampleLength)
	sample := append(bytesAt(f.File, 0, length), bytesAt(f.File, offset-length, length)...)
	modified := f.status.ModTime()
	if status, err := f.Stat(); err == nil {
		modified = status.ModTime()
	}
	return Cursor{offset, crc32.ChecksumIEEE(sample), unixSeconds(modified)}
}

func (f logFile) holds(cursor Cursor) bool {
	return cursor.Offset > 0 && f.cursorAt(cursor.Offset).Checksum == cursor.Checksum
}

// openLogs opens those of the paths that exist, oldest first.
func openLogs(paths ...string) (files []logFile, err error) {
	for _, path := range paths {
		file, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return files, err
		}
		status, err := file.Stat()
		if err != nil {
			return files, errors.Join(err, file.Close())
		}
		files = append(files, logFile{file, status})
	}
	slices.SortStableFunc(files, func(a, b logFile) int { return a.status.ModTime().Compare(b.status.ModTime()) })
	return files, nil
}

func closeAll(files []logFile) {
	for _, file := range files {
		file.Close()
	}
}

// rotatedLogs finds files such as signal.jsonl.1 and signal-20260205.jsonl, highest number first.
func rotatedLogs(log string) (paths []string) {
	extension := regexp.QuoteMeta(filepath.Ext(log))
	stem := regexp.QuoteMeta(strings.TrimSuffix(filepath.Base(log), filepath.Ext(log)))
	const mark = `[._-](\d[\dT_.-]*|old|bak)`
	pattern, err := regexp.Compile("^" + stem + "(?:" + extension + mark + "|" + mark + extension + ")$")
	if err != nil {
		return nil // The log's name is not UTF-8.
	}
	ages := map[string]int64{}
	for _, name := range fileNames(filepath.Dir(log)) {
		if parts := pattern.FindStringSubmatch(name); parts != nil {
			path := filepath.Join(filepath.Dir(log), name)
			if age, err := strconv.ParseInt(parts[1]+parts[2], 10, 16); err == nil {
				ages[path] = age
			}
			paths = append(paths, path)
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(ages[b], ages[a]) })
	return paths
}

func loadCursor(path string) (cursor Cursor, err error) {
	content, err := readLimited(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(bytes.TrimSpace(content)) == 0 {
		return cursor, nil
	} else if err != nil {
		return cursor, err
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&cursor) != nil || cursor.Offset < 0 {
		return cursor, fmt.Errorf("%s is not a cursor file of this library; name a new file to start afresh", path)
	}
	return cursor, nil
}

// saveCursor does not sync: a cursor that a power cut sets back repeats events but misses none.
func saveCursor(path string, cursor Cursor) error {
	if path == "" {
		return nil
	}
	line, err := writeJSON(cursor)
	if err != nil {
		return err
	}
	return replaceFile(path, line)
}

func unixSeconds(moment time.Time) float64 { return float64(moment.UnixNano()) / 1e9 }
