"""The graphs that have projected from one root. The record outlives a store that is replaced."""

from contextlib import suppress
from pathlib import Path

import msgspec

from qortex._rulebase.database import Store
from qortex._system.files import replace_file


class Lineage(msgspec.Struct):
    """The ids of those graphs, and the highest revision that any of them gave out."""

    graphs: set[str] = set()
    revision: int = 0


def read_lineage(store: Store) -> Lineage:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(_file(store).read_bytes(), type=Lineage)
    return Lineage()


def write_lineage(store: Store, lineage: Lineage) -> None:
    replace_file(_file(store), msgspec.json.encode(lineage), durable=False)


def _file(store: Store) -> Path:
    return Path(store.path).with_suffix(".json")
