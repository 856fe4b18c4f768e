package consumer

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"qortex.invalid/consumer/contracts/jsondoc"
)

const working, processed, failed = "working", "processed", "failed"

const longestSidecar = 1 << 16

var (
	ticketName = regexp.MustCompile(`^(working|processed|failed)-(\d+)-(\d+)-([0-9a-f]{16})$`)
	controls   = regexp.MustCompile(`[^\P{Cc}\n]`)
)

// claim is one consumer's hold on one artifact. A method gives fs.ErrNotExist after a takeover.
type claim struct {
	spool        *openSpool
	lease        time.Duration
	state, token string
	attempt      int
	folder, name string
	// The event that this process wrote to .event, and its line, if it made the commit.
	event Event
	line  []byte
}

// take follows CLAIM-1.
func take(spool *openSpool, name string, lease time.Duration) (*claim, error) {
	c := &claim{spool: spool, lease: lease, state: working, token: newToken(), attempt: 1, name: name}
	c.folder = c.nextFolder()
	if err := os.Mkdir(c.folder, 0o700); err != nil {
		return nil, err
	}
	if err := rename(filepath.Join(spool.Pending, name), c.path()); err != nil {
		c.clear()
		return nil, err
	}
	return c, nil
}

// takeOver follows CLAIM-3 for one folder in .claims/. It gives nil if there is nothing to do.
func takeOver(spool *openSpool, ticket string, lease time.Duration) (*claim, error) {
	parts := ticketName.FindStringSubmatch(ticket)
	if parts == nil {
		return nil, nil
	}
	if deadline, _ := strconv.ParseInt(parts[3], 10, 64); deadline > time.Now().UnixMilli() {
		return nil, nil
	}
	attempt, _ := strconv.Atoi(parts[2])
	c := &claim{spool: spool, lease: lease, state: parts[1], token: parts[4], attempt: attempt + 1}
	c.folder = filepath.Join(spool.Pending, ".claims", ticket)
	if err := c.renew(); err != nil {
		return nil, err
	}
	for _, name := range fileNames(c.folder) {
		if isArtifact(name) {
			if c.name = name; c.wasGivenBack() {
				return nil, c.drop()
			} else if c.state == working {
				c.removeNotes()
			}
			return c, nil
		}
	}
	c.clear()
	return nil, nil
}

// wasGivenBack reports whether its owner died halfway through CLAIM-5.
func (c *claim) wasGivenBack() bool {
	holds := func(folder string) bool { return isSameFile(c.path(), filepath.Join(folder, c.name)) }
	return c.state == working && (holds(c.spool.Pending) || holds(c.spool.Processed) || holds(c.spool.Failed))
}

func (c *claim) path() string { return filepath.Join(c.folder, c.name) }

func (c *claim) nextFolder() string {
	ticket := fmt.Sprintf("%s-%d-%d-%s", c.state, c.attempt, time.Now().Add(c.lease).UnixMilli(), c.token)
	return filepath.Join(c.spool.Pending, ".claims", ticket)
}

// renew renames the folder to the claim's present state and a new deadline (CLAIM-2).
func (c *claim) renew() error {
	next := c.nextFolder()
	if next == c.folder {
		return nil
	}
	err := rename(c.folder, next)
	if err == nil {
		c.folder = next
	}
	return err
}

// commit follows FIN-1. A cause makes it a failure.
func (c *claim) commit(fields Event, cause error) (err error) {
	c.state = processed
	if cause != nil {
		text := controls.ReplaceAllString(strings.ToValidUTF8(jsondoc.Shorten(cause.Error(), longestSidecar), "\ufffd"), "\ufffd")
		c.state, fields["error"] = failed, jsondoc.Shorten(text, longestField)
		sidecar := filepath.Join(c.folder, ".error")
		if err := errors.Join(createFile(sidecar, []byte(text+"\n")), syncAll(sidecar, c.folder)); err != nil {
			return err
		}
	}
	c.event = c.spool.eventFor(c.state, filepath.Join(c.destination(), c.name), c.token)
	maps.Copy(c.event, fields)
	if c.line, err = c.spool.encode(c.event); err != nil {
		return err
	}
	if err := createFile(filepath.Join(c.folder, ".event"), c.line); err != nil {
		return err
	}
	return c.renew()
}

