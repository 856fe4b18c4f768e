"""The shape of each contract, and a name for each type.

A type's name depends only on its own place: a title or a definition names it, and an inline type
adds its field's name to its parent's. So an edit elsewhere does not rename it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count

from qortex.codegen.sources import ContractError, Ref, Sources, role_of
from qortex.codegen.types import names
from qortex.codegen.types.builder import Builder
from qortex.codegen.types.choices import Choices
from qortex.codegen.types.definitions import Definitions
from qortex.codegen.types.nodes import LABELS, Node
from qortex.codegen.types.shapes import Field, Member, Shape, Widening, Words, reachable

_RESERVED = (
    *("Any", "ClassVar", "Literal", "Never", "OpenStruct", "Self", "Struct", "TypeAlias"),
    *("UNSET", "UnsetType", "None", "True", "False"),
    *("ByName", "Documents", "Emission", "EmissionType", "Schemas"),
    *("InvalidDocument", "Marshal", "Unmarshal"),
)


class Model:
    """The shape of each contract by its file, and each named type by its name."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        taken, self._choices = set(_RESERVED), Choices(sources.settings.names)
        definitions, builder = Definitions(sources, self._choices, taken), Builder()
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
        self._homes = {node.words: str(node.place) for node in builder.definitions}
        taken |= {f"{shape.words[0]}Fields" for shape in self.with_role("signal").values()}
        self.tags: dict[str, tuple[str, str]] = {}
        """By the name of each variant, the field and the value of its tag."""
        self.types = self._named(taken)
        self._name_constants(taken)
        for shape in self.types.values():
            self._find_tag(shape)
            if shape.kind == "record":
                self._name_fields(shape)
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
        found = [
            *self._choices.warnings(),
            *(each for shape in self._shapes for each in _warnings(shape)),
        ]
        return list(dict.fromkeys(each.text for each in found if each.language in wanted))

    def _named(self, taken: set[str]) -> dict[str, Shape]:
        for shape in self._shapes:
            if not shape.words and _is_own_item(shape):
                shape.words = ("Nested", "List")
        named = sorted(
            (shape for shape in self._shapes if shape.words),
            key=lambda shape: (len(shape.words), shape.words, shape.origin),
        )
        # The definitions and contracts hold their names already.
        owners = {shape.words[0]: shape for shape in named[::-1] if len(shape.words) == 1}
        owners |= {shape.words[0]: shape for shape in self.contracts.values()}
        taken -= {n for n, shape in self.definitions.items() if n not in owners}
        inline = [shape for shape in named if owners.get(shape.words[0]) != shape]
        self._place([*owners.values(), *inline])
        owners |= self._rename(inline, taken)
        wishes = {shape: _wishes(shape) for shape in inline if owners.get(shape.words[0]) != shape}
        for shape, name in names.assign(wishes, taken).items():
            owners[name] = shape
            if name != wishes[shape][0]:
                self._choices.clash(shape.place, "type", wishes[shape][0], name)
        for name, shape in owners.items():
            shape.name = name
        return dict(sorted(owners.items()))

    def _place(self, named: list[Shape]) -> None:
        """Gives each its key under [names]. Of several types at one place, the outermost has it."""
        places = {}
        for shape in named:
            place = self._homes.get(shape.words, shape.origin)
            places[shape] = [place, f"{place} {''.join(shape.words[1:])}"]
        for shape, place in names.assign(places, set()).items():
            shape.place = place

    def _rename(self, inline: list[Shape], taken: set[str]) -> dict[str, Shape]:
        """Gives the chosen names to the inline types, whose own inline types follow them."""
        chosen: dict[str, Shape] = {}
        renamed: dict[Words, str] = {}
        for shape in inline:
            if name := self._choices.take([shape.place], taken):
                chosen[name], renamed[shape.words], shape.words = shape, name, (name,)
            elif size := max(
                (n for n in range(len(shape.words)) if shape.words[:n] in renamed), default=0
            ):
                shape.words = (renamed[shape.words[:size]], *shape.words[size:])
        return chosen

    def _name_constants(self, taken: set[str]) -> None:
        values = {
            shape.constant_place(value): (shape, value)
            for shape in self.types.values()
            for value in shape.values
        }
        chosen = {place: self._choices.take([place], taken) for place in values}
        wishes = {
            place: list(names.constant_names(shape.name, value))
            for place, (shape, value) in values.items()
            if not chosen[place]
        }
        for place, name in (chosen | names.assign(wishes, taken)).items():
            shape, value = values[place]
            shape.constants = shape.constants | {name: value}
            if not chosen[place] and name != wishes[place][0]:
                self._choices.clash(place, "constant", wishes[place][0], name, "go")

    def _name_fields(self, record: Shape) -> None:
        """Takes the chosen names, and asks for one where two keys are spelled alike."""
        for field in record.fields:
            # The bare place means the field too, unless a type is declared there.
            bare = {field.place.removesuffix(" field")} - {field.shape.not_null.place}
            field.word = self._choices.get([field.place, *bare])
        holders: dict[str, Field] = {}
        for field in sorted(record.fields, key=lambda each: not each.word):
            holder = holders.setdefault(names.outline(field.word or field.key), field)
            if holder is not field:
                fault = f"{field.key!r} and {holder.key!r} want one name in Go or Python"
                stem = names.capitalized(names.spelled(field.key), "Field")
                words = (f"{stem}{n if n > 1 else ''}" for n in count(1))
                word = next(
                    w for w in words if holders.setdefault(names.outline(w), field) is field
                )
                self._choices.ask(field.place, fault, word)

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


def _is_own_item(shape: Shape) -> bool:
    """Whether a list holds itself, with no named type in between."""
    seen, inner = {shape}, shape.inner
    while inner and not inner.words and inner not in seen:
        seen.add(inner)
        inner = inner.inner
    return inner is shape and shape.kind == "list"


def _wishes(shape: Shape) -> list[str]:
    apart = "_".join(shape.words)
    return ["".join(shape.words), apart, f"{apart}_{names.checksum(shape.origin)}"]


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
