"""Rewrites a schema of any draft into draft-07, with the same verdicts."""

import difflib
import json
from dataclasses import replace
from functools import cache
from typing import Any

from qortex.codegen.dialect.descriptions import Descriptions
from qortex.codegen.dialect.formats import FORMATS
from qortex.codegen.dialect.keywords import (
    COUNTS,
    FIRST_DRAFT,
    FORMS,
    NOTES,
    REFERENCES,
    WITHOUT_EFFECT,
)
from qortex.codegen.dialect.library import (
    DEFINITIONS,
    HOLDS_LIST,
    HOLDS_MAP,
    HOLDS_ONE,
    LATEST,
    Library,
    Location,
)
from qortex.codegen.dialect.narrowing import INTEGER_FORMATS
from qortex.codegen.dialect.patterns import PatternError, one_pattern, pattern_keywords
from qortex.codegen.dialect.unevaluated import Unevaluated
from qortex.codegen.sources import (
    CONTRACT_FILE,
    FORMAT_NOTE,
    UNIONS,
    ContractError,
    Schema,
    children,
    format_of,
    listed_values,
    types_of,
)

ORIGIN = "$origin"
"""The key under which a rewritten schema keeps its `Location`, until it is bundled."""

_LARGEST_COPY = 200
_OF_DESCRIPTIONS = ("nullable", "discriminator", "example", "externalDocs", "xml")
_DRAFT_NAMES = {6: "draft-06", 7: "draft-07", 2019: "draft 2019-09", 2020: "draft 2020-12"}


