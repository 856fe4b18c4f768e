package consumer

import (
	"context"
	"fmt"
	"os"
	"time"
)

// A look at a change time costs the same however full a folder is, and unlike inotify it cannot
// run out.
const (
	pollInterval = 50 * time.Millisecond
	// A second change within one tick of the file system's clock leaves the time as it was.
	coarsestTick = 2 * time.Second
)

// stampOf differs once one of the paths has changed.
func stampOf(paths ...string) (stamp string) {
	for _, path := range paths {
		if status, err := os.Stat(path); err == nil {
			age := time.Since(changedAt(status))
			stamp += fmt.Sprintln(status.Size(), changedAt(status).UnixNano(), age > pollInterval, age > coarsestTick)
		}
	}
	return stamp
}

// waitForChange takes the stamp from before the paths were last read.
func waitForChange(ctx context.Context, stamp string, paths ...string) {
	for sleep(ctx, pollInterval) && stampOf(paths...) == stamp {
	}
}

// sleep reports whether ctx is still live.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err() == nil
}
