"""Checks whatever a person points at: a document, a signal log or a stream."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, BinaryIO

from msgspec import Struct
from msgspec.structs import replace

from qortex._codec.limits import MAX_DOCUMENT_BYTES, MAX_PROBLEMS, MORE
from qortex._system.files import StrPath, read_up_to
from qortex.interop._contracts import Contract, all_contracts, built_in
from qortex.interop._detection import contract_by_content, contract_by_name
from qortex.interop._documents import parse_json
from qortex.interop._errors import InvalidDocument, Problem
from qortex.interop._limits import LINE_TOO_LARGE, MAX_LINE_BYTES
from qortex.interop._parsing import get_contract, parse_document

_LOG_EXTENSION = ".jsonl"
_KEY = re.compile(rb"""(?<!\w)(\w++)["']? *+:""")
_FEWEST_TELLING_KEYS = 3


class Verdict(Struct):
    """What a check found. `contract` is None for a refused file, and for a log with no lines."""

    source: str
    contract: str | None
    problems: list[Problem]
    warnings: Sequence[Problem] = ()


def _is_unrelated(path: str) -> bool:
    """Whether neither its name nor its keys make a file a try at one of our documents.

    The keys are found without parsing, so that a seed with a syntax error is still recognised.
    """
    if (named := contract_by_name(path)) and named.role != "file":
        return False
    try:
        with open(path, "rb") as file:
            raw = read_up_to(file, MAX_DOCUMENT_BYTES).replace(
                b"\0", b""
            )  # A seed in UTF-16 is a try too.
    except OSError:
        return False
    keys = {key.decode().lower() for key in set(_KEY.findall(raw))}
    return not any(_has_the_keys_of(contract, keys) for contract in all_contracts().values())


def _has_the_keys_of(contract: Contract, keys: set[str]) -> bool:
    """Whether there are as many as it requires. A key that its items require counts as well."""
    required = contract.root.required
    items = (contract.root.member(name).member(0) for name in required)
    telling = {name.lower() for name in chain(required, *(item.required for item in items))}
    return len(keys & telling) >= max(len(required), _FEWEST_TELLING_KEYS)


def check_file(
    file: StrPath | BinaryIO, contract: str | None = None, *, skip_unrelated: bool = False
) -> Verdict | None:
    """Validate and proofread a document or a log of JSON lines, at a path or in a stream.

    Without `contract`, the file's name or content chooses one. With `skip_unrelated`, the result
    is None for a path that neither its name nor its keys mark as a document of some contract.
    """
    if not isinstance(file, str | os.PathLike):
        return _check_stream(file, "<stdin>", contract)
    path = os.fspath(file)
    if skip_unrelated and _is_unrelated(path):
        return None
    try:
        with open(path, "rb") as opened:
            if _is_log(path):
                return _check_lines(opened, path, contract)
            return _check_document(read_up_to(opened, MAX_DOCUMENT_BYTES), path, contract)
    except OSError as error:
        return Verdict(path, None, [Problem("unreadable", error.strerror or str(error))])


def _check_stream(stream: BinaryIO, source: str, contract: str | None = None) -> Verdict:
    """Check one document, or JSON lines if the first line is a whole object."""
    raw = read_up_to(stream, MAX_DOCUMENT_BYTES)
    first = raw.partition(b"\n")[0]
    try:
        is_lines = len(raw) <= MAX_DOCUMENT_BYTES and type(_read_line(first)) is dict
    except InvalidDocument:
        is_lines = False
    if is_lines:
        return _check_lines(io.BytesIO(raw), source, contract)
    return _check_document(raw, source, contract)


def _is_log(name: str) -> bool:
    return name.lower().endswith(_LOG_EXTENSION)


def _check_document(raw: bytes, source: str, contract: str | None) -> Verdict:
    try:
        document = parse_document(raw, source, *filter(None, [contract]), proofread=True)
    except InvalidDocument as error:
        return Verdict(source, None, error.problems)
    return Verdict(source, document.contract.name, [], document.warnings)


def _check_lines(file: BinaryIO, source: str, name: str | None) -> Verdict:
    fixed = contract_by_name(source)
    # With `--type event`, our own log is ours even if a team has a contract of that name.
    if name and not (fixed and fixed.name == name):
        fixed = get_contract(name)
    kept: dict[str, None] = {}
    problems: list[Problem] = []
    warnings: list[Problem] = []
    for number, line in enumerate(_lines(file), 1):
        if len(problems) > MAX_PROBLEMS:
            return Verdict(source, None, [*problems[:MAX_PROBLEMS], MORE])
        if line.strip():
            try:
                contract, doubts = _check_line(line, fixed)
            except InvalidDocument as error:
                problems += [replace(problem, line=number) for problem in error.problems]
                continue
            kept[contract.name] = None
            if len(warnings) < MAX_PROBLEMS:
                warnings += [replace(warning, line=number) for warning in doubts]
    if problems:
        return Verdict(source, None, problems)
    return Verdict(source, ", ".join(kept) or None, [], warnings)


def _lines(file: BinaryIO) -> Iterator[bytes]:
    while line := file.readline(MAX_LINE_BYTES + 1):
        yield line.removesuffix(b"\n")
        while line and not line.endswith(b"\n"):
            line = file.readline(MAX_LINE_BYTES)


def _read_line(line: bytes) -> Any:
    if len(line) > MAX_LINE_BYTES:
        raise InvalidDocument([LINE_TOO_LARGE])
    return parse_json(line, "")


def _check_line(line: bytes, contract: Contract | None) -> tuple[Contract, Sequence[Problem]]:
    """The contract that the line conforms to, and its warnings."""
    from qortex.interop._signal_log import from_buildlog

    data = _read_line(line)
    # A team's document may have the keys of one of buildlog's lines, and must stay as it is.
    event, renamed = built_in("event"), from_buildlog(data) if type(data) is dict else data
    if contract is event or (contract is None and renamed is not data and event.accepts(renamed)):
        data = renamed
    contract = contract or contract_by_content(
        data, all_contracts().values(), lambda it: it.accepts(data)
    )
    if contract.role != "signal":
        return contract, parse_document(line, ".json", contract, proofread=True).warnings
    if not contract.accepts(data):
        raise InvalidDocument(contract.explain(data, []))
    return contract, ()
