package consumer_test

import (
	"context"
	"os"
	"testing"
	"time"

	"qortex.invalid/consumer"
)

func appendEvent(log, name string) {
	must(0, consumer.AppendSignal(log, "event", consumer.Event{"event": "seed_ingested", "ts": "2026-02-05T12:00:00Z", "source": name}))
}

func follow(ctx context.Context, log string) (names string, err error) {
	for batch, err := range consumer.FollowSignals(ctx, log, consumer.FollowOptions{CursorFile: log + ".cursor"}) {
		if err != nil {
			return names, err
		}
		for _, event := range batch.Events {
			names += event["source"].(string)
		}
	}
	return names, nil
}

func TestCursorFileGivesEachEventOnceAcrossTwoRotations(t *testing.T) {
	log := spoolWith(t).Log
	appendEvent(log, "a")
	check(t, must(follow(t.Context(), log)), "a")
	appendEvent(log, "b")
	must(0, os.Rename(log, log+".2"))
	appendEvent(log, "c")
	must(0, os.Rename(log, log+".1"))
	appendEvent(log, "d")
	check(t, must(follow(t.Context(), log)), "bcd")
	check(t, must(follow(t.Context(), log)), "")
}

func TestBatchThatTheLoopDidNotFinishComesAgain(t *testing.T) {
	log := spoolWith(t).Log
	appendEvent(log, "a")
	for range consumer.FollowSignals(t.Context(), log, consumer.FollowOptions{CursorFile: log + ".cursor"}) {
		break
	}
	check(t, must(follow(t.Context(), log)), "a")
}

func TestWatcherGetsLaterEvents(t *testing.T) {
	log := spoolWith(t).Log
	appendEvent(log, "a")
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	var names []any
	for batch, err := range consumer.FollowSignals(ctx, log, consumer.FollowOptions{Watch: true}) {
		if names = append(names, must(batch, err).Events[0]["source"]); len(names) == 1 {
			time.AfterFunc(100*time.Millisecond, func() { appendEvent(log, "b") })
		} else {
			cancel()
		}
	}
	check(t, names, []any{"a", "b"})
}

func TestFileThatIsNoCursorIsRefusedAndKept(t *testing.T) {
	log := spoolWith(t, "a").Log
	must(0, os.WriteFile(log+".cursor", []byte("my notes"), 0o600))
	_, err := follow(t.Context(), log)
	check(t, err != nil, true)
	check(t, string(must(os.ReadFile(log+".cursor"))), "my notes")
}
