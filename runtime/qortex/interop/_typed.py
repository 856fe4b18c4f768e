"""Types valid data by a generated module alone."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from qortex._codec import typed
from qortex._codec.catalog import Catalog


def converter(generated: Any, module: ModuleType) -> Callable[[Any], Any]:
    catalog = Catalog(module)
    return typed.converter(catalog.resolved(generated), catalog)
