"""The user's schemas as they are written, and where each reference in them leads."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote, unquote, urljoin

from qortex.codegen.sources import ContractError, escaped

LATEST = 2020
DEFINITIONS = ("definitions", "$defs")
HOLDS_MAP = ("properties", "patternProperties", "dependencies", "dependentSchemas", *DEFINITIONS)
HOLDS_LIST = ("allOf", "anyOf", "oneOf", "prefixItems")
HOLDS_ONE = (
    *("items", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("not", "if", "then", "else"),
)

_DRAFT = re.compile(r"https?://json-schema\.org/draft(?:-0([0-9])|/(2019|2020)-[0-9]+)/")
_OFFICIAL = re.compile(r"https?://json-schema\.org/")
# Deep enough that no reference climbs out of it.
_HOME = "file:///" + "_/" * 32


class MissingFile(ContractError):
    """There is no file of this name to read."""


@dataclass(frozen=True)
class Location:
    """A place in a user's file, and the value that stands there."""

    file: str
    path: tuple[str | int, ...]
    value: Any = field(compare=False)
    base: str = field(compare=False)
    """The URI from which references start."""
    draft: int | None = field(compare=False)
    """4, 6, 7, 2019 or 2020. Where none is named, the keywords of every draft count."""
    scope: tuple[tuple[str, "Location"], ...] = ()
    """The dynamic anchors that were met on the way here. The first of each name counts."""

    def __str__(self) -> str:
        return f"{self.file}#" + "".join(f"/{escaped(step)}" for step in self.path)

    @property
    def is_component(self) -> bool:
        """Whether it is one of the named schemas of an API description."""
        return self.path[:-1] == ("components", "schemas")

    @property
    def hides_siblings(self) -> bool:
        """Whether this is a `$ref` of a draft that ignores the keywords beside it."""
        return "$ref" in self.value and (self.draft or LATEST) <= 7


