package consumer

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
)

func newToken() string {
	random := make([]byte, 8)
	rand.Read(random)
	return hex.EncodeToString(random)
}

// createFile durably writes a file that must not exist yet.
func createFile(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close())
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// readUntrusted reads one byte over limit of a file that anyone may have put there (TAKE-2).
func readUntrusted(path string, limit int64) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if status, err := file.Stat(); err != nil || !status.Mode().IsRegular() {
		return nil, errors.Join(err, &fs.PathError{Op: "read", Path: path, Err: fs.ErrInvalid})
	}
	return io.ReadAll(io.LimitReader(file, limit+1))
}

// regularFile gives nil for anything else.
func regularFile(path string) fs.FileInfo {
	if status, err := os.Lstat(path); err == nil && status.Mode().IsRegular() {
		return status
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isSameFile(one, other string) bool {
	return os.SameFile(regularFile(one), regularFile(other))
}

// link gives fs.ErrExist only if another file has the name.
func link(source, target string) error {
	err := os.Link(source, target)
	if errors.Is(err, fs.ErrExist) && isSameFile(source, target) {
		return nil
	}
	return err
}
