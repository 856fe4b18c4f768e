"""Checks a file that a person typed for mistakes which its contract alone would let through."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

from qortex._codec.limits import MAX_PROBLEMS
from qortex._codec.schema import Node
from qortex._system.text import closest
from qortex.interop._contracts import Contract
from qortex.interop._errors import Location, Problem
from qortex.interop._formats.syntax import odd_space
from qortex.interop._formats.yaml_lint import Slip, lint

_CODE = "typing"
_INVISIBLE = ("Zs", "Zl", "Zp", "Cc", "Cf")


def is_written_by_hand(contract: Contract) -> bool:
    """Rule files and config files are. Seeds and emissions mostly come from programs."""
    return contract.role == "file"


def drop_empty_fields(node: Node, value: Any) -> None:
    """Take each optional field that has no value out of `value`, as if it had been left out."""
    node = node.variant(value)
    for step, item in list(_members(value)):
        if item is None and _may_be_left_empty(node, step):
            del value[step]
        elif type(item) is dict or type(item) is list:
            drop_empty_fields(node.member(step), item)


def _members(value: Any) -> Iterable[tuple[Any, Any]]:
    return value.items() if type(value) is dict else enumerate(value) if type(value) is list else ()


def _may_be_left_empty(node: Node, step: str | int) -> bool:
    # In a config file, which is closed, `pending: ~` must not pass for the default folder.
    return (
        step in node.fields
        and step not in node.required
        and False not in node.all("additionalProperties")
        and step not in node.forbidden
        and not node.member(step).accepts(None)
    )


def find_mistakes(
    contract: Contract, data: Any, text: str | None
) -> tuple[list[Problem], list[Problem]]:
    """The errors and the warnings, one for each place. `text` is searched too if it is given."""
    by_hand = is_written_by_hand(contract)
    findings = chain(
        lint(text, by_hand=by_hand) if text else (),
        _lint_content(contract, contract.root, data, (), None),
    )
    errors: dict[Location, Problem] = {}
    warnings: dict[Location, Problem] = {}
    for doubt, message, location in findings:
        if doubt == "certain" or (doubt == "likely" and by_hand):
            errors.setdefault(location, Problem(_CODE, message, location))
        elif len(warnings) < MAX_PROBLEMS:
            warnings.setdefault(location, Problem(_CODE, message, location, is_warning=True))
        if len(errors) > MAX_PROBLEMS:
            break
    return [*errors.values()], [*warnings.values()]


def _lint_content(
    contract: Contract, node: Node, value: Any, location: Location, outer: Node | None
) -> Iterator[Slip]:
    """Misspelt and misplaced keys, blank text, and paths that would lead to another folder."""
    node = node.variant(value)
    fields = node.fields
    for step, item in _members(value):
        if fields and type(step) is str and step not in fields:
            if finding := _lint_key(contract, node, outer, value, step):
                yield Slip(*finding, (*location, step))
        elif type(item) is dict or type(item) is list:
            if child := node.member(step):
                around = node if fields else outer
                yield from _lint_content(contract, child, item, (*location, step), around)
        elif type(item) is not str or not item:
            continue
        elif not item[0].isalnum() and _is_blank(item):
            if any(node.member(step).all("minLength")):
                # An emission holds whatever an agent said, and nobody can go back and mend it.
                doubt = "possible" if contract.role == "emission" else "certain"
                yield Slip(doubt, "has no text, only white space", (*location, step))
        elif (
            contract.is_built_in
            and contract.family == "consumers_config"
            and (fault := _path_fault(item))
        ):
            yield Slip("certain", fault, (*location, step))


def _lint_key(
    contract: Contract, node: Node, outer: Node | None, mapping: dict[str, Any], key: str
) -> tuple[str, str] | None:
    if not key.isascii() and (space := re.match(r"-?([^\S ]|\u200b)", key)):
        return "certain", odd_space(space[1])
    if not node.names_all_fields or any(it is not True for it in node.all("additionalProperties")):
        return None  # The contract itself judges the key.
    if meant := _meant(key, tuple(node.fields)):
        is_reported = meant in node.required and meant not in mapping
        if not is_reported and (meant not in mapping or _folded(key) == _folded(meant)):
            return "likely", f"unknown key; did you mean {meant}?"
    elif is_written_by_hand(contract):
        if outer and key in outer.fields:
            return "likely", "this key belongs to the mapping around this one; indent it less"
        if owner := _list_above(node, mapping, key):
            return "likely", f"this key belongs to an item of {owner}; indent it more"
    return None


def _list_above(node: Node, mapping: dict[str, Any], key: str) -> str | None:
    """The list that stands before `key` and whose items have such a field, if there is one."""
    for name in node.fields.keys() & mapping.keys():
        if key in node.member(name).member(0).fields:
            order = [*mapping]
            if order.index(name) < order.index(key):
                return str(name)
    return None


@lru_cache(maxsize=1024)
def _meant(key: str, fields: tuple[str, ...]) -> str | None:
    folded = _folded(key)
    alike = {_folded(name): name for name in fields if abs(len(_folded(name)) - len(folded)) <= 2}
    return alike.get(closest(folded, alike) or "")


def _folded(key: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", key[:100]).casefold()))


def _is_blank(text: str) -> bool:
    return all(unicodedata.category(character) in _INVISIBLE for character in text)


def _path_fault(path: str) -> str | None:
    if variable := re.search(r"\$[A-Za-z_{(][\w})]*|%\w+%", path):
        return f"{variable[0]:.40} is not expanded; write the path out, with ~ for the home folder"
    if path != path.strip():
        return "the path starts or ends with white space; remove it"
    if "\0" in path:
        return "a path cannot hold the character U+0000"
    if re.match(r"[A-Za-z]:[\\/]|\\\\|[~.]\\", path):
        return "this is a Windows path; write one that starts with / or ~/"
    if path[0] in "“”‘’«„`":
        return f"{path[0]} does not quote a path; use straight quotes or none"
    if os.path.expanduser(path).startswith("~"):
        return "there is no such user; for a folder in your home, write ~/ before its name"
    return None
