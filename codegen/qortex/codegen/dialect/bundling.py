"""Gathers a rewritten schema and all that it refers to into one self-contained schema."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePosixPath
from typing import Any

from qortex.codegen.dialect.keywords import NOTES
from qortex.codegen.dialect.library import DEFINITIONS, HOLDS_LIST, HOLDS_MAP, HOLDS_ONE, Location
from qortex.codegen.dialect.rewriting import ORIGIN, Rewriter
from qortex.codegen.sources import (
    DRAFT_7,
    ContractError,
    Schema,
    bundle_name,
    children,
    escaped,
    version_of,
)

_DEEPEST = 100
_SAME_VALUE = re.compile("(allOf|anyOf|oneOf|not|if|then|else|dependencies)(/|$)")
_VERSION_NOTE = re.compile("of version ([1-9][0-9]?)")


class Bundle:
    """The contract `file`, which is written at `root`. Raises `ContractError`."""

    def __init__(self, rewriter: Rewriter, root: Location, file: str) -> None:
        self.origins: dict[str, str] = {}
        """By pointer, each place that is not written where its parent's origin would put it."""
        self._root, self._version = root, version_of(file)
        used, top = _used(rewriter, root), rewriter.schema(root)
        if root in used or root.path:
            used[root] = top
            top = {key: top[key] for key in top if key in NOTES} | {"$ref": root, ORIGIN: root}
        self._names = self._named(used)
        _refuse_endless(used)
        self.schema: Schema = {"$schema": DRAFT_7} | self._exported(top, "", "")
        examples = self.schema.pop("examples", None)
        for name, target in sorted((name, target) for target, name in self._names.items()):
            definition = self._exported(used[target], f"/definitions/{name}", "")
            if (version := _version_of(target)) != self._version and self._version > 1:
                # Without the note, reading this bundle again would give the name a suffix.
                definition.setdefault("$comment", f"of version {version}")
            self.schema.setdefault("definitions", {})[name] = definition
        if examples is not None:
            self.schema["examples"] = examples

    def _named(self, used: dict[Location, Schema]) -> dict[Location, str]:
        """Where names clash, the shallowest definition of the contract's own file keeps its own."""
        names: dict[str, Location] = {}
        ranked = sorted(used, key=lambda at: (at.file != self._root.file, len(at.path), str(at)))
        wishes = [(target, _names_for(target)) for target in ranked]
        while wishes:
            wishes = [
                (target, choices)
                for target, choices in wishes
                if names.setdefault(next(choices), target) is not target
            ]
        return {target: name for name, target in names.items()}

    def _exported(self, node: Schema, pointer: str, implied: str) -> Schema:
        """A copy of `node` to stand at `pointer`. Its origin is noted unless it is `implied`."""
        origin = _origin(node[ORIGIN]) if ORIGIN in node else implied
        if origin != implied:
            self.origins[pointer] = origin
        if pointer.count("/") > _DEEPEST:
            fault = f"is nested deeper than {_DEEPEST} levels; move inner schemas to definitions"
            raise ContractError(f"{self._root}: {fault}")

        def inner(child: Any, *steps: str | int) -> Any:
            if not isinstance(child, dict):
                return child
            step = "".join(f"/{escaped(each)}" for each in steps)
            return self._exported(child, pointer + step, origin + step)

        copy: Schema = {}
        for key, value in node.items():
            if key == "$ref":
                copy[key] = f"#/definitions/{self._names[value]}"
            elif key in HOLDS_MAP:
                copy[key] = {name: inner(each, key, name) for name, each in value.items()}
            elif key in (*HOLDS_LIST, "items") and isinstance(value, list):
                copy[key] = [inner(each, key, index) for index, each in enumerate(value)]
            elif key.startswith("additional") and _is_boolean(value):
                copy[key] = value[ORIGIN].value
            elif key != ORIGIN:
                copy[key] = inner(value, key) if key in HOLDS_ONE else value
        return copy


def _is_boolean(node: Schema) -> bool:
    return ORIGIN in node and isinstance(node[ORIGIN].value, bool)


def _origin(at: Location) -> str:
    """A schema whose dynamic references lead elsewhere when another file uses it says so."""
    users = sorted({str(anchor) for _, anchor in at.scope if anchor.base != at.base})
    return f"{at} (for {', '.join(users)})" if users else str(at)


def _targets(node: Schema, steps: re.Pattern[str] | None = None) -> Iterator[Location]:
    """What the references in `node` name, following only the given `steps` if there are any."""
    waiting = [node]
    for each in waiting:
        if "$ref" in each:
            yield each["$ref"]
        waiting += (child for step, child in children(each) if not steps or steps.match(step))


def _used(rewriter: Rewriter, root: Location) -> dict[Location, Schema]:
    used: dict[Location, Schema] = {}
    waiting = list(_targets(rewriter.schema(root)))
    for target in waiting:
        if target not in used:
            used[target] = rewriter.schema(target)
            waiting += _targets(used[target])
    return used


def _refuse_endless(used: dict[Location, Schema]) -> None:
    graph = {target: list(_targets(node, _SAME_VALUE)) for target, node in used.items()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        raise ContractError(
            f'{error.args[1][0]}: a "$ref" leads back here for the same value, so a check would '
            "never end; refer back only from a field or an item"
        ) from None


def _version_of(target: Location) -> int:
    noted = _VERSION_NOTE.fullmatch(str(target.value.get("$comment")))
    return int(noted[1]) if noted else version_of(bundle_name(target.file))


def _names_for(target: Location) -> Iterator[str]:
    """Its own name, then that name after ever more of its place, and at last with a number."""
    family = bundle_name(PurePosixPath(target.file).name).partition(".")[0]
    unnamed = (*DEFINITIONS, "properties")
    steps = [family, *(str(step) for step in target.path[:-1] if step not in unnamed)]
    steps += map(str, target.path[-1:])
    suffix = f"V{version}" if (version := _version_of(target)) > 1 else ""
    for start in reversed(range(len(steps))):
        name = re.sub("[^A-Za-z0-9_]+", "_", "_".join(steps[start:])).removesuffix(suffix)
        if re.search("[A-Za-z]", name):
            yield name + suffix
    yield from (f"{name}_{number}{suffix}" for number in range(2, 2**31))
