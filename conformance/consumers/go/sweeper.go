package consumer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	maxAttempts     = 5
	settleTime      = time.Second
	emptySettleTime = time.Minute
	rescanInterval  = 5 * time.Second
	firstPause      = 100 * time.Millisecond
	longestPause    = 10 * time.Second
	// Modes of access(2).
	canRead, canWrite = 4, 2
)

// sweeper is one call to Consume.
type sweeper struct {
	Options
	spool      Spool
	subscriber *subscriber
	handle     func(ctx context.Context, name, contract string, data Document) error
	tally      Tally
	// A sweep waits for files that settle before patienceEnds, and the next starts by nextDue.
	patienceEnds, nextDue time.Time
	refusalsLeft          int
}

func (s *sweeper) run(ctx context.Context) (err error) {
	watched := []string{s.spool.Pending}
	if s.Subscriber != "" {
		if s.subscriber, err = subscribe(s.spool, s.Subscriber); err != nil {
			return err
		}
		watched = append(watched, s.spool.Processed, s.spool.Failed, s.subscriber.own.Pending)
		s.spool = s.subscriber.own
	}
	for refusedRounds := 0; ctx.Err() == nil; {
		stamp := stampOf(watched...)
		// Each round goes past one more refusal, so that no artifact can hold up the rest for ever.
		s.refusalsLeft = refusedRounds
		switch err := s.sweep(ctx); {
		case !s.Watch || err != nil && !errors.Is(err, ErrLeavePending):
			return err
		case s.refusalsLeft < refusedRounds:
			sleep(ctx, min(firstPause<<min(refusedRounds, 10), longestPause))
			refusedRounds++
		default:
			refusedRounds = 0
			untilDue, cancel := context.WithDeadline(ctx, s.nextDue)
			waitForChange(untilDue, stamp, watched...)
			cancel()
		}
	}
	return ctx.Err()
}

