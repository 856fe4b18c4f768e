"""The quick test of whether a checkout's instruction files may have changed. Hooks run it.

A state is a JSON list of stamps by name. A name that ends in a slash has a `folder_stamp`.
"""

import json
import os
import time
import zlib
from collections.abc import Iterable

from qortex._system.stamps import is_settled, stamp

Stamps = dict[str, list[int]]

_ENDINGS = (".md", ".mdc", ".txt", "rules", ".gitignore")


def is_current(root: str | os.PathLike[str], state: str) -> bool:
    """Whether all that was stamped for `state` is still the same."""
    return bool(state) and all(
        _is_same(os.path.join(root, name), earlier)
        for each in json.loads(state)
        for name, earlier in each.items()
    )


def stamps(root: str | os.PathLike[str], names: Iterable[str]) -> Stamps:
    """For each name, numbers that change when that file or folder does."""
    return {name: stamp(os.path.join(root, name)) for name in names}


def folder_stamp(path: str) -> tuple[list[int], list[str]]:
    """A stamp that ignores the coming and going of ordinary files, and the names of subfolders."""
    try:
        changed = os.stat(path).st_ctime_ns
        with os.scandir(path) as listing:
            entries = [each for each in listing if each.name.endswith(_ENDINGS) or each.is_dir()]
        folders = sorted(each.name for each in entries if each.is_dir(follow_symlinks=False))
    except OSError:
        return [], []
    names = os.fsencode("/".join(sorted(each.name for each in entries)))
    return [zlib.crc32(names), changed if is_settled(changed, time.time()) else 0], folders


def _is_same(path: str, earlier: list[int]) -> bool:
    now = stamp(path)
    if not path.endswith("/"):
        return now == earlier
    return now[-1:] == earlier[-1:] or folder_stamp(path)[0][:1] == earlier[:1]