class Rewriter:
    """Rewrites each schema of a library once. A `$ref` in its results holds a `Location`."""

    def __init__(self, library: Library) -> None:
        self.library, self.descriptions = library, Descriptions(library)
        self.warnings: dict[str, None] = {}
        self.unknown_keywords: dict[str, None] = {}
        self._done: dict[Location, Schema] = {}
        self._open: set[Location] = set()
        self._recursive: set[Location] = set()

    def schema(self, here: Location) -> Schema:
        """The rewritten schema, which is shared and must not be changed. Raises `ContractError`."""
        if here not in self._done:
            self._open.add(here)
            try:
                self._done[here] = self._rewritten(here) | {ORIGIN: here}
            finally:
                self._open.discard(here)
        return self._done[here]

    def child(self, parent: Location, *steps: str | int) -> Schema:
        return self.schema(self.library.at(parent, *steps))

    def reference(self, target: Location, is_whole_file: bool = False) -> Schema:
        """A `$ref` to a schema that has a name or is large or recursive, and otherwise a copy."""
        if target in self._open:
            self._recursive.add(target)
        elif not isinstance(target.value, dict):
            return self.schema(target)
        elif (is_whole_file and not target.path) or not _has_name(target):
            copy = self.schema(target)
            if target not in self._recursive and (is_whole_file or _size(copy) <= _LARGEST_COPY):
                return copy
        return {"$ref": target}

    def keywords(self, here: Location) -> Schema:
        """The keywords that count in the draft of `here`. Raises `ContractError`."""
        found = {}
        for keyword, value in here.value.items():
            if keyword in NOTES:
                if isinstance(value, NOTES[keyword]):
                    found[keyword] = value
            elif keyword not in FORMS:
                self._note_unknown(here, keyword)
            elif keyword != "$ref" and here.hides_siblings:
                remedy = 'remove it, or put the "$ref" inside "allOf"'
                self._warn(here, f'this draft ignores "{keyword}" beside "$ref"; {remedy}')
            elif self._is_too_new(here, keyword):
                continue
            elif FORMS[keyword][0](value):
                found[keyword] = value
            else:
                wanted, shown = FORMS[keyword][1], json.dumps(value)
                raise ContractError(f'{here}: "{keyword}" must be {wanted}, and not {shown:.60}')
        return found

    def _is_too_new(self, here: Location, keyword: str) -> bool:
        """Ajv checks draft-07's keywords under older drafts too, and real schemas rely on it."""
        if (first := FIRST_DRAFT.get(keyword, 4)) <= (here.draft or LATEST):
            return False
        effect = "so it checks nothing" if first > 7 else "so other tools may not check it"
        remedy = f'name {_DRAFT_NAMES[first]} or a later one in "$schema"'
        self._warn(here, f'this draft has no "{keyword}", {effect}; {remedy}')
        return first > 7

    def _note_unknown(self, here: Location, keyword: str) -> None:
        if keyword in WITHOUT_EFFECT or keyword.startswith("x-"):
            return
        if keyword in _OF_DESCRIPTIONS and here.file in self.descriptions.files:
            return
        fault = f'"{keyword}" is no keyword of JSON Schema, so it checks nothing'
        if keyword == "nullable":
            self._warn(here, f'{fault}; to allow null, add "null" to "type"')
        elif meant := _likely_meant(keyword):
            self._warn(here, f'{fault}; did you mean "{meant}"?')
        else:
            self.unknown_keywords[f'{here}: {fault}; remove it, or start it with "x-"'] = None

    def _warn(self, here: Location, fault: str) -> None:
        self.warnings[f"{here}: {fault}"] = None

    def _rewritten(self, here: Location) -> Schema:
        if isinstance(here.value, bool):
            return {} if here.value else {"not": {}}
        if not isinstance(here.value, dict):
            shown = json.dumps(here.value)
            raise ContractError(f"{here}: a schema is an object, true or false, not {shown:.60}")
        self._check_vocabulary(here)
        written = self.keywords(here)
        node = {key: self._value(here, key, value) for key, value in written.items()}
        for rewrite in (_bounds, _tuples, _dependencies, _needless):
            rewrite(node)
        _contains(node, here)
        try:
            _patterns(node)
            for keyword in ("unevaluatedProperties", "unevaluatedItems"):
                if node.pop(keyword, {}).keys() - {ORIGIN}:
                    Unevaluated(self, here, keyword).add_to(node)
        except PatternError as error:
            raise ContractError(f"{here}: the pattern {error}") from None
        self._check_quotes(here, node)
        _state_type(node)
        for keyword in REFERENCES:
            if node.pop(keyword, None) is not None:
                self._refer(node, here, keyword)
        return self._as_described(node, here) if here.file in self.descriptions.files else node

    def _as_described(self, node: Schema, here: Location) -> Schema:
        """`node`, with what the keywords of OpenAPI and AsyncAPI add to it."""
        if "integer" in types_of(node) and (bounds := INTEGER_FORMATS.get(format_of(node) or "")):
            node["minimum"] = max(node.get("minimum", bounds[0]), bounds[0])
            node["maximum"] = min(node.get("maximum", bounds[1]), bounds[1])
        if "required" in node and here.draft != LATEST:
            # OpenAPI 3.0 requires such a field only in a request, or only in a response.
            fields = node.get("properties", {})
            one_way = [key for key, f in fields.items() if f.get("readOnly") or f.get("writeOnly")]
            node["required"] = [key for key in node["required"] if key not in one_way]
        if tags := self.descriptions.tags.get(here):
            if "$ref" in node:
                _also(node, {"$ref": node.pop("$ref")})
            field = {"type": "string", "enum": list(tags.values), ORIGIN: here}
            _also(node, {"properties": {tags.key: field}, ORIGIN: here})
        return _or_null(node, here) if _is_nullable(here.value) else node

    def _check_quotes(self, here: Location, node: Schema) -> None:
        """YAML reads 1.0 and true as no text, so a list of texts would lose them unseen."""
        if "type" in node and set(types_of(node)) - {"null"} == {"string"}:
            lost = [
                json.dumps(each) for each in listed_values(node) if isinstance(each, int | float)
            ]
            if lost:
                fault = f'its "type" allows only text, so it never allows {", ".join(lost)}'
                self._warn(here, f"{fault}; put each in quotes")

    def _check_vocabulary(self, here: Location) -> None:
        match "$schema" in here.value and self.library.vendor_schema(here):
            case {"$vocabulary": dict(used)} if not any("/validation" in each for each in used):
                fault = 'its "$schema" switches off the keywords that validate; name a usual draft'
                raise ContractError(f"{here}: {fault}")

    def _value(self, here: Location, keyword: str, value: Any) -> Any:
        if keyword in HOLDS_MAP:
            names_fields = keyword == "dependencies"
            return {
                name: each
                if names_fields and type(each) is list
                else self.child(here, keyword, name)
                for name, each in value.items()
            }
        if keyword in HOLDS_LIST or (keyword == "items" and isinstance(value, list)):
            return [self.child(here, keyword, index) for index in range(len(value))]
        if keyword in HOLDS_ONE:
            return self.child(here, keyword)
        if keyword in ("required", "type") and isinstance(value, list):
            return list(dict.fromkeys(value))
        return int(value) if keyword in COUNTS else value

    def _refer(self, node: Schema, here: Location, keyword: str) -> None:
        target = self.library.resolve(here, keyword)
        target = self.descriptions.aliases.get(target, target)
        if self._is_own_union(here, target):
            common = {key: value for key, value in target.value.items() if key not in UNIONS}
            found = self._rewritten(replace(target, value=common))
        else:
            found = self.reference(target, is_whole_file=not here.path)
        is_alone = node.keys() <= NOTES.keys()
        if not is_alone:
            node["allOf"] = [found, *node.get("allOf", ())]
            return
        node |= {key: value for key, value in found.items() if key not in (*NOTES, ORIGIN)}
        if "description" in found:
            node.setdefault("description", found["description"])
        if found.get("$comment", "").startswith(FORMAT_NOTE):
            node["$comment"] = found["$comment"]

    def _is_own_union(self, here: Location, target: Location) -> bool:
        """Whether a variant extends the union that lists it, by which it means the common part."""
        return here.path[-2:-1] == ("allOf",) and any(
            (each.file, each.path) == (here.file, here.path[:-2])
            for each in self.descriptions.variants(target).values()
        )


