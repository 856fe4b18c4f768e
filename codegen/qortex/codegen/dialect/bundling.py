"""Gathers a rewritten schema and all that it refers to into one self-contained schema."""

import re
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePosixPath
from typing import Any

from qortex.codegen.dialect.keywords import NOTES
from qortex.codegen.dialect.library import DEFINITIONS, HOLDS_LIST, HOLDS_MAP, HOLDS_ONE, Location
from qortex.codegen.dialect.narrowing import narrow
from qortex.codegen.dialect.rewriting import ORIGIN, Rewriter
from qortex.codegen.settings import Settings
from qortex.codegen.sources import (
    DRAFT_7,
    ContractError,
    Schema,
    bundle_name,
    children,
    escaped,
    in_ascii,
    version_of,
)

_DEEPEST = 100
_SAME_VALUE = re.compile("(allOf|anyOf|oneOf|not|if|then|else|dependencies)(/|$)")
_VERSION_NOTE = re.compile("of version ([1-9][0-9]?)")


class Bundle:
    """The contracts `roots`, by their files, which share one table of definitions.

    `names` are for the definitions whose place does not name them. Raises `ContractError`.
    """

    def __init__(
        self,
        rewriter: Rewriter,
        roots: Mapping[str, Location],
        names: Mapping[Location, str],
        settings: Settings,
    ) -> None:
        self.schemas: dict[str, Schema] = {}
        self.origins: dict[str, str] = {}
        """By pointer, each place that is not written where its parent's origin would put it."""
        self._settings = settings
        file, self._root = next(iter(roots.items()))
        used, faults = used_schemas(rewriter, roots.values())
        self.refused = {file: faults[root] for file, root in roots.items() if root in faults}
        is_definition = names or self._root.path
        if not is_definition and not any(self._root in _targets(node) for node in used.values()):
            used.pop(self._root, None)
        self._names = self._named(used, names, version_of(file))
        table = {}
        for name, target in sorted((name, target) for target, name in self._names.items()):
            table[name] = self._finished(used[target], f"/definitions/{name}")
            if (version := _version_of(target)) != version_of(file) > 1 and target not in names:
                # Without the note, reading this bundle again would give the name a suffix.
                table[name].setdefault("$comment", f"of version {version}")
        for file, root in roots.items():
            if file not in self.refused:
                top = rewriter.schema(root)
                if root in used:
                    # A title names a contract, but in an API description its key does.
                    kept = NOTES.keys() - ({"title"} if root in names else set())
                    top = {key: top[key] for key in top if key in kept} | {"$ref": root}
                schema = {"$schema": DRAFT_7} | self._finished(top | {ORIGIN: root}, "")
                examples = {"examples": schema.pop("examples")} if "examples" in schema else {}
                self.schemas[file] = schema | ({"definitions": table} if table else {}) | examples

    def _named(
        self, used: dict[Location, Schema], given: Mapping[Location, str], version: int
    ) -> dict[Location, str]:
        """Where names clash, the shallowest definition of the contract's own file keeps its own."""
        names: dict[str, Location] = {}
        home = self._root.file
        ranked = sorted(
            used, key=lambda at: (at not in given, at.file != home, len(at.path), str(at))
        )
        wishes = [
            (at, _names_for(at, given.get(at), version if at in given else _version_of(at)))
            for at in ranked
        ]
        while wishes:
            wishes = [
                (target, choices)
                for target, choices in wishes
                if names.setdefault(next(choices), target) is not target
            ]
        return {target: name for name, target in names.items()}

    def _finished(self, node: Schema, pointer: str) -> Schema:
        narrow(copy := self._exported(node, pointer, ""), self._settings)
        return copy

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


def used_schemas(
    rewriter: Rewriter, roots: Iterable[Location]
) -> tuple[dict[Location, Schema], dict[Location, str]]:
    """`roots` and all that they refer to, apart from those that lead to a fault, and that fault."""
    used: dict[Location, Schema] = {}
    faults: dict[Location, str] = {}
    users: dict[Location, list[Location]] = {root: [] for root in roots}
    for here in (waiting := list(users)):
        try:
            used[here] = rewriter.schema(here)
        except ContractError as error:
            faults[here] = str(error)
        except RecursionError:
            faults[here] = f"{here}: its references nest too deeply; use definitions"
        for target in _targets(used.get(here, {})):
            waiting += [target] * (target not in users)
            users.setdefault(target, []).append(here)
    faults |= _endless(used)
    for here in (waiting := list(faults)):
        waiting += (new := [user for user in dict.fromkeys(users[here]) if user not in faults])
        faults |= dict.fromkeys(new, faults[here])
    return {here: node for here, node in used.items() if here not in faults}, faults


def _endless(used: dict[Location, Schema]) -> Iterator[tuple[Location, str]]:
    """A schema of each ring of references, with its fault."""
    graph = {target: list(_targets(node, _SAME_VALUE)) for target, node in used.items()}
    while True:
        try:
            return TopologicalSorter(graph).prepare()
        except CycleError as error:
            del graph[here := error.args[1][0]]
            fault = 'a "$ref" leads back here for the same value, so a check would never end'
            yield here, f"{here}: {fault}; refer back only from a field or an item"


def _version_of(target: Location) -> int:
    comment = target.value.get("$comment") if isinstance(target.value, dict) else None
    noted = _VERSION_NOTE.fullmatch(str(comment))
    return int(noted[1]) if noted else version_of(bundle_name(target.file))


def _names_for(target: Location, given: str | None, version: int) -> Iterator[str]:
    """Its own name, then that name after ever more of its place, and at last with a number."""
    family = bundle_name(PurePosixPath(target.file).name).partition(".")[0]
    unnamed = (*DEFINITIONS, "properties")
    steps = [family, *(str(step) for step in target.path[:-1] if step not in unnamed)]
    steps += map(str, target.path[-1:])
    steps = [family, given] if given else steps
    if not steps[-1].isascii() and not re.search("[A-Za-z]", steps[-1]):
        steps[-1] = in_ascii(steps[-1])
    suffix = f"V{version}" if version > 1 else ""
    for start in reversed(range(len(steps))):
        name = re.sub("[^A-Za-z0-9_]+", "_", "_".join(steps[start:])).removesuffix(suffix)
        if re.search("[A-Za-z]", name):
            yield name + suffix
    yield from (f"{name}_{number}{suffix}" for number in range(2, 2**31))
