"""Imports a generated package under a name of its own, so that a test may have several."""

import importlib.util
import sys
from contextlib import contextmanager
from itertools import count

_numbers = count()


@contextmanager
def imported(output):
    path = output / "python/contracts/__init__.py"
    spec = importlib.util.spec_from_file_location(f"package_{next(_numbers)}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    yield module
    # The runtime seeks an alias such as list[str] in every generated module that is imported.
    del sys.modules[spec.name]
