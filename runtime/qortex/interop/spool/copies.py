"""Adds artifacts from another spool to this one, byte for byte, and each only once."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from qortex.interop import limits
from qortex.interop.errors import InvalidDocument, refusal
from qortex.interop.spool import names
from qortex.interop.spool.claims import DEFAULT_LEASE, DEFAULT_SOURCE, Claim, claimed, finish
from qortex.interop.spool.folders import VERSIONS, Draft, Spool, spool_errors
from qortex.interop.spool.publishing import publish
from qortex.interop.spool.recovery import settle
from qortex.interop.system import NotRegular, create_file, read_regular, regular_status, token

# No live producer takes this long from staging a file to clearing it away.
_STAGED_SECONDS = 2.0


def publish_copies(spool: Spool, copies: Iterable[tuple[str, int, bytes]]) -> list[Path | None]:
    """Publish each name, version and content as it is, without validating the content.

    A copy that the spool holds already, in any folder, gives None. One whose name is taken by
    other content gets a suffix. If `check_copy` refuses any, none is published.
    """
    copies = list(copies)
    for copy in copies:
        check_copy(*copy)
    drafts: list[Draft | None] = []
    planned: dict[int, dict[str, bytes]] = {}
    with spool_errors(f"publish to {spool.pending}"):
        for name, version, raw in copies:
            target = spool.for_version(version)
            if free := _free_name(target, name, raw, planned.setdefault(version, {})):
                planned[version][free] = raw
                drafts.append(target.make_draft(free, raw, target.describe_content(free, raw)))
            else:
                drafts.append(None)
    paths = iter(list(publish(spool, filter(None, drafts))))
    return [next(paths) if draft else None for draft in drafts]


def fail_copy(spool: Spool, name: str, version: int, raw: bytes, cause: str) -> Path | None:
    """As `publish_copies`, for a copy that goes straight to failed/ and is never pending."""
    check_copy(name, version, raw)
    spool = spool.for_version(version)
    with spool_errors(f"write to {spool.failed}"):
        spool.prepare(spool.staging, spool.claims)
        if not (free := _free_name(spool, name, raw, {})):
            return None
        create_file(staged := spool.staging / token(), raw, durable=True)
        if claim := Claim.take(spool, staged, free, DEFAULT_LEASE):
            claim.commit(DEFAULT_SOURCE, {}, cause)
            return next((outcome.path for outcome in finish([claim], DEFAULT_SOURCE)), None)
    return None


def check_copy(name: str, version: int, raw: bytes) -> None:
    """Raise `InvalidDocument` for a name, version or size that no artifact may have."""
    try:
        is_plain = len(os.fsencode(name)) <= 255 and "/" not in name and "\0" not in name
    except UnicodeError:
        is_plain = False
    if not (is_plain and names.is_artifact(name)):
        raise refusal("pattern", f"{name!a:.80} is not the name of an artifact")
    if version not in VERSIONS:
        raise refusal("maximum", f"a major version must be from 1 to {VERSIONS[-1]}")
    if len(raw) > limits.MAX_DOCUMENT_BYTES:
        raise InvalidDocument([limits.TOO_LARGE])


def _free_name(spool: Spool, name: str, raw: bytes, planned: dict[str, bytes]) -> str | None:
    """The name to publish under, or None if the spool holds the artifact."""
    spool.refuse_symlinks(spool.staging, spool.claims)
    candidates = [name, names.with_suffix(name, names.short_hash(raw))]
    if len(os.fsencode(name)) > names.LONGEST_NAME:
        del candidates[0]
    free = []
    for candidate in candidates:
        _wait_out_staged(spool, candidate)
        held = [planned[candidate]] if candidate in planned else _contents(spool, candidate)
        if raw in held:
            return None
        if not held:
            free.append(candidate)
    return free[0] if free else names.with_suffix(name, token())


def _wait_out_staged(spool: Spool, name: str) -> None:
    """Clear away an earlier try at publishing this name, which must not be in our way."""
    deadline = time.monotonic() + _STAGED_SECONDS
    staged = f"{spool.staging}/{name}"
    while status := regular_status(staged) or regular_status(staged + names.NOTE):
        if time.time() - status.st_mtime > _STAGED_SECONDS or time.monotonic() > deadline:
            settle(spool, [name])
            return
        time.sleep(0.01)


def _contents(spool: Spool, name: str) -> list[bytes | None]:
    """What the spool holds under a name. It looks in the order in which an artifact moves."""
    found: list[bytes | None] = []

    def look(folder: Path) -> None:
        try:
            found.append(read_regular(folder / name, limits.MAX_DOCUMENT_BYTES))
        except FileNotFoundError:
            return
        except (NotRegular, PermissionError):
            found.append(None)

    look(spool.pending)
    # Twice, because the claim may be renamed between being listed and being read.
    for _ in range(2):
        for ticket in [ticket for ticket, held in claimed(spool) if held == name]:
            look(spool.claims / str(ticket))
    for folder in (spool.processed, spool.failed, spool.pending):
        look(folder)
    return found
