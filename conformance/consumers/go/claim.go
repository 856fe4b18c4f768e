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
	"time"
)

const working, processed, failed = "working", "processed", "failed"

const longestSidecar = 1 << 16

var (
	ticketName = regexp.MustCompile(`^(working|processed|failed)-(\d+)-(\d+)-([0-9a-f]{16})$`)
	controls   = regexp.MustCompile(`[^\P{Cc}\n]`)
)

// claim is one consumer's hold on one artifact. A method gives fs.ErrNotExist after a takeover.
type claim struct {
	spool        Spool
	lease        time.Duration
	state, token string
	attempt      int
	folder, name string
	// inherited is set if another process made the commit.
	inherited bool
}

// take follows CLAIM-1.
func take(spool Spool, name string, lease time.Duration) (*claim, error) {
	c := &claim{spool: spool, lease: lease, state: working, token: newToken(), attempt: 1, name: name}
	c.folder = c.nextFolder()
	if err := os.Mkdir(c.folder, 0o700); err != nil {
		return nil, err
	}
	if err := os.Rename(filepath.Join(spool.Pending, name), c.path()); err != nil {
		c.clear()
		return nil, err
	}
	return c, nil
}

// takeOver follows CLAIM-3 for one folder in .claims/. It gives nil if there is nothing to do.
func takeOver(spool Spool, ticket string, lease time.Duration) (*claim, error) {
	parts := ticketName.FindStringSubmatch(ticket)
	if parts == nil {
		return nil, nil
	}
	if deadline, _ := strconv.ParseInt(parts[3], 10, 64); deadline > time.Now().UnixMilli() {
		return nil, nil
	}
	attempt, _ := strconv.Atoi(parts[2])
	c := &claim{spool: spool, lease: lease, state: parts[1], token: parts[4], attempt: attempt + 1}
	c.folder, c.inherited = filepath.Join(spool.Pending, ".claims", ticket), c.state != working
	if err := c.renew(); err != nil {
		return nil, err
	}
	for _, name := range fileNames(c.folder) {
		if isArtifact(name) {
			if c.name = name; c.wasGivenBack() {
				return nil, c.drop()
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
	err := os.Rename(c.folder, next)
	if err == nil {
		c.folder = next
	}
	return err
}

// commit follows FIN-1. A cause makes it a failure.
func (c *claim) commit(fields Event, cause error) error {
	c.removeNotes()
	c.state = processed
	if cause != nil {
		text := controls.ReplaceAllString(strings.ToValidUTF8(shorten(cause.Error(), longestSidecar), "\ufffd"), "\ufffd")
		c.state, fields["error"] = failed, shorten(text, longestField)
		sidecar := filepath.Join(c.folder, ".error")
		if err := errors.Join(createFile(sidecar, []byte(text+"\n")), syncAll(sidecar, c.folder)); err != nil {
			return err
		}
	}
	event := c.spool.eventFor(c.state, filepath.Join(c.destination(), c.name), c.token)
	maps.Copy(event, fields)
	line, err := encodeSignal(c.spool.signalContract(), event)
	if err != nil {
		return err
	}
	if err := createFile(filepath.Join(c.folder, ".event"), line); err != nil {
		return err
	}
	return c.renew()
}

// finish follows FIN-2 and FIN-6.
func (c *claim) finish() (Outcome, error) {
	// Otherwise a power cut could undo the commit but keep the outcome, and so allow a second.
	if err := syncAll(filepath.Dir(c.folder), c.spool.Pending); err != nil {
		return Outcome{}, err
	}
	path, err := c.linkInto(c.destination())
	if err != nil {
		return Outcome{}, err
	}
	plain, noted := c.spool.eventFor(c.state, path, c.token), readNote(filepath.Join(c.folder, ".event"))
	noted["path"] = plain["path"]
	if !c.inherited || !logMentions(c.spool.Log, c.token) {
		if err = c.spool.appendEvent(noted); isProblem(err) {
			err = c.spool.appendEvent(plain)
		}
	}
	if err != nil {
		return Outcome{}, err
	}
	cause, _ := noted["error"].(string)
	return Outcome{Path: path, Failed: c.state == failed, Cause: cause}, c.drop()
}

// release follows CLAIM-5.
func (c *claim) release() error {
	if _, err := c.linkInto(c.spool.Pending); err != nil {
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
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	second := filepath.Join(folder, withSuffix(c.name, c.token))
	path, err = filepath.Join(folder, c.name), fs.ErrExist
	if !exists(second) {
		err = c.linkAs(path)
	}
	if errors.Is(err, fs.ErrExist) {
		path, err = second, c.linkAs(second)
	}
	return path, errors.Join(err, syncAll(folder))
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
	defer c.clear()
	return os.Remove(c.path())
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
