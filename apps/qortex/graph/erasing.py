"""Erases a text from a whole machine: both stores, the projection and our files in the spools."""

import os
from collections.abc import Iterable

from qortex._rulebase.database import Store
from qortex._rulebase.erased import ErasedTexts
from qortex._rulebase.erasure import erase_from_stores, files_that_hold, wordings_of
from qortex._rulebase.sweeping import Erasure
from qortex.graph.pruning import prune_unclean
from qortex.graph.publishing import sync


def erase_texts(store: Store, texts: Iterable[str], *, dry_run: bool = False) -> Erasure:
    """Erase whatever holds any of the texts, keep those out from now on, and list what is left.

    Letter case, Unicode form and spacing do not matter. Each call also finishes any that was cut
    short, and one without texts only does that. With `dry_run`, it only counts and lists.
    """
    wordings = wordings_of(texts)
    found = erase_from_stores(store, wordings, dry_run=dry_run)
    if not dry_run:
        sync(store)
    sought = ErasedTexts(() if wordings else store.tombstones(), wordings)
    found.copies = files_that_hold(store, sought)
    if not dry_run:
        held = {*found.copies}
        found.deleted = [*map(str, prune_unclean(store, only=lambda path: str(path) in held))]
        found.copies = [*filter(os.path.exists, found.copies)]
    return found
