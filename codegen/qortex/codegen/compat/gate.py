"""Compares two versions of the contracts, and says where each change is and whether it passes."""

import os
import re
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from qortex.codegen.compat.changes import Change, Effect, contract_label
from qortex.codegen.compat.code import CODE_KINDS, code_changes
from qortex.codegen.compat.documents import document_changes
from qortex.codegen.compat.versions import Version
from qortex.codegen.settings import SETTINGS_FILE
from qortex.codegen.types import Model


def compare(old: Version, new: Version, languages: Collection[str]) -> list[Change]:
    """Every change that affects a verdict, or code in `languages`. Raises `ContractError`."""
    contracts = _successors(old, new)
    changes = [*_of_files(old, new, contracts)]
    changes += document_changes(old.sources, new.sources, contracts)
    for was, now in contracts.items():
        if was != now and languages:
            detail = f"code that asks for {contract_label(was)} must now use this name"
            changes.append(_about(new, now, "breaking", "contract-renamed", detail))
    if languages:
        models = Model(old.sources), Model(new.sources)
        changes = _joined(changes, code_changes(*models, contracts, languages))
    changes.sort(key=lambda change: change.contract)
    changes = [*_accepted(changes, new, bool(languages)), *_warnings(old, new)]
    return [_placed(each, old if each.kind == "contract-removed" else new) for each in changes]


def _successors(old: Version, new: Version) -> dict[str, str]:
    """By each old contract that is still there, its new name. A new neighbour can change that."""
    before, after = old.sources, new.sources
    by_origin = {after.origin(file, ""): file for file in after.files}
    found = {file: by_origin.get(before.origin(file, ""), file) for file in before.files}
    return {was: now for was, now in found.items() if now in after.files}


def _of_files(old: Version, new: Version, contracts: dict[str, str]) -> Iterator[Change]:
    before, after = old.sources, new.sources
    for file, reason in after.refused.items():
        contents = [each.read(each.file_of(file)) for each in (old, new)]
        if file in before.refused and contents[0] == contents[1] is not None:
            detail = f"{reason}; the file has not changed, so it is left out"
            yield _about(new, file, "warning", "not-read", detail)
        else:
            change = _about(new, file, "unknown", "new-not-read", reason)
            # A reason starts with the place of the fault, as a pointer or as a line.
            at = re.match(r"([^#:]+(?:#[^:]*)?):([0-9]+)?", reason)
            yield replace(change, origin=at[1], line=int(at[2] or 0)) if at else change
    for file, reason in before.refused.items():
        if file not in after.refused:
            yield _about(old, file, "unknown", "old-not-read", reason)
    # The definitions of a file that cannot be read are not known to have come or gone.
    unread = {each.file_of(file) for each in (old, new) for file in each.sources.refused}
    refused = before.refused.keys() | after.refused.keys()
    for file in sorted(before.files.keys() - contracts.keys() - refused):
        if old.file_of(file) not in unread:
            yield _about(old, file, "breaking", "contract-removed", "its file is gone")
    for file in sorted(after.files.keys() - contracts.values() - refused):
        if new.file_of(file) not in unread:
            yield _about(new, file, "compatible", "contract-added", "a new file")


def _about(version: Version, file: str, effect: Effect, kind: str, detail: str) -> Change:
    return Change(effect, contract_label(file), "", kind, detail, version.sources.origin(file, ""))


def _joined(of_documents: list[Change], of_code: Iterator[Change]) -> list[Change]:
    """One edit is one finding, so where documents break, code's losses are listed with that."""
    changes = list(of_documents)
    for loss in of_code:
        here = [
            at
            for at, each in enumerate(of_documents)
            if (each.contract, each.place) == (loss.contract, loss.place)
        ]
        if breaking := [at for at in here if changes[at].effect == "breaking"]:
            in_code = (loss.detail, *loss.in_code)
            changes[breaking[0]] = replace(changes[breaking[0]], in_code=in_code, names=loss.names)
        elif same := [at for at in here if changes[at].kind == loss.kind]:
            changes[same[0]] = loss
        else:
            changes.append(loss)
    return changes


def _accepted(changes: list[Change], new: Version, judges_code: bool) -> Iterator[Change]:
    """`changes` as the settings leave them, and then each acceptance that matches none."""
    entries, used = new.sources.settings.compat.accept, set()
    for change in changes:
        matching = {change.acceptance, replace(change, contract="*").acceptance} & set(entries)
        used |= matching
        can_fail = change.effect in ("breaking", "widening", "unknown")
        yield replace(change, effect="accepted") if matching and can_fail else change
    lines = (new.read(SETTINGS_FILE) or b"").splitlines()
    for entry in entries:
        if entry not in used and (judges_code or not entry.endswith(CODE_KINDS)):
            line = next((n for n, text in enumerate(lines, 1) if entry.encode() in text), None)
            detail = f'"{entry}" matches no change; remove it, or it may let a later break pass'
            yield Change("warning", "", "", "unused-acceptance", detail, SETTINGS_FILE, line=line)


def _warnings(old: Version, new: Version) -> Iterator[Change]:
    """Where codegen starts or stops ignoring something, an edit may not do what was meant."""
    before, after = old.sources.warnings, new.sources.warnings
    for text in dict.fromkeys([*after, *before]):
        if (text in before) != (text in after):
            detail = text if text in after else f"in the old version, {text}"
            yield Change("warning", "", "", "codegen", detail, text.partition(": ")[0])


def _placed(change: Change, version: Version) -> Change:
    file = change.origin.partition("#")[0]
    if not file or version.read(file) is None:
        return change
    line = change.line or version.line_of(change.origin)
    return replace(change, file=os.path.normpath(version.folder / file), line=line)