class Library:
    """The given `documents`, and any other file that a reference names and `read` can give."""

    def __init__(self, documents: Mapping[str, Any], read: Callable[[str], Any]) -> None:
        self._documents, self._read = documents, read
        self.files_referred_to: set[str] = set()
        self._roots: dict[str, Location] = {}
        self._named: dict[str, dict[str, Location]] = {}
        """By URI and then by file, each schema that has an id or an anchor."""
        self._dynamic: dict[tuple[str, str], dict[str, Location]] = {}
        for file, document in documents.items():
            self._add(file, document)

    def root(self, file: str) -> Location:
        return self._entered(self._roots[file], ())

    def at(self, parent: Location, *steps: str | int) -> Location:
        child = self._descend(parent, *steps)
        return child if child.base == parent.base else self._entered(child, parent.scope)

    def resolve(self, source: Location, keyword: str) -> Location:
        """The schema that the reference under `keyword` names. Raises `ContractError`."""
        reference = source.value[keyword]
        address, _, fragment = reference.partition("#")
        fragment = unquote(fragment)
        for home in self._homes(source, address):
            if (found := self._within(home, fragment)) is not None:
                break
        else:
            remedy = "mend it, or add the file"
            if re.match("https?:", address):
                remedy = 'save that schema beside this one, with its address as its "$id"'
            raise ContractError(f"{source}: {reference} leads to nothing local; {remedy}")
        anchor = fragment if keyword == "$dynamicRef" else ""
        if keyword != "$ref" and anchor in self._dynamic.get((found.file, found.base), ()):
            found = dict(source.scope).get(anchor, found)
        if found.file != source.file:
            self.files_referred_to.add(found.file)
        return self._entered(found, source.scope)

    def vendor_schema(self, source: Location) -> Any:
        """The vendor's own `$schema`, if it is one of the given files."""
        named = self._named.get(str(source.value.get("$schema")).removesuffix("#"), {})
        return next((each.value for each in named.values()), None)

    def _homes(self, source: Location, address: str) -> Iterator[Location]:
        """The documents that `address` may mean, the likeliest first."""
        # No host has a file of its own, so file://b.json can only mean a neighbour.
        address = re.sub("^file:(//)?(?!/|localhost/)", "", address)
        uri, root = _joined(source.base, address), self._roots[source.file]
        named = self._named.get(uri, {})
        if source.file in named:
            yield named[source.file]
        # Many schemas give their parts ids by habit, and still mean their file by "#".
        if not address:
            yield root
            return
        # An id is where a file will be published, so its neighbours there are those on disk.
        published = root.base.rpartition("/")[0] + "/"
        nearby = address if ":" not in address else uri.removeprefix(published)
        path = _beside(source.file, nearby)
        if len(named) > 1 and path in named:
            yield named[path]
        yield from named.values()
        if _OFFICIAL.match(uri):
            yield from self._official(uri)
        elif ":" not in nearby and not nearby.startswith("/"):
            yield from self._file(path)
        else:
            name = uri.rpartition("/")[2]
            for path in (_beside(source.file, each) for each in (name, f"{name}.json")):
                yield from (copy for copy in self._file(path) if copy.base == uri)

    def _file(self, path: str) -> list[Location]:
        try:
            return [self._roots.get(path) or self._add(path, self._read(path))]
        except MissingFile:
            return []

    def _official(self, uri: str) -> Iterator[Location]:
        from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]

        for each in (uri, uri.replace("https:", "http:")):
            if each in REGISTRY:
                yield self._roots.get(each) or self._add(each, REGISTRY.contents(each))

    def _within(self, home: Location, fragment: str) -> Location | None:
        if fragment and not fragment.startswith("/"):
            return self._named.get(f"{home.base}#{fragment}", {}).get(home.file)
        for part in fragment.split("/")[1:]:
            step = part.replace("~1", "/").replace("~0", "~")
            try:
                home = self._descend(home, int(step) if isinstance(home.value, list) else step)
            except (LookupError, TypeError, ValueError):
                return None
        return home

    def _entered(self, target: Location, scope: tuple[tuple[str, Location], ...]) -> Location:
        anchors = self._dynamic.get((target.file, target.base), {}) | dict(scope)
        return replace(target, scope=tuple(sorted(anchors.items())))

    def _descend(self, parent: Location, *steps: str | int) -> Location:
        value = parent.value
        for step in steps:
            value = value[step]
        path = (*parent.path, *steps)
        child = Location(parent.file, path, value, parent.base, parent.draft, parent.scope)
        if not (address := _id_of(child).partition("#")[0]):
            return child
        draft = _draft_of(value) or parent.draft
        return replace(child, base=_joined(parent.base, address), draft=draft)

    def _add(self, file: str, document: Any) -> Location:
        uri = urljoin(_HOME, quote(file))
        draft = description_draft(document) or _draft_of(document)
        root = self._descend(Location(file, (), document, uri, draft))
        self._roots[file] = self._named.setdefault(root.base, {})[file] = root
        waiting = [root]
        match description_draft(document) and document:
            case {"components": {"schemas": dict(names)}}:
                waiting += (self._descend(root, "components", "schemas", name) for name in names)
        while waiting:
            here = waiting.pop()
            if isinstance(here.value, dict):
                self._index(here)
                waiting += (self._descend(here, *steps) for steps in subschema_steps(here.value))
        return root

    def _index(self, here: Location) -> None:
        address, _, fragment = _id_of(here).partition("#")
        dynamic = "" if here.value.get("$recursiveAnchor") else here.value.get("$dynamicAnchor")
        anchors = (fragment, here.value.get("$anchor"), dynamic)
        for uri in [here.base] * bool(address) + [
            f"{here.base}#{each}" for each in anchors if each
        ]:
            self._named.setdefault(uri, {}).setdefault(here.file, here)
        if isinstance(dynamic, str):
            self._dynamic.setdefault((here.file, here.base), {})[dynamic] = here


def subschema_steps(node: dict[str, Any]) -> Iterator[tuple[str | int, ...]]:
    """The steps to each schema directly inside `node`, in any draft."""
    for keyword, value in node.items():
        if keyword in HOLDS_MAP and isinstance(value, dict):
            yield from ((keyword, name) for name in value)
        elif keyword in (*HOLDS_LIST, "items") and isinstance(value, list):
            yield from ((keyword, index) for index in range(len(value)))
        elif keyword in HOLDS_ONE:
            yield (keyword,)


def description_draft(document: Any) -> int | None:
    """The draft that is nearest to its schemas, if it is an API description that we read."""
    match document:
        case {"openapi": str() | float() as version} if re.match(r"3\.[0-9]", str(version)):
            return 7 if str(version).startswith("3.0") else LATEST
        case {"asyncapi": str() | float() as version} if re.match(r"[23]\.[0-9]", str(version)):
            return 7
    return None


def _draft_of(node: Any) -> int | None:
    named = _DRAFT.match(str(node.get("$schema"))) if isinstance(node, dict) else None
    return named and max(int(named[1] or named[2]), 4)


def _id_of(here: Location) -> str:
    if not isinstance(here.value, dict) or (here.path and here.hides_siblings):
        return ""
    found = here.value.get("$id", here.value.get("id") if here.draft in (4, None) else None)
    return found if isinstance(found, str) else ""


def _beside(file: str, address: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), unquote(address)))


def _joined(base: str, address: str) -> str:
    try:
        return urljoin(base, address)
    except ValueError:
        return address
