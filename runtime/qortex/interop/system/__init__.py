"""What the protocol needs of the machine: files, time, watching, interrupts and safe text."""

from qortex.interop.system.clock import as_utc
from qortex.interop.system.files import (
    PRIVATE_FILE,
    PRIVATE_FOLDER,
    NotRegular,
    StrPath,
    create_file,
    is_same_file,
    list_folder,
    list_names,
    look_at,
    make_folder,
    open_regular,
    read_regular,
    read_with_status,
    regular_status,
    remove,
    replace_file,
    sync,
    sync_files,
    sync_open,
    token,
)
from qortex.interop.system.interrupts import Interrupts
from qortex.interop.system.text import printable, printable_lines, sanitize_rule_text, shorten
from qortex.interop.system.watching import Watcher

__all__ = [
    "PRIVATE_FILE",
    "PRIVATE_FOLDER",
    "Interrupts",
    "NotRegular",
    "StrPath",
    "Watcher",
    "as_utc",
    "create_file",
    "is_same_file",
    "list_folder",
    "list_names",
    "look_at",
    "make_folder",
    "open_regular",
    "printable",
    "printable_lines",
    "read_regular",
    "read_with_status",
    "regular_status",
    "remove",
    "replace_file",
    "sanitize_rule_text",
    "shorten",
    "sync",
    "sync_files",
    "sync_open",
    "token",
]
