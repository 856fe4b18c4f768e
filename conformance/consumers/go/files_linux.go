package consumer

import (
	"io/fs"
	"os"
	"syscall"
	"time"
)

func changedAt(status fs.FileInfo) time.Time {
	return time.Unix(status.Sys().(*syscall.Stat_t).Ctim.Unix())
}

// isOpenForWriting follows TAKE-6. It gives false where the system will not tell.
func isOpenForWriting(path string) bool {
	file, err := openUntrusted(path)
	if err != nil {
		return false
	}
	defer file.Close() // This ends the lease.
	return leaseError(file) == syscall.EAGAIN
}

func leaseError(file *os.File) syscall.Errno {
	// A writer that opens the file meanwhile sends a signal, and the usual SIGIO would reach the
	// program. The runtime expects a stray SIGURG.
	_, _, err := syscall.Syscall(syscall.SYS_FCNTL, file.Fd(), syscall.F_SETSIG, uintptr(syscall.SIGURG))
	if err == 0 {
		_, _, err = syscall.Syscall(syscall.SYS_FCNTL, file.Fd(), syscall.F_SETLEASE, syscall.F_RDLCK)
	}
	return err
}