def _is_nullable(written: Schema) -> bool:
    """Authors also say so in a part of `allOf` that says nothing else, beside a `$ref`."""
    parts = written["allOf"] if isinstance(written.get("allOf"), list) else ()
    notes = (each for each in parts if isinstance(each, dict) and each.keys().isdisjoint(FORMS))
    return any(each.get("nullable") is True for each in (written, *notes))


def _or_null(node: Schema, here: Location) -> Schema:
    """Lets null past every keyword, as authors mean it, and not only past `type`."""
    if node.keys().isdisjoint(("$ref", "allOf", *UNIONS, "not", "if", "const")):
        if "type" in node:
            node["type"] = list(dict.fromkeys([*types_of(node), "null"]))
        if None not in node.get("enum", [None]):
            node["enum"] = [*node["enum"], None]
        return node
    notes = {key: value for key, value in node.items() if key in NOTES}
    return notes | {"anyOf": [node | {ORIGIN: here}, {"type": "null", ORIGIN: here}]}


def _has_name(target: Location) -> bool:
    """Whether it is a file or a definition, and not merely the schema of some field or item."""
    if not target.path:
        # A field that holds a whole contract has always had a type of its own.
        return not CONTRACT_FILE.fullmatch(target.file.rpartition("/")[2])
    *_, outer, last = ("", *target.path)
    is_field = outer in (*HOLDS_MAP, *HOLDS_LIST, "items") or last in HOLDS_ONE
    return outer in DEFINITIONS or target.is_component or not is_field


def _size(node: Schema) -> int:
    """The number of schemas in `node`, counted until it passes the largest copy."""
    found = [node]
    for each in found:
        found += (child for _, child in children(each))
        if len(found) > _LARGEST_COPY:
            break
    return len(found)