// sweep deals with what is there now.
func (s *sweeper) sweep(ctx context.Context) error {
	claims, err := s.spool.prepare(".claims")
	if err != nil {
		return err
	}
	if err := s.spool.checkUsable(); err != nil {
		return err
	}
	if err := s.spool.recoverEvents(s.Lease); err != nil {
		return err
	}
	for _, folder := range subfolders(claims) {
		if err := s.seeThrough(ctx, takeOver, filepath.Base(folder)); err != nil {
			return err
		}
	}
	s.tally.Waiting, s.nextDue = 0, time.Now().Add(min(s.Lease, rescanInterval))
	if s.subscriber != nil {
		s.patienceEnds = time.Now().Add(settleTime + pollInterval)
		if err := s.subscriber.fill(func(path string) bool { return s.isReady(ctx, path) }); err != nil {
			return err
		}
	}
	names := s.oldestFirst()
	s.patienceEnds = time.Now().Add(settleTime + pollInterval)
	for _, name := range names {
		if s.isReady(ctx, filepath.Join(s.spool.Pending, name)) {
			if err := s.seeThrough(ctx, take, name); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// wanted gives the contract of an artifact, or "" if the handler does not take it.
func (s *sweeper) wanted(name string) string {
	if contract := s.spool.contractFor(name); len(s.Types) == 0 || slices.Contains(s.Types, contract) {
		return contract
	}
	return ""
}

func (s *sweeper) oldestFirst() []string {
	names := slices.DeleteFunc(fileNames(s.spool.Pending), func(name string) bool { return s.wanted(name) == "" })
	made := map[string]time.Time{}
	for _, name := range names {
		made[name] = madeAt(filepath.Join(s.spool.Pending, name))
	}
	slices.SortStableFunc(names, func(a, b string) int { return made[a].Compare(made[b]) })
	return names
}

// isReady reports whether a file may be taken, after a short wait if that is enough.
func (s *sweeper) isReady(ctx context.Context, path string) bool {
	due, ok := dueAt(path)
	if ok && time.Until(due) > 0 && due.Before(s.patienceEnds) && sleep(ctx, time.Until(due)) {
		due, ok = dueAt(path)
	}
	if !ok || time.Until(due) <= 0 {
		return ok
	}
	s.tally.Waiting++
	if due.Before(s.nextDue) {
		s.nextDue = due
	}
	return false
}

func (s *sweeper) seeThrough(ctx context.Context, acquire func(Spool, string, time.Duration) (*claim, error), name string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c, err := acquire(s.spool, name, s.Lease)
	if c != nil && c.state == working {
		err = s.decide(ctx, c)
	}
	if errors.Is(err, ErrLeavePending) {
		return err
	} else if err != nil || c == nil || c.state == working {
		return unlessMissing(err) // If it is missing, another consumer has it.
	}
	outcome, err := c.finish()
	if err != nil {
		return unlessMissing(err)
	}
	if outcome.Failed {
		s.tally.Failed++
	} else {
		s.tally.Processed++
	}
	if s.OnOutcome != nil {
		s.OnOutcome(outcome)
	}
	return nil
}

// decide commits the claim to an outcome, or gives the artifact back (TAKE-5, TAKE-7, CLAIM-4).
func (s *sweeper) decide(ctx context.Context, c *claim) error {
	fields, contract, before := Event{}, s.wanted(c.name), regularFile(c.path())
	if contract == "" || before == nil {
		return c.release()
	} else if c.attempt > maxAttempts {
		return c.commit(fields, fmt.Errorf("its consumer died or hung %d times", maxAttempts))
	}
	content, err := readUntrusted(c.path(), maxBytes)
	if err != nil {
		return err
	}
	cause := whileRenewing(c, func() error {
		data, err := Parse(contract, content, c.name)
		if err != nil {
			// Someone may be copying it in, under a name that promises a whole file.
			sleep(ctx, time.Until(writtenAt(before).Add(settleTime)))
			return err
		}
		if persona, ok := data["persona"].(string); ok && contract == "seed" {
			fields["persona"] = shorten(persona, longestField)
		}
		return s.handle(ctx, c.name, contract, data)
	})
	switch after := regularFile(c.path()); {
	case errors.Is(cause, ErrLeavePending):
		s.refusalsLeft--
		if err := unlessMissing(c.release()); err != nil || s.refusalsLeft >= 0 {
			return err
		}
		return cause
	case cause != nil && ctx.Err() != nil:
		return c.release()
	case after != nil && (after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime())):
		s.tally.Waiting++
		return c.release()
	}
	return c.commit(fields, cause)
}

// whileRenewing keeps the lease during work, which must not use the claim's folder.
func whileRenewing(c *claim, work func() error) (err error) {
	done := make(chan struct{})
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
	defer func() {
		done <- struct{}{}
		if reason := recover(); reason != nil {
			err = fmt.Errorf("panic: %v\n%s", reason, strings.ReplaceAll(string(debug.Stack()), "\t", "  "))
		}
	}()
	return work()
}

// checkUsable fails before a handler has run for an artifact that could not be finished.
func (s Spool) checkUsable() error {
	var found []syscall.Stat_t
	for _, folder := range []string{s.Pending, s.Processed, s.Failed} {
		var status syscall.Stat_t
		if err := errors.Join(syscall.Stat(folder, &status), syscall.Access(folder, canRead|canWrite)); err != nil {
			return &fs.PathError{Op: "use", Path: folder, Err: err}
		} else if found != nil && (status.Dev != found[0].Dev || status.Ino == found[0].Ino) {
			return fmt.Errorf("%s must be another folder on the file system of %s", folder, s.Pending)
		}
		found = append(found, status)
	}
	log, err := openLog(s.Log)
	if err != nil {
		return err
	}
	return log.Close()
}

// dueAt tells when a file may be taken, if ever (TAKE-2, TAKE-3, TAKE-6).
func dueAt(path string) (time.Time, bool) {
	status := regularFile(path)
	switch {
	case status == nil || syscall.Access(path, canRead) != nil:
		return time.Time{}, false
	case status.Size() == 0:
		return writtenAt(status).Add(emptySettleTime), true
	case wasPublishedWhole(path):
		return time.Time{}, true
	}
	due := writtenAt(status).Add(settleTime)
	if time.Until(due) <= 0 && isOpenForWriting(path) {
		return time.Now().Add(2 * settleTime), true
	}
	return due, true
}

// writtenAt allows for a copy from another machine, whose modification time can be in the future.
func writtenAt(status os.FileInfo) time.Time {
	return slices.MinFunc([]time.Time{status.ModTime(), changedAt(status)}, time.Time.Compare)
}
