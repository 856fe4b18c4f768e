package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"qortex.invalid/consumer/contracts/jsondoc"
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
	contracts []*contract
	// There is a spool for each version that it takes (VER-3), and perhaps a subscriber to fill it.
	spools      []*openSpool
	subscribers []*subscriber
	handle      func(ctx context.Context, name, contract string, value any) error
	finisher    finisher
	tally       Tally
	// A sweep waits for files that settle before patienceEnds, and the next starts by nextDue.
	patienceEnds, nextDue time.Time
	refusalsLeft          int
}

// open gives the folders to watch.
func (s *sweeper) open(main *openSpool) (watched []string, err error) {
	for _, each := range s.contracts {
		if slices.ContainsFunc(s.spools, func(spool *openSpool) bool { return spool.version == each.Version }) {
			continue
		}
		spool := main.forVersion(each.Version)
		if s.Subscriber != "" {
			subscriber, err := subscribe(main, s.Subscriber, each.Version)
			if err != nil {
				return nil, err
			}
			watched = append(watched, spool.Pending, spool.Processed, spool.Failed)
			spool, s.subscribers = subscriber.own, append(s.subscribers, subscriber)
		}
		watched, s.spools = append(watched, spool.Pending), append(s.spools, spool)
	}
	return watched, nil
}

func (s *sweeper) run(ctx context.Context, main *openSpool) error {
	watched, err := s.open(main)
	if err != nil {
		return err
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
func (s *sweeper) sweep(ctx context.Context) (err error) {
	defer func() { err = cmp.Or(s.finish(), err) }()
	for _, spool := range s.spools {
		if err := s.recoverSpool(ctx, spool); err != nil {
			return err
		}
	}
	s.tally.Waiting, s.nextDue = 0, time.Now().Add(min(s.Lease, rescanInterval))
	s.patienceEnds = time.Now().Add(settleTime + pollInterval)
	for _, subscriber := range s.subscribers {
		if err := subscriber.fill(func(path string) bool { return s.isReady(ctx, path) }); err != nil {
			return err
		}
	}
	found := s.oldestFirst()
	s.patienceEnds = time.Now().Add(settleTime + pollInterval)
	for _, each := range found {
		if s.isReady(ctx, filepath.Join(each.spool.Pending, each.name)) {
			if err := s.seeThrough(ctx, take, each.spool, each.name); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// recoverSpool sees through what dead producers and consumers left.
func (s *sweeper) recoverSpool(ctx context.Context, spool *openSpool) error {
	claims, err := spool.prepare(".claims")
	if err != nil {
		return err
	}
	if err := spool.checkUsable(); err != nil {
		return err
	}
	if err := spool.recoverEvents(s.Lease); err != nil {
		return err
	}
	for _, folder := range subfolders(claims) {
		// Each is finished at once, since the next of these handlers may kill the process again.
		if err := cmp.Or(s.seeThrough(ctx, takeOver, spool, filepath.Base(folder)), s.finish()); err != nil {
			return err
		}
	}
	return nil
}

// wanted gives the contract of an artifact, or nil if the handler does not take it.
func (s *sweeper) wanted(spool *openSpool, name string) *contract {
	family := spool.familyOf(name)
	for _, each := range s.contracts {
		if each.family == family && each.Version == spool.version {
			return each
		}
	}
	return nil
}

type artifact struct {
	spool *openSpool
	name  string
	made  time.Time
}

// oldestFirst follows NAME-3.
func (s *sweeper) oldestFirst() (found []artifact) {
	for _, spool := range s.spools {
		for _, name := range fileNames(spool.Pending) {
			if s.wanted(spool, name) != nil {
				found = append(found, artifact{spool, name, madeAt(filepath.Join(spool.Pending, name))})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b artifact) int { return a.made.Compare(b.made) })
	return found
}

// isReady reports whether a file may be taken, after a short wait if that is enough.
func (s *sweeper) isReady(ctx context.Context, path string) bool {
	due, ok := dueAt(path)
	if ok && time.Until(due) > 0 && due.Before(s.patienceEnds) && s.wait(ctx, due) {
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

func (s *sweeper) seeThrough(ctx context.Context, acquire func(*openSpool, string, time.Duration) (*claim, error), spool *openSpool, name string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c, err := acquire(spool, name, s.Lease)
	if c != nil && c.state == working {
		err = s.decide(ctx, c)
	}
	if errors.Is(err, ErrLeavePending) {
		return err
	} else if err != nil || c == nil || c.state == working {
		return unlessMissing(err) // If it is missing, another consumer has it.
	}
	if s.finisher.add(c); s.OnOutcome != nil && ctx.Done() != nil {
		return s.finish() // The callback may cancel, and must get to do so before the next artifact is taken.
	}
	return s.report()
}

func (s *sweeper) finish() error {
	s.finisher.flush()
	return s.report()
}

// report counts the artifacts that have been finished.
func (s *sweeper) report() error {
	outcomes, err := s.finisher.collect()
	for _, outcome := range outcomes {
		if outcome.Failed {
			s.tally.Failed++
		} else {
			s.tally.Processed++
		}
		if s.OnOutcome != nil {
			s.OnOutcome(outcome)
		}
	}
	return err
}

// wait finishes what is committed first (FIN-9), and reports whether ctx is still live.
func (s *sweeper) wait(ctx context.Context, until time.Time) bool {
	if time.Until(until) > 0 {
		s.finisher.flush()
	}
	return sleep(ctx, time.Until(until))
}

// decide commits the claim to an outcome, or gives the artifact back (TAKE-5, TAKE-7, CLAIM-4).
func (s *sweeper) decide(ctx context.Context, c *claim) error {
	fields, chosen, before := Event{}, s.wanted(c.spool, c.name), regularFile(c.path())
	if chosen == nil || before == nil {
		return c.release()
	} else if c.attempt > maxAttempts {
		return c.commit(fields, fmt.Errorf("its consumer died or hung %d times", maxAttempts))
	}
	content, err := readUntrusted(c.path(), jsondoc.MaxBytes)
	if err != nil {
		return err
	}
	cause := whileRenewing(c, func() error {
		value, err := chosen.parse(content, c.name)
		if err != nil {
			// Someone may be copying it in, under a name that promises a whole file.
			s.wait(ctx, writtenAt(before).Add(settleTime))
			return err
		}
		data, _ := value.(map[string]any)
		if persona, ok := data["persona"].(string); ok && chosen.Role == "seed" {
			fields["persona"] = jsondoc.Shorten(persona, longestField)
		}
		return s.handle(ctx, c.name, chosen.name, value)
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
	var mutex sync.Mutex
	var timer *time.Timer
	mutex.Lock()
	timer = time.AfterFunc(c.lease/3, func() {
		mutex.Lock()
		defer mutex.Unlock()
		if timer != nil {
			_ = c.renew() // A lost claim shows at the commit.
			timer.Reset(c.lease / 3)
		}
	})
	mutex.Unlock()
	defer func() {
		mutex.Lock()
		defer mutex.Unlock()
		timer.Stop()
		timer = nil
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
