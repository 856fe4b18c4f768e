"""Removes this toolkit's own old traffic from the two spools, so that nobody has to."""

import time
from contextlib import suppress
from pathlib import Path

from qortex._rulebase.database import Store, put_setting, setting
from qortex._system.files import read_regular
from qortex.interop import MAX_DOCUMENT_BYTES, EmissionSpool, InvalidDocument, SeedSpool, prune

KEPT_DAYS = 30
_DAY = 24 * 3600


def prune_own_traffic(store: Store) -> None:
    """Once a day, prune our own types of emission, and the projections that later ones replace.

    `prune` keeps whatever a consumer or a subscriber has yet to get. A graph's newest projection
    stays for a new subscriber, a rebuilt store or a relay's server that has lost it.
    """
    with store.open() as db:
        if abs(time.time() - (setting(db, "pruned_at") or 0)) < _DAY:
            return
        put_setting(db, "pruned_at", time.time())
    emissions, seeds = EmissionSpool(store.config()), SeedSpool(store.config())

    def is_ours(path: Path) -> bool:
        contract = emissions.contract_of(path.name)
        return contract is not None and contract.is_built_in

    prune(emissions, KEPT_DAYS * _DAY, only=is_ours)
    prune(seeds, KEPT_DAYS * _DAY, only=_replaced_projections(seeds).__contains__)


def _replaced_projections(spool: SeedSpool) -> set[Path]:
    found = []
    for path in spool.paths(spool.processed):
        with suppress(OSError, InvalidDocument):
            seed = spool.parse(path.name, read_regular(path, MAX_DOCUMENT_BYTES)).data
            if covers := seed["metadata"].get("covers"):
                part = covers["graph"], covers.get("domain")
                found.append((covers.get("revision", 0), part, path))
    newest = {part: path for _, part, path in sorted(found, key=lambda each: each[0])}
    return {path for _, _, path in found} - {*newest.values()}