// place links a committed artifact into its last folder (FIN-2, FIN-6). There is no line if the log
// has its event already.
func (c *claim) place() (outcome Outcome, line []byte, err error) {
	path, err := c.linkInto(c.destination())
	if err != nil {
		return outcome, nil, err
	}
	plain, noted := c.spool.eventFor(c.state, path, c.token), c.event
	if noted == nil {
		noted = readNote(filepath.Join(c.folder, ".event"))
	}
	if outcome = (Outcome{Path: path, Failed: c.state == failed}); outcome.Failed {
		sidecar, _ := readUntrusted(filepath.Join(c.folder, ".error"), longestSidecar)
		outcome.Cause = jsondoc.Shorten(strings.TrimSuffix(string(sidecar), "\n"), longestField)
		plain["error"] = outcome.Cause
	}
	switch {
	case c.line != nil && noted["path"] == plain["path"]:
		return outcome, c.line, nil
	case c.line == nil && isLogged(c.spool.Log, "id", c.token):
		return outcome, nil, nil
	case noted != nil:
		noted["path"] = plain["path"]
	}
	if line, err = c.spool.encode(noted); err != nil {
		line, err = c.spool.encode(plain)
	}
	return outcome, line, err
}

// release follows CLAIM-5.
func (c *claim) release() error {
	if _, err := c.linkInto(c.spool.Pending); err != nil {
		return err
	}
	if err := syncAll(c.spool.Pending); err != nil {
		return err
	}
	return c.drop()
}

func (c *claim) destination() string {
	if c.state == failed {
		return c.spool.Failed
	}
	return c.spool.Processed
}

// linkInto follows FIN-3.
func (c *claim) linkInto(folder string) (path string, err error) {
	second := filepath.Join(folder, withSuffix(c.name, c.token))
	path, err = filepath.Join(folder, c.name), fs.ErrExist
	// An earlier attempt may have used the second name, and the first may be free again.
	if c.attempt == 1 || !exists(second) {
		err = c.linkAs(path)
	}
	if errors.Is(err, fs.ErrExist) {
		path, err = second, c.linkAs(second)
	}
	return path, err
}

// linkAs follows FIN-4.
func (c *claim) linkAs(target string) error {
	if c.state != failed {
		return link(c.path(), target)
	}
	tooLong := len(filepath.Base(target)+".error") > 255
	if tooLong || exists(target+".error") || exists(target) && !isSameFile(c.path(), target) {
		return fs.ErrExist
	}
	sidecar := strings.TrimSuffix(target, filepath.Ext(target)) + ".error"
	if err := link(filepath.Join(c.folder, ".error"), sidecar); err != nil {
		return err
	}
	err := link(c.path(), target)
	if errors.Is(err, fs.ErrExist) {
		return errors.Join(err, os.Remove(sidecar))
	}
	return err
}

func (c *claim) drop() error {
	err := os.Remove(c.path())
	// Most claims hold one note, so listing them can wait until this has failed.
	if err != nil || errors.Join(os.Remove(filepath.Join(c.folder, ".event")), syscall.Rmdir(c.folder)) != nil {
		c.clear()
	}
	return err
}

// clear ignores errors: whoever takes the claim over tries again.
func (c *claim) clear() {
	if c.name == "" || !exists(c.path()) {
		c.removeNotes()
		_ = os.Remove(c.folder)
	}
}

func (c *claim) removeNotes() {
	entries, _ := os.ReadDir(c.folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			_ = os.RemoveAll(filepath.Join(c.folder, entry.Name()))
		}
	}
}
