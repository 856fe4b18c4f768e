"""Pruning: old artifacts are removed once no reader needs them (SUB-9)."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from qortex._system.files import list_names, make_folder, regular_status, remove, sync
from qortex.interop._claims import claimed, look_up
from qortex.interop._errors import SpoolError
from qortex.interop._spool import Sighting, Spool
from qortex.interop._subscriber import SeenIndex

_CONSUMERS = "pending/"


class Pruned(NamedTuple):
    """What `prune` removed, and how many old artifacts it kept for each reader.

    A reader is a subscriber's name, or `pending/` for the consumers of that folder.
    """

    removed: list[Path]
    kept_for: Counter[str]


def prune(
    spool: Spool,
    seconds: float,
    *,
    only: Callable[[Path], bool] | None = None,
    dry_run: bool = False,
    no_consumers: bool = False,
) -> Pruned:
    """Remove the artifacts that are older than `seconds`, and that no reader needs.

    A processed one goes once every subscriber has been given it. So does a pending one that a
    subscriber has processed, unless consumers have ever taken from pending/. `no_consumers` says
    that those are gone for good. A failed artifact always stays, and so does one whose path `only`
    refuses.
    """
    cutoff, pruned = time.time() - seconds, Pruned([], Counter())
    with SpoolError.during(f"prune {spool.processed}"):
        has_consumers = not no_consumers and any(map(_was_consumed, spool.every_version()))
        if not dry_run:
            _remember_consumers(spool, has_consumers)
        for main in spool.every_version():
            indexes = {
                name: SeenIndex(spool.for_subscriber(name).for_version(main.version))
                for name in spool.subscribers()
            }
            main.refuse_symlinks()
            for index in indexes.values():
                index.own.refuse_symlinks(index.seen, index.incoming)
            for seen, readers in _old_artifacts(main, indexes, cutoff, has_consumers):
                if only and not only(Path(seen.path)):
                    continue
                pruned.kept_for.update(readers)
                if not readers:
                    pruned.removed.append(Path(seen.path))
                    if not dry_run:
                        remove(seen.path)
            gone = {path.name for path in pruned.removed}
            for index in () if dry_run else indexes.values():
                old = [
                    seen
                    for seen in _written_before(index.own, index.own.processed, cutoff)
                    if not only or seen.name in gone or only(Path(seen.path))
                ]
                _prune_own(main, index, old)
    return pruned


def _was_consumed(spool: Spool) -> bool:
    """Our consumers make the folder of claims. Other programs' leave only their outcomes."""
    return spool.claims.is_dir() or any(map(spool.count, (spool.processed, spool.failed)))


def _remember_consumers(spool: Spool, has_consumers: bool) -> None:
    """Leave the folder of claims as their sign, since their outcomes are about to go."""
    if has_consumers:
        make_folder(spool.claims)
    for each in () if has_consumers else spool.every_version():
        with suppress(OSError):  # It is gone already, or a consumer is at work after all.
            os.rmdir(each.claims)


def _old_artifacts(
    main: Spool, indexes: dict[str, SeenIndex], cutoff: float, has_consumers: bool
) -> Iterator[tuple[Sighting, list[str]]]:
    """Each old artifact that some reader has processed, with the readers that still need it."""
    for seen in _written_before(main, main.processed, cutoff):
        yield seen, [name for name, index in indexes.items() if not index.find(seen)]
    for seen in _written_before(main, main.pending, cutoff) if indexes else ():
        local = {name: index.find(seen) for name, index in indexes.items()}
        outcomes = (indexes[name].own.processed / each for name, each in local.items() if each)
        if any(map(regular_status, outcomes)):
            yield seen, [name for name in local if not local[name]] + [_CONSUMERS] * has_consumers


def _prune_own(main: Spool, index: SeenIndex, old: list[Sighting]) -> None:
    """Remove what a subscriber has processed and the main spool no longer holds, and its mark."""
    if not old:
        return
    kept = look_up(main, list_names)
    # An artifact that is retried meanwhile moves the other way.
    kept += look_up(main, lambda folder: () if folder == main.processed else list_names(folder))
    held = {*map(index.find, kept)}
    # A fill that still has a link to such an artifact must meet its mark.
    index.recover()
    # Else a power cut could bring an artifact back without its mark.
    for folder in filter(Path.is_dir, (main.pending, main.processed)):
        sync(folder)
    for seen in old:
        if seen.name not in held:
            index.remove(seen.name)
            remove(seen.path)


def _written_before(spool: Spool, folder: Path, cutoff: float) -> Iterator[Sighting]:
    """The artifacts of a folder that were last written before a time, each as it is right now."""
    old = [a.name for a in spool.artifacts(folder) if a.modified < cutoff]
    # Recovery needs these, to finish a claim or to see that a dead producer owes an event.
    in_flight = {name for _, name in claimed(spool)} | {*list_names(spool.staging)}
    for name in old:
        status = regular_status(folder / name)
        # The real programs may have put a new artifact in its place.
        if status and status.st_mtime < cutoff and name not in in_flight:
            yield Sighting(folder, name, status)
