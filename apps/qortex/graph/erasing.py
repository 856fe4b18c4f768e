"""Erases a text from a whole machine: both stores, the projection and our files in the spools."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress

from qortex._rulebase.arguments import argument
from qortex._rulebase.backup import known_backups, remove_unfinished_copies
from qortex._rulebase.database import GraphStore, Store, column, transaction
from qortex._rulebase.erased import ErasedTexts, Tombstone, keep_beside
from qortex._rulebase.errors import InvalidArgument, StoreError
from qortex._rulebase.identity import plain_wording
from qortex._rulebase.sweeping import ErasedRule, Erasure, compact, sweep
from qortex._system.files import open_regular
from qortex.graph.pruning import prune_unclean
from qortex.graph.publishing import sync
from qortex.graph.rules import NeedsConsent

SHORTEST_TEXT = 4
_CHUNK, _OVERLAP = 2**24, 2**16
# How JSON and YAML write a character, or break a long line. Each branch starts with a literal,
# which lets `re` skip the text between escapes.
_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}(?:\\u[0-9a-fA-F]{4})*|[ntr]|\r?\n *|(.))|'(')")


def erase_texts(
    store: Store, texts: Iterable[str], *, dry_run: bool = False, force: bool = False
) -> Erasure:
    """Erase whatever holds any of the texts, keep those out from now on, and list what is left.

    Letter case, Unicode form and spacing do not matter. Each call also finishes any that was cut
    short, and one without texts only does that. With `dry_run`, it only counts and lists.
    Unless `force`, it raises `NeedsConsent` if a guard would be erased.
    """
    wordings = _wordings(texts)
    rules = rules_that_hold(store, wordings) if wordings and not (force or dry_run) else []
    if guards := {each.id: each.rule for each in rules if each.is_guarded}:
        raise NeedsConsent("these guards hold the text, and would be erased for good", guards)
    found = _erase_from_stores(store, wordings, dry_run=dry_run)
    if not dry_run:
        sync(store)
    held = _files_that_hold(store, ErasedTexts(() if wordings else store.tombstones(), wordings))
    if not dry_run:
        found.deleted = [*map(str, prune_unclean(store, only=lambda path: str(path) in held))]
    found.copies = sorted(filter(os.path.exists, held))
    return found


def rules_that_hold(store: Store, texts: Iterable[str]) -> list[ErasedRule]:
    """The rules of a person's that erasing the texts would remove."""
    return _erase_from_stores(store, _wordings(texts), dry_run=True).rules


def _wordings(texts: Iterable[str]) -> list[str]:
    wordings = [*map(plain_wording, argument([*texts], list[str], "texts"))]
    if any(len(each) < SHORTEST_TEXT for each in wordings):
        raise InvalidArgument(f"a text to erase needs at least {SHORTEST_TEXT} characters")
    return wordings


def _erase_from_stores(store: Store, wordings: Sequence[str], *, dry_run: bool) -> Erasure:
    found = Erasure()
    with ExitStack() as stack:
        opened = [stack.enter_context(each.open(create=False)) for each in store.both()]
        known = store.tombstones() | {*map(Tombstone.of, wordings)}
        if not dry_run:
            # First, so that whatever stops us, the next call knows what is left to do.
            keep_beside(GraphStore(store.root).path, known)
            for copy in known_backups(store):
                with suppress(OSError):  # That disk may be read-only.
                    keep_beside(copy, known)
            remove_unfinished_copies(store)
        for db in opened:
            with transaction(db, commit=not dry_run):
                sweep(db, known, found, wordings)
        if not (dry_run or all([*map(compact, opened)])):
            raise StoreError("another process kept the store's log in use; erase the text again")
    return found


def _files_that_hold(store: Store, texts: ErasedTexts) -> set[str]:
    """Among the spools, the logs, the backups and the files that the stores' rules came from."""
    config, own = store.config(), tuple(each.path for each in store.both())
    places = {*vars(config.emissions).values(), *vars(config.seeds).values()}
    places |= {*vars(config.signals).values(), *known_backups(store)}
    for each in store.both():
        places.add(os.path.dirname(each.path))
        with each.open(create=False) as db:
            query = "SELECT ifnull(checkout || '/', '') || path FROM sources WHERE path IS NOT NULL"
            places.update(filter(os.path.isabs, column(db, query)))
    files = {file for place in places for file in _files_at(os.fspath(place))}
    return {each for each in files if not each.startswith(own) and _holds(each, texts)}


def _holds(path: str, texts: ErasedTexts) -> bool:
    """Whether a file of any kind has one of the texts among its bytes, plain or escaped."""
    with suppress(OSError), open_regular(path) as file:
        text = ""
        while chunk := file.read(_CHUNK):
            text = text[-_OVERLAP:] + chunk.decode(errors="replace")
            # A text on one line is far quicker to put in its plain wording.
            spellings = {text, _ESCAPE.sub(_unescaped, text)}
            if any(texts.are_quoted_by(" ".join(each.split())) for each in spellings):
                return True
    return False


def _unescaped(found: re.Match[str]) -> str:
    if found[0].startswith("\\u") and not found[1]:
        return bytes.fromhex(found[0].replace("\\u", "")).decode("utf-16-be", errors="replace")
    return found[1] or found[2] or (" " if found[0][1].isalpha() else "")


def _files_at(place: str) -> Iterator[str]:
    yield place
    for folder, _, names in os.walk(place):
        yield from (os.path.join(folder, name) for name in names)