@cache
def _likely_meant(keyword: str) -> str | None:
    return next(iter(difflib.get_close_matches(keyword, FORMS, 1, cutoff=0.87)), None)


def _also(node: Schema, condition: Schema) -> None:
    node["allOf"] = [*node.get("allOf", ()), condition]


def _bounds(node: Schema) -> None:
    """In draft 4, a bound is made exclusive by a flag."""
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(node.get(exclusive), bool) and node.pop(exclusive) and bound in node:
            node[exclusive] = node.pop(bound)


def _tuples(node: Schema) -> None:
    if "prefixItems" in node:
        rest = node.pop("items", None)
        node["items"] = node.pop("prefixItems")
        node.pop("additionalItems", None)
        if isinstance(rest, dict):
            node["additionalItems"] = rest
    if node.get("items") == []:
        node["items"] = node.pop("additionalItems", {})
    if not isinstance(node.get("items"), list):
        node.pop("additionalItems", None)


def _dependencies(node: Schema) -> None:
    for keyword in ("dependencies", "dependentRequired", "dependentSchemas"):
        found = {
            name: list(dict.fromkeys(each)) if isinstance(each, list) else each
            for name, each in node.pop(keyword, {}).items()
        }
        if found and node.setdefault("dependencies", found) is not found:
            _also(node, {"dependencies": found})


def _needless(node: Schema) -> None:
    """Removes what changes no verdict, and what some validator would refuse to compile."""
    if "if" not in node or not node.keys() & {"then", "else"}:
        for keyword in ("if", "then", "else"):
            node.pop(keyword, None)
    if "enum" in node:
        node["enum"] = list({_identity(each): each for each in node["enum"]}.values())
        if not node["enum"]:
            del node["enum"]
            _also(node, {"not": {}})


def _identity(value: Any) -> Any:
    """Equal for two values that JSON Schema counts as equal."""
    if isinstance(value, dict):
        return frozenset((key, _identity(each)) for key, each in value.items())
    return tuple(map(_identity, value)) if type(value) is list else (type(value) is bool, value)


def _contains(node: Schema, here: Location) -> None:
    least, most = node.pop("minContains", 1), node.pop("maxContains", None)
    if "contains" not in node or (least, most) == (1, None):
        return
    wanted = node.pop("contains")
    if most is not None and least > most:
        _also(node, {"not": {"type": "array"}})
    elif most == 0:
        _also(node, {"items": {"not": wanted}})
    elif (least, most) != (0, None):
        raise ContractError(
            f"{here}: not every validator can count the items that match "
            '"contains"; remove "minContains" and "maxContains", and count in your code'
        )


def _patterns(node: Schema) -> None:
    if "pattern" in node:
        rewritten = pattern_keywords(node["pattern"])
        node["pattern"] = rewritten["pattern"]
        for condition in rewritten.get("allOf", ()):
            _also(node, condition)
    if "patternProperties" in node:
        by_pattern: Schema = {}
        for pattern, schema in node["patternProperties"].items():
            key = one_pattern(pattern)
            by_pattern[key] = {"allOf": [by_pattern[key], schema]} if key in by_pattern else schema
        node["patternProperties"] = by_pattern
    if (name := node.pop("format", None)) is None:
        return
    note = {"$comment": FORMAT_NOTE + name}
    if name in FORMATS and "pattern" in node:
        _also(node, note | {"pattern": FORMATS[name]})
    elif name in FORMATS:
        node["pattern"] = FORMATS[name]
    node |= note


def _state_type(node: Schema) -> None:
    """Gives an enum or const its type, by which a runtime tells the members of a union apart."""
    types = types_of(node)
    if "type" not in node and len(set(types) - {"null"}) <= 1 <= len(types):
        node["type"] = types[0] if len(types) == 1 else types
