"""The limits on input."""

import gc
import sys
from typing import Any

from qortex._codec.errors import Problem

MAX_DOCUMENT_BYTES = 16 * 2**20
MAX_DEPTH = 64
MAX_NODES = 1_000_000
MAX_NUMBER = sys.float_info.max
MAX_PROBLEMS = 100
SAFE_INTEGER = 2**53 - 1
"""The largest integer that a float tells from its neighbours."""

TOO_LARGE = Problem("too-large", f"larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MiB")
MORE = Problem("more", f"more problems follow the first {MAX_PROBLEMS}")
TOO_DEEP = Problem("too-deep", f"nested deeper than the limit of {MAX_DEPTH} levels")
TOO_MANY_NODES = Problem(
    "too-many-nodes",
    f"more than the limit of {MAX_NODES:,} keys and values, with aliases expanded",
)


def is_too_deep(tree: Any) -> bool:
    """Whether freshly decoded data, in which no value is shared, passes `MAX_DEPTH`."""
    level = [tree]
    for _ in range(MAX_DEPTH):
        # This lists the items of every list and dict of a level without a loop in Python.
        if not (level := gc.get_referents(*level)):
            return False
    return any(isinstance(value, list | tuple | dict) for value in level)
