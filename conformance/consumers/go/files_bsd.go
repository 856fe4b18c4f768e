//go:build darwin || freebsd || netbsd

package consumer

import (
	"io/fs"
	"syscall"
	"time"
)

func changedAt(status fs.FileInfo) time.Time {
	return time.Unix(status.Sys().(*syscall.Stat_t).Ctimespec.Unix())
}

// isOpenForWriting is false because these systems cannot tell (TAKE-6).
func isOpenForWriting(string) bool { return false }
