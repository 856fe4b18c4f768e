"""What can be proven of the values that schemas accept. What cannot be proven counts as no."""

from copy import deepcopy
from itertools import combinations

import jsonschema_rs
from jsonschema_rs import canonical

from qortex.codegen.samples.structure import DefinitionTable, spelling
from qortex.codegen.sources import ANNOTATIONS, Schema, format_of, subschemas, target_name

# The library writes shared definitions out when it looks for a counterexample.
_LARGEST = 20_000
_OUTLINED = ("type", "enum", "const", "required", "minItems", "maxItems")


class Prover:
    """Holds two versions of a bundle's definitions, with no annotations.

    A definition has one name in both only if it means the same, so equal schemas are equivalent.
    """

    def __init__(self, old: dict[str, Schema], new: dict[str, Schema]) -> None:
        before, after = ({name: _bare(each) for name, each in d.items()} for d in (old, new))
        changed = {name for name in after if spelling(after[name]) != spelling(before.get(name))}
        table = DefinitionTable(after)
        uses = {name: table.names_in(spelling(after[name])) for name in after}
        while users := {
            name for name in after.keys() - changed if changed.intersection(uses[name])
        }:
            changed |= users
        renamed = {f"{name}.new": _bare(after[name], changed) for name in changed}
        self.definitions, self._changed = DefinitionTable(before | renamed), changed
        used = {n: renamed[f"{n}.new"] if n in changed else before[n] for n in after}
        self._pointers = {id(node): at for at, node in subschemas({"definitions": used})}
        self._forms: dict[str, jsonschema_rs.CanonicalSchema] = {}
        self._sizes = {"": 1}

    def roots(self, old: Schema, new: Schema) -> tuple[Schema, Schema]:
        """Two versions of a contract, in the terms of these definitions."""
        root = _bare(new, self._changed)
        self._pointers |= {id(node): at for at, node in subschemas(root)}
        return _bare(old), root

    def pointer_of(self, schema: Schema) -> str | None:
        """Where `schema` stands in the new version, unless it was made up of several."""
        return self._pointers.get(id(schema))

    def covers(self, wide: Schema, narrow: Schema) -> bool:
        """Whether `wide` accepts every value that `narrow` does."""
        if self._size(wide) > _LARGEST:
            return False
        if self._size(narrow) > _LARGEST:
            narrow = self._outline(narrow, depth=1)
        try:
            return (
                not wide or self._form(wide).covers(self._form(narrow)) == canonical.Containment.YES
            )
        except canonical.UnsupportedOperand:
            return False

    def is_empty(self, schema: Schema) -> bool:
        """Whether no value conforms to `schema`."""
        small = self._outline(schema, depth=1)
        return self._form(small).satisfiability() == canonical.Satisfiability.NO

    def are_apart(self, variants: list[Schema]) -> bool:
        """Whether no value conforms to two of `variants`."""
        outlines = [self._outline(each, depth=2) for each in variants]
        return all(self.is_empty({"allOf": list(pair)}) for pair in combinations(outlines, 2))

    def _outline(self, schema: Schema, depth: int) -> Schema:
        """A schema with no `$ref` that accepts at least as much. It is quick to reason about."""
        if not self.definitions.names_in(spelling(schema)):
            return schema
        parts: list[Schema] = [{}]
        for part in self.definitions.conjuncts([schema]) if depth else ():
            fields = part.get("properties", {})
            parts.append(
                {"properties": {k: self._outline(v, depth - 1) for k, v in fields.items()}}
            )
            if isinstance(items := part.get("items"), list):
                parts.append({"items": [self._outline(each, depth - 1) for each in items]})
            parts += [{key: part[key]} for key in _OUTLINED if key in part]
            if part.get("additionalProperties") is False and "patternProperties" not in part:
                parts.append({"propertyNames": {"enum": ["", *fields]}})
        return {"allOf": parts}

    def _size(self, schema: Schema) -> int:
        """How many schemas it has once its references are written out, short of recursion."""
        size = 0
        for _, node in subschemas(schema):
            if (ref := node.get("$ref", "")) not in self._sizes:
                self._sizes[ref] = 1
                self._sizes[ref] = self._size(self.definitions.resolved(node))
            size += self._sizes[ref]
        return size

    def _form(self, schema: Schema) -> jsonschema_rs.CanonicalSchema:
        if (text := spelling(schema)) not in self._forms:
            whole = self.definitions.self_contained(schema)
            self._forms[text] = jsonschema_rs.canonicalize(
                whole, draft=jsonschema_rs.Draft7, offline=True
            )
        return self._forms[text]


def _bare(schema: Schema, renamed: set[str] | None = None) -> Schema:
    """A copy with no annotation but the note of a checked format."""
    bare = deepcopy({key: value for key, value in schema.items() if key != "definitions"})
    for _, node in subschemas(bare):
        kept = {"$comment"} if format_of(node) and "pattern" in node else set()
        for key in node.keys() & ANNOTATIONS - kept:
            del node[key]
        if renamed and "$ref" in node and target_name(node) in renamed:
            node["$ref"] += ".new"
    return bare
