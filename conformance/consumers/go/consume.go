package consumer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// DefaultLease is how long a dead consumer's claim blocks an artifact.
const DefaultLease = 30 * time.Second

const maxAttempts = 5

var stamp = regexp.MustCompile(`_(\d{4}-?\d\d-?\d\dT\d\d-?\d\d-?\d\d)(?:-(\d{6})-[0-9a-f]{16})?\.\w+$`)

// Delivery is a valid artifact.
type Delivery struct {
	Name, Contract string
	Document       Document
}

// Handler returns nil to have an artifact processed, and an error to have it fail.
type Handler func(context.Context, Delivery) error

// Consume makes one pass over pending/. If ctx ends, the artifact in hand goes back.
func (s Spool) Consume(ctx context.Context, lease time.Duration, handle Handler) error {
	claims, err := s.prepare(".claims")
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(claims)
	if err = errors.Join(err, s.recoverEvents(lease)); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := seeThrough(ctx, handle, func() (*claim, error) { return takeOver(s, entry, lease) }); err != nil {
			return err
		}
	}
	names, err := s.oldestFirst()
	patienceEnds := time.Now().Add(1050 * time.Millisecond)
	for _, name := range names {
		if due, ok := s.dueAt(name); ok && due.Before(patienceEnds) {
			time.Sleep(time.Until(due))
		}
		if due, ok := s.dueAt(name); !ok || due.After(time.Now()) {
			continue
		}
		if err := seeThrough(ctx, handle, func() (*claim, error) { return take(s, name, lease) }); err != nil {
			return err
		}
	}
	return err
}

func seeThrough(ctx context.Context, handle Handler, acquire func() (*claim, error)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c, err := acquire()
	if c != nil && c.state == working {
		err = decide(ctx, c, handle)
	}
	if c != nil && err == nil {
		err = c.finish()
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil // Another consumer has it.
	}
	return err
}

// decide runs the handler and commits the claim to an outcome (TAKE-5, CLAIM-4).
func decide(ctx context.Context, c *claim, handle Handler) error {
	fields := Event{}
	if c.attempt > maxAttempts {
		return c.commit(fields, fmt.Errorf("its consumer died or hung %d times", maxAttempts))
	}
	content, err := readUntrusted(c.path(), maxBytes)
	if err != nil {
		return err
	}
	delivery := Delivery{Name: c.name, Contract: c.spool.contractFor(c.name)}
	cause := whileRenewing(c, func() (err error) {
		if delivery.Document, err = Parse(delivery.Contract, content, delivery.Name); err != nil {
			return err
		}
		if persona, ok := delivery.Document["persona"].(string); ok && delivery.Contract == "seed" {
			fields["persona"] = cut(persona, longestField)
		}
		return handle(ctx, delivery)
	})
	if cause != nil && ctx.Err() != nil {
		return errors.Join(ctx.Err(), c.release())
	}
	return c.commit(fields, cause)
}

// whileRenewing keeps the lease during work, which must not use the claim.
func whileRenewing(c *claim, work func() error) error {
	done := make(chan struct{})
	defer func() { done <- struct{}{} }()
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(c.lease / 3):
				_ = c.renew() // A lost claim shows at the commit.
			}
		}
	}()
	return work()
}

// oldestFirst follows NAME-3.
func (s Spool) oldestFirst() ([]string, error) {
	entries, err := os.ReadDir(s.Pending)
	var names []string
	made := map[string]time.Time{}
	for _, entry := range entries {
		name := entry.Name()
		status := regularFile(filepath.Join(s.Pending, name))
		if status == nil || s.contractFor(name) == "" {
			continue
		}
		names, made[name] = append(names, name), status.ModTime()
		if parts := stamp.FindStringSubmatch(name); parts != nil {
			spelling := strings.ReplaceAll(parts[1], "-", "") + "." + parts[2] + "0"
			if named, err := time.Parse("20060102T150405", spelling); err == nil {
				made[name] = named
			}
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return made[a].Compare(made[b]) })
	return names, err
}

// dueAt tells when a file may be taken, if ever (TAKE-2, TAKE-3).
func (s Spool) dueAt(name string) (time.Time, bool) {
	status := regularFile(filepath.Join(s.Pending, name))
	parts := stamp.FindStringSubmatch(name)
	switch {
	case status == nil:
		return time.Time{}, false
	case status.Size() == 0:
		return status.ModTime().Add(time.Minute), true
	case parts != nil && parts[2] != "":
		return time.Time{}, true
	}
	return status.ModTime().Add(time.Second), true
}
