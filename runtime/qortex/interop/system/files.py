"""The file operations that the protocol is built from: private, whole and durable."""

import errno
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]

PRIVATE_FILE = 0o600
PRIVATE_FOLDER = 0o700


class NotRegular(OSError):
    """The path is a symlink, a FIFO, a folder or a device."""


def token() -> str:
    """64 random bits."""
    return os.urandom(8).hex()


def make_folder(path: Path) -> None:
    # Path.mkdir(parents=True) would not give the mode to the parents.
    if not os.path.isdir(path):
        make_folder(path.parent)
        try:
            os.mkdir(path, PRIVATE_FOLDER)
        except FileExistsError:
            if not os.path.isdir(path):
                raise NotADirectoryError(errno.ENOTDIR, "Not a folder", str(path)) from None
        sync(path.parent)


def sync(path: Path) -> None:
    """Make a file's content, or the names in a folder, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def create_file(path: Path, content: bytes, *, durable: bool) -> None:
    """Write a file that must not exist yet. If that fails, none is left."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, PRIVATE_FILE)
    try:
        rest = memoryview(content)
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        if durable:
            os.fsync(descriptor)
    except OSError as error:
        remove(path)
        error.filename = str(path)
        raise
    finally:
        os.close(descriptor)


def replace_file(path: Path, content: bytes, *, durable: bool) -> None:
    """Write a file of the user's, so that a reader sees all of the old or all of the new."""
    path = path.resolve()
    if path.exists() and not path.is_file():
        path.write_bytes(content)  # A device or a pipe must not be renamed over.
        return
    make_folder(path.parent)
    staged = path.with_name(f".{token()}.part")
    create_file(staged, content, durable=durable)
    os.replace(staged, path)


def open_regular(path: Path) -> BinaryIO:
    """Open a file that anyone may have put there."""
    if not stat.S_ISREG(os.lstat(path).st_mode):
        raise NotRegular(errno.EINVAL, "Not a regular file", str(path))
    # The flags close the race with a swap for a symlink or a FIFO after that check.
    return open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


def read_regular(path: Path, limit: int) -> bytes:
    """The content of such a file, cut to one byte over `limit`."""
    with open_regular(path) as file:
        return file.read(min(os.fstat(file.fileno()).st_size, limit) + 1) or b""


def remove(path: Path) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def is_same_file(one: Path, other: Path) -> bool:
    try:
        return os.path.samestat(os.lstat(one), os.lstat(other))
    except FileNotFoundError:
        return False


def list_folder(path: Path) -> list[os.DirEntry[str]]:
    """The entries of a folder, or none if it does not exist."""
    try:
        return list(os.scandir(path))
    except FileNotFoundError:
        return []
