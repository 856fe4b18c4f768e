"""Asks the writer of a language which identifiers it emits."""

from importlib.util import find_spec

from qortex.codegen.errors import ContractError
from qortex.codegen.types import Model
from qortex.codegen.types.shapes import Shape
from qortex.codegen.writers import Identifier, go, python, typescript

NEEDS_EXTRA = "judging Python code needs the extra: pip install 'qortex-interop[codegen]'"

_WRITERS = {"python": python, "typescript": typescript, "go": go}


def can_name_python() -> bool:
    """Whether the library that names Python's attributes is installed."""
    return find_spec("datamodel_code_generator") is not None


def identifiers(language: str, shape: Shape, model: Model) -> list[Identifier]:
    """A named type, and then its fields, members or values."""
    if language == "python" and not can_name_python():
        raise ContractError(NEEDS_EXTRA)
    return list(_WRITERS[language].identifiers(shape, model))
