"""A document: from bytes to a valid one, or to every problem with its line and column."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

from qortex._codec.json_reader import decode, read_json
from qortex._codec.json_syntax import with_positions
from qortex._codec.plain import to_plain
from qortex._codec.schema import Bundle, Node
from qortex._codec.twins import DECLINED
from qortex.interop._contracts import Contract
from qortex.interop._detection import contract_by_content, contract_by_name
from qortex.interop._errors import InvalidDocument, Problem, refusal
from qortex.interop._formats.yaml_quick import read_quickly

T_co = TypeVar("T_co", covariant=True)

_LAST_MARKER = re.compile(r"\n---(?=\s)(?>(?:\s*+#.*+)*)\s*+\Z")


class Document(Generic[T_co]):
    """A document that conforms to its contract."""

    def __init__(
        self, name: str, contract: Contract, data: Any, warnings: Sequence[Problem] = ()
    ) -> None:
        self.name = name
        """The name of its file, without the folder."""
        self.contract = contract
        self.data = data
        """The plain JSON value."""
        self.warnings = warnings
        """What proofreading found that may be a typing mistake, but need not be."""

    @cached_property
    def document(self) -> T_co:
        """The value as its generated type."""
        typed: T_co = self.contract.typed(self.data)
        return typed

    def __repr__(self) -> str:
        return f"<{self.contract.name} {self.name!r}>"


def read_document(
    raw: bytes, source: str, candidates: Sequence[Contract], *, proofread: bool = False
) -> Document[Any]:
    """The document in the bytes of the file `source`: JSON if it is so named, and else YAML."""
    name = source.rpartition(os.sep)[2]
    if len(candidates) > 1 and (named := contract_by_name(source)):
        alike = [each for each in candidates if (each.name, each.role) == (named.name, named.role)]
        candidates = alike[:1] or candidates
    is_json = name.lower().endswith((".json", ".jsonl"))
    try:
        if is_json and len(candidates) == 1 and not proofread:
            return _json_document(name, candidates[0], raw)
        text = decode(raw)
        if not is_json and not text.endswith("\n"):
            text += "\n"  # A block scalar at the end reads the same with and without it.
        if proofread:
            return Document(name, *_proofread(text, is_json, candidates))
        contract, data, _ = _read(text, is_json, candidates)
        _validate(contract, data, text, [])
    except InvalidDocument as error:
        raise InvalidDocument(error.problems, source) from None
    return Document(name, contract, data)


def _json_document(name: str, contract: Contract, raw: bytes) -> Document[Any]:
    document: Document[Any] = Document(name, contract, read_json(raw))
    typed = contract.quick.convert(document.data) if contract.uses_types() else DECLINED
    if typed is DECLINED:
        contract.validate(document.data, raw)
    else:
        document.document = typed
    return document


def parse_json(raw: bytes, source: str) -> Any:
    """Any JSON value, read by the protocol's rules but against no contract."""
    try:
        return read_json(raw)
    except InvalidDocument as error:
        raise InvalidDocument(error.problems, source) from None


def parse_yaml(raw: bytes, source: str) -> Any:
    """Any YAML value, read by the protocol's rules but against no contract."""
    try:
        text = decode(raw).removesuffix("\n") + "\n"
        return read_quickly(text) or _decide_scalars(Bundle({}).root, _read_any_yaml(text))
    except InvalidDocument as error:
        raise InvalidDocument(error.problems, source) from None


def json_value(value: Any) -> Any:
    """A copy of a Python value as the plain JSON data that it stands for."""
    data, problems = to_plain(value, convert=True)
    if problems:
        raise InvalidDocument(problems)
    return data


def _read_any_yaml(text: str) -> Any:
    # PyYAML takes longer to import than most files take to read.
    from qortex.interop._formats import yaml_reader

    return yaml_reader.read_yaml(text)


def _read(text: str, is_json: bool, candidates: Sequence[Contract]) -> tuple[Contract, Any, bool]:
    """The contract that the text is meant for, its value, and whether it is JSON or plain YAML."""
    data = read_json(text.encode()) if is_json else read_quickly(text)
    is_plain = is_json or data is not None
    if not is_plain:
        data = _read_any_yaml(text)

    def value_for(contract: Contract) -> Any:
        return data if is_plain else _decide_scalars(contract.root, data)

    contract = candidates[0]
    if len(candidates) > 1:
        contract = contract_by_content(data, candidates, lambda it: it.accepts(value_for(it)))
    if is_plain or data is not None or contract.accepts(None):
        return contract, value_for(contract), is_plain
    if not contract.accepts({}):
        raise refusal("type", "the file is empty")
    return contract, {}, False


def _proofread(
    text: str, is_json: bool, candidates: Sequence[Contract]
) -> tuple[Contract, Any, list[Problem]]:
    from qortex.interop import _proofreading as proofreading
    from qortex.interop._formats.yaml_lint import needs_lint

    body = text if is_json else _LAST_MARKER.sub("\n", text)
    contract, data, is_plain = _read(body, is_json, candidates)
    by_hand = proofreading.is_written_by_hand(contract)
    if by_hand:
        proofreading.drop_empty_fields(contract.root, data)
    elif body != text:
        _read(text, is_json, [contract])  # Raises, as a consumer would.
    is_suspect = (by_hand or not is_json) and (not is_plain or needs_lint(body))
    errors, warnings = proofreading.find_mistakes(contract, data, body if is_suspect else None)
    _validate(contract, data, text, errors)
    return contract, data, warnings and _with_positions(warnings, text)


def _validate(contract: Contract, data: Any, text: str, mistakes: list[Problem]) -> None:
    if mistakes or not contract.accepts(data):
        raise InvalidDocument(_with_positions(contract.explain(data, mistakes), text))


def _decide_scalars(node: Node, value: Any) -> Any:
    """A copy without shared values, where the contract has decided each `TextOrNumber`."""
    if value is None or isinstance(value, str | int | float):
        return value
    node = node.variant(value)
    if type(value) is dict:
        return {key: _decide_scalars(node.member(key), item) for key, item in value.items()}
    if type(value) is list:
        return [_decide_scalars(node.member(index), item) for index, item in enumerate(value)]
    return value.text if node.names_type("string") else value.number


def _with_positions(problems: list[Problem], text: str) -> list[Problem]:
    from qortex.interop._formats.yaml_reader import find_positions

    return with_positions(problems, text, find_positions)
