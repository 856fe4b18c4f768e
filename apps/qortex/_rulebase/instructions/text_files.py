"""The one way in which a person's instruction and settings files are read."""

from pathlib import Path
from typing import NoReturn

from qortex.interop import InvalidDocument, Problem

MAX_FILE_BYTES = 2**20


def split_lines(text: str) -> list[str]:
    """Lines as Markdown counts them; `str.splitlines` would also break at a form feed."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def read_text(path: Path) -> str:
    """The file's text, with its line ends and any byte order mark."""
    with path.open("rb") as file:
        raw = file.read(MAX_FILE_BYTES + 1)
    if len(raw) > MAX_FILE_BYTES:
        refuse(path, "too-large", f"larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    try:
        return raw.decode()
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        refuse(path, "encoding", "this is not UTF-8; save the file as UTF-8", line)


def refuse(path: Path, code: str, message: str, line: int | None = None) -> NoReturn:
    raise InvalidDocument([Problem(code, message, line=line)], str(path)) from None
