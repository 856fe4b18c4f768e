"""The file operations that the protocol is built from: private, whole and durable."""

import errno
import os
import re
import signal
import stat
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]

PRIVATE_FILE = 0o600
PRIVATE_FOLDER = 0o700
_FIRST_READ = 2**16


class NotRegular(OSError):
    """The path is a symlink, a FIFO, a folder or a device."""


def random_id() -> str:
    """64 random bits."""
    return os.urandom(8).hex()


def make_folder(path: Path, mode: int = PRIVATE_FOLDER) -> None:
    # Path.mkdir(parents=True) would not give the mode to the parents.
    if not os.path.isdir(path):
        make_folder(path.parent, mode)
        try:
            os.mkdir(path, mode)
        except FileExistsError:
            if not os.path.isdir(path):
                raise NotADirectoryError(errno.ENOTDIR, "Not a folder", str(path)) from None
        sync(path.parent)


def sync(path: StrPath) -> None:
    """Make a file's content, or the names in a folder, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync_open(descriptor)
    finally:
        os.close(descriptor)


def sync_open(descriptor: int) -> None:
    """As `sync`, for a file that is open."""
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import fcntl

        # There, fsync leaves the data in the drive's cache. Not every file system can do more.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def create_file(path: StrPath, content: bytes, *, durable: bool, mode: int = PRIVATE_FILE) -> None:
    """Write a file that must not exist yet. If that fails, none is left."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        rest = memoryview(content)
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        if durable:
            sync_open(descriptor)
    except OSError as error:
        remove(path)
        error.filename = os.fspath(path)
        raise
    finally:
        os.close(descriptor)


def sync_files(paths: Sequence[StrPath]) -> None:
    """As `sync` for each, but the disk is given all of the files before any is waited for."""
    with ExitStack() as stack:
        descriptors = []
        for path in paths:
            descriptors.append(os.open(path, os.O_RDONLY))
            stack.callback(os.close, descriptors[-1])
            if sys.platform == "linux" and len(paths) > 1:
                # Linux starts to write a file when it is told that the cache is not needed.
                os.posix_fadvise(descriptors[-1], 0, 0, os.POSIX_FADV_DONTNEED)
        for descriptor in descriptors[:-1]:
            os.fsync(descriptor)
        sync_open(descriptors[-1])


def replace_file(path: Path, content: bytes, *, durable: bool, private: bool = True) -> None:
    """Write a file of the user's, so that a reader sees all of the old or all of the new.

    A file that exists keeps its mode and, where that is allowed, its owner. A new file and its
    new folders are private or, without `private`, get the modes that the umask gives.
    """
    path = path.resolve()
    old = path.stat() if path.exists() else None
    if old and not stat.S_ISREG(old.st_mode):
        path.write_bytes(content)  # A device or a pipe must not be renamed over.
        return
    make_folder(path.parent, PRIVATE_FOLDER if private else 0o777)
    staged = path.with_name(f".{random_id()}.part")
    create_file(staged, content, durable=durable, mode=PRIVATE_FILE if private or old else 0o666)
    try:
        if old:
            with suppress(PermissionError):
                os.chown(staged, old.st_uid, old.st_gid)
            os.chmod(staged, stat.S_IMODE(old.st_mode))
        os.replace(staged, path)
    except BaseException:
        remove(staged)
        raise
    if durable:
        sync(path.parent)


def open_regular(path: StrPath) -> BinaryIO:
    """Open a file that anyone may have put there."""
    return open(_open_regular(path)[0], "rb")


def read_regular(path: StrPath, limit: int) -> bytes:
    """The content of such a file, cut to one byte over `limit`."""
    return read_with_status(path, limit)[0]


def read_with_status(path: StrPath, limit: int) -> tuple[bytes, os.stat_result]:
    """As `read_regular`, with the status that the file had before it was read."""
    descriptor, status = _open_regular(path)
    try:
        content, size = b"", min(status.st_size, limit + 1)
        while len(content) < size and (more := os.read(descriptor, size - len(content))):
            content += more
        return content, status
    finally:
        os.close(descriptor)


def look_at(path: StrPath) -> tuple[os.stat_result, bool]:
    """The status of a regular file, and whether a process has it open for writing.

    Only Linux can tell that, and only to the file's owner or to root. Others are told False.
    """
    descriptor, status = _open_regular(path)
    try:
        if sys.platform == "linux":
            import fcntl  # Not at the top, since Windows lacks it and reads files too.

            # A writer that opens the file during the lease would send SIGIO, which kills.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            # Not left to close(): a thread that forks now would keep the lease in its child.
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        # NFS and SMB refuse with the same error whenever the server has not lent them the file.
        return status, error.errno == errno.EAGAIN and status.st_dev not in _network_devices()
    finally:
        os.close(descriptor)
    return status, False


def _network_devices() -> set[int]:
    try:
        mounts = Path("/proc/self/mountinfo").read_bytes()
    except OSError:
        return set()
    found = re.findall(rb"(?m)^\d+ \d+ (\d+):(\d+) .* - (?:nfs|cifs|smb)", mounts)
    return {os.makedev(int(major), int(minor)) for major, minor in found}


def _open_regular(path: StrPath) -> tuple[int, os.stat_result]:
    if not stat.S_ISREG((status := os.lstat(path)).st_mode):
        raise NotRegular(errno.EINVAL, "Not a regular file", os.fspath(path))
    # The flags close the race with a swap for a symlink or a FIFO after that check.
    return os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), status


def regular_status(path: StrPath) -> os.stat_result | None:
    """The status of a regular file. None for anything else, and for what has just been taken."""
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def remove(path: StrPath) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def is_same_file(one: StrPath, other: StrPath) -> bool:
    try:
        return os.path.samestat(os.lstat(one), os.lstat(other))
    except FileNotFoundError:
        return False


def list_folder(path: StrPath) -> list[os.DirEntry[str]]:
    """The entries of a folder, or none if it does not exist."""
    try:
        return list(os.scandir(os.fspath(path)))
    except FileNotFoundError:
        return []


def list_names(path: StrPath) -> list[str]:
    """As `list_folder`, but only the names, which is quicker."""
    try:
        return os.listdir(os.fspath(path))
    except FileNotFoundError:
        return []


def read_up_to(file: BinaryIO, limit: int) -> bytes:
    """The content of an open file, cut to one byte over `limit`."""
    # A read allocates all that it asks for, so small files get a small one.
    raw = file.read(_FIRST_READ)
    return raw + file.read(limit + 1 - len(raw)) if len(raw) == _FIRST_READ else raw


def need_unix(subject: str) -> None:
    """Raise `InteropError`, which names `subject`, where these operations are not to be had."""
    if not hasattr(os, "O_NOFOLLOW"):
        from qortex._codec.errors import InteropError  # It brings msgspec, which slows a hook.

        raise InteropError(f"{subject} needs Linux or macOS; on Windows, use WSL")
