"""Removes this toolkit's own old traffic from the two spools, so that nobody has to."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from qortex._rulebase.database import Store, put_setting, setting
from qortex._rulebase.erased import ErasedTexts
from qortex._rulebase.traffic import cleaned
from qortex._system.files import read_regular
from qortex.interop import (
    MAX_DOCUMENT_BYTES,
    Document,
    EmissionSpool,
    InvalidDocument,
    SeedSpool,
    Spool,
    prune,
)

KEPT_DAYS = 30
_DAY = 24 * 3600


def prune_own_traffic(store: Store) -> None:
    """Once a day, prune what is old, and what an upgrade or an erasure left in the spools."""
    now = time.time()
    with store.open() as db:
        if abs(now - (setting(db, "pruned_at") or 0)) < _DAY:
            return
        put_setting(db, "pruned_at", now)
        swept_at = setting(db, "swept_at") or 0
    _prune(store, KEPT_DAYS * _DAY, lambda _spool, _path: True)
    if now - swept_at < KEPT_DAYS * _DAY:
        prune_unclean(store, age=max(0, now - swept_at))


def prune_unclean(
    store: Store, *, age: float = 0, only: Callable[[Path], bool] = bool
) -> list[Path]:
    """Prune what holds an agent's secret or an erased text, and return those files."""
    erased = ErasedTexts(store.tombstones())

    def is_unclean(spool: Spool, path: Path) -> bool:
        document = _read(spool, path) if only(path) else None
        return document is not None and cleaned(document, erased) != document.data

    return _prune(store, age, is_unclean)


def _prune(store: Store, age: float, only: Callable[[Spool, Path], bool]) -> list[Path]:
    """Prune our own types of emission, and the projections that later ones replace.

    `prune` keeps whatever a consumer or a subscriber has yet to get.
    """
    emissions, seeds = EmissionSpool(store.config()), SeedSpool(store.config())
    replaced = cache(lambda: _replaced_projections(seeds))

    def is_our_emission(path: Path) -> bool:
        contract = emissions.contract_of(path.name)
        return contract is not None and contract.is_built_in and only(emissions, path)

    def is_replaced(path: Path) -> bool:
        return only(seeds, path) and path.name in replaced()

    return [
        *prune(emissions, age, only=is_our_emission).removed,
        *prune(seeds, age, only=is_replaced).removed,
    ]


def _replaced_projections(spool: SeedSpool) -> set[str]:
    """The names of all but each graph's newest whole one, and an abridged one that is newer still.

    Those stay for a new subscriber, a rebuilt store or a relay's server that has lost them.
    """
    found, seen = [], set()
    folders = [spool.pending, spool.processed]
    folders += [spool.for_subscriber(name).processed for name in spool.subscribers()]
    for path in [path for folder in folders for path in spool.paths(folder)]:
        seed = None if path.name in seen else _read(spool, path)
        if seed and (covers := seed.data["metadata"].get("covers")):
            seen.add(path.name)
            part = covers["graph"], covers.get("domain")
            found.append((covers.get("revision", 0), part, covers.get("abridged"), path.name))
    found.sort(key=lambda each: each[0])
    newest = {part: name for _, part, _, name in found}
    whole = {part: name for _, part, is_abridged, name in found if not is_abridged}
    return seen - {*newest.values(), *whole.values()}


def _read(spool: Spool, path: Path) -> Document[Any] | None:
    with suppress(OSError, InvalidDocument):
        return spool.parse(path.name, read_regular(path, MAX_DOCUMENT_BYTES))
    return None
