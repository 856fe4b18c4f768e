"""The shape of each contract, and a name for each type."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from qortex.codegen.sources import ContractError, Ref, Sources, role_of
from qortex.codegen.types.builder import Builder
from qortex.codegen.types.definitions import Definitions
from qortex.codegen.types.naming import Naming
from qortex.codegen.types.nodes import LABELS, Node
from qortex.codegen.types.shapes import Member, Shape, Widening, reachable


class Model:
    """The shape of each contract by its file, and each named type by its name."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        naming = self._naming = Naming(sources.settings.names)
        definitions, builder = Definitions(sources, naming), Builder()
        try:
            shapes = {file: builder.definition(root) for file, root in definitions.roots.items()}
            builder.fill()
        except RecursionError:
            raise ContractError("a contract is nested too deeply; flatten it") from None
        self.contracts = {
            file: _as_contract(shapes[file], definitions.roots[file]) for file in sources.files
        }
        roots = set(definitions.roots.values())
        self.definitions = {
            node.words[0]: shape for node, shape in builder.definitions.items() if node not in roots
        }
        self._shapes = reachable([*self.contracts.values(), *self.definitions.values()])
        naming.taken |= {f"{shape.words[0]}Fields" for shape in self.with_role("signal").values()}
        self.tags: dict[str, tuple[str, str]] = {}
        """By the name of each variant, the field and the value of its tag."""
        self.types = naming.name_types(self._shapes, self.contracts.values(), self.definitions)
        naming.name_constants(self.types.values())
        for shape in self.types.values():
            self._find_tag(shape)
            if shape.kind == "record":
                naming.name_fields(shape)
        self.refs: dict[str, Ref] = {
            shape.not_null.name: node.place.ref
            for node, shape in builder.definitions.items()
            if shape.not_null.words == node.words and shape.not_null.name
        } | {shape.name: sources.ref(file) for file, shape in self.contracts.items()}
        """By name, the schema of each type that is a contract or a definition."""

    def with_role(self, role: str) -> dict[str, Shape]:
        files = self.sources.files
        return {file: each for file, each in self.contracts.items() if role_of(files[file]) == role}

    def warnings(self, languages: Iterable[str]) -> list[str]:
        """Each place whose type is wider than its schema, or does not have the expected name."""
        wanted = {None, *languages}
        found = [*self._naming.warnings(), *(w for shape in self._shapes for w in _warnings(shape))]
        return list(dict.fromkeys(each.text for each in found if each.language in wanted))

    def _find_tag(self, union: Shape) -> None:
        variants = [member for member in union.members if member.shape.json_type == "object"]
        texts = [_fixed_texts(member.shape) for member in variants]
        for key in sorted(texts[0]) if len(variants) > 1 else ():
            if len({each.get(key) for each in texts} - {None}) == len(variants):
                union.tag = key
                for member, each in zip(variants, texts, strict=True):
                    member.tag, member.conforms_to = each[key], ()
                    self.tags.setdefault(member.shape.name, (key, each[key]))
                return


def _as_contract(shape: Shape, root: Node) -> Shape:
    """`shape` as a type that is the contract's alone, and that holds all of its documents."""
    notes = {k: value for k, value in root.schema.items() if k in ("description", "deprecated")}
    if shape.allows_null:
        inner = shape.not_null
        if inner.words == root.words and not inner.members:
            inner.words = (*root.words, LABELS[inner.json_type])
        members = [] if shape.kind == "null" else inner.members or [Member(inner)]
        members = [*members, Member(Shape("null"))]
        if inner.words == root.words:
            inner.words = (*root.words, "NotNull")
        warnings = [*shape.warnings, *inner.warnings]
        return Shape("union", notes, shape.origin, root.words, members=members, warnings=warnings)
    if shape.words == root.words:
        return shape
    return replace(shape, words=root.words, definition="", schema=shape.schema | notes)


def _fixed_texts(record: Shape) -> dict[str, str]:
    """The required fields that can have only one text, with that text."""
    return {
        field.key: field.shape.values[0]
        for field in record.fields
        if field.required and len(field.shape.values) == 1 and field.shape.base == "string"
        if field.key and is_python_key(field.key)
    }


def is_python_key(key: str) -> bool:
    """Whether msgspec can give a field this name."""
    return not any(character in '"\\' or character < " " for character in key)


def _warnings(shape: Shape) -> Iterator[Widening]:
    yield from shape.warnings
    if shape.kind == "enum" and shape.base == "number":
        text = "Python has no literal type for fractions, so it allows any float"
        yield Widening(f"{shape.origin}: {text}", "python")
    if shape.kind != "record":
        return
    for field in shape.fields:
        if not is_python_key(field.key):
            text = f"msgspec allows no field called {field.key!r}, so it is among `other_fields`"
            yield Widening(f"{shape.origin}: {text}", "python")
    is_mixed = shape.has_map and not shape.prefixes
    if is_mixed and not all(_is_within(field.shape, shape.item) for field in shape.fields):
        text = "TypeScript lets the other keys of an object have the types of its fields too"
        remedy = "for a precise type, move the map into a field"
        yield Widening(f"{shape.origin}: {text}; {remedy}", "typescript")


def _is_within(shape: Shape, outer: Shape) -> bool:
    """Whether it is plain to see that each value of `shape` is one of `outer`."""
    if shape is outer or (outer.kind in ("any", shape.base) and not outer.inner and not outer.name):
        return True
    if shape.kind == outer.kind in ("list", "nullable") and not shape.name:
        return _is_within(shape.item, outer.item)
    is_choice = outer.kind in ("union", "nullable")
    return is_choice and any(_is_within(shape, each) for each in outer.parts())
