"""A bundled schema, walked beside a document to find its problems and their places."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from qortex._codec.errors import Location, Problem
from qortex._codec.limits import MAX_PROBLEMS
from qortex._codec.messages import explain
from qortex._codec.text import shorten

if TYPE_CHECKING:
    from jsonschema_rs import Validator

Schema = dict[str, Any]

_UNIONS = ("anyOf", "oneOf")
ANNOTATIONS = {
    *("title", "description", "examples", "default", "deprecated", "$comment"),
    *("readOnly", "writeOnly", "$schema", "definitions"),
}
# What a node follows by itself, and so keeps from the validator of one level.
_FOLLOWED = {*_UNIONS, "allOf", "if", "then", "else", "propertyNames"}
_JSON_TYPES: dict[type, tuple[str, ...]] = {
    type(None): ("null",),
    bool: ("boolean",),
    int: ("integer", "number"),
    float: ("integer", "number"),
    str: ("string",),
    list: ("array",),
    dict: ("object",),
}
# A reader may leave it to the schema whether a scalar such as 1_000 is text or a number.
_UNDECIDED = ("integer", "number", "string")


class Bundle:
    """A self-contained schema in the dialect that `qortex codegen` writes."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._nodes: dict[tuple[int, ...], Node] = {}
        self._validators: dict[tuple[int, str], Validator] = {}
        self.root = self.node([schema])

    def node(self, schemas: Iterable[Any]) -> "Node":
        """The node of a value that all of these schemas apply to."""
        parts: dict[int, Schema] = {}
        todo = [each for each in schemas if isinstance(each, dict)]
        for part in map(self.resolve, todo):
            if id(part) not in parts:
                parts[id(part)] = part
                todo += part.get("allOf", ())
        if (key := tuple(parts)) not in self._nodes:
            self._nodes[key] = Node(self, [*parts.values()])
        return self._nodes[key]

    def at(self, pointer: str) -> "Node":
        """The node of the schema at a JSON Pointer."""
        found: Any = self.schema
        for step in pointer.split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            found = found[int(key) if type(found) is list else key]
        return self.node([found])

    def resolve(self, schema: Schema) -> Schema:
        while "$ref" in schema:
            schema = self.schema["definitions"][schema["$ref"].rpartition("/")[2]]
        return schema

    def validator(self, schema: Schema, keyword: str = "") -> "Validator":
        """The validator of a schema inside the bundle, or of one of its keywords alone."""
        if (key := (id(schema), keyword)) not in self._validators:
            self._validators[key] = self.compile({keyword: schema[keyword]} if keyword else schema)
        return self._validators[key]

    def compile(self, schema: Schema) -> "Validator":
        # This import takes long, and a document on the quick path may never need it.
        import jsonschema_rs

        is_whole = schema is self.schema
        return jsonschema_rs.Draft7Validator(
            schema if is_whole else schema | {"definitions": self.used_by(schema)},
            pattern_options=jsonschema_rs.RegexOptions(),
            offline=True,
        )

    def used_by(self, schema: Schema) -> Schema:
        """The definitions that a schema needs. The library checks all that it is given."""
        used, known = {}, self.schema.get("definitions", {})
        todo: list[Any] = [schema]
        for each in todo:
            if type(each) is list:
                todo += each
            elif type(each) is dict:
                todo += each.values()
                name = str(each.get("$ref", "")).rpartition("/")[2]
                if name in known and name not in used:
                    used[name] = known[name]
                    todo.append(known[name])
        return used


class Node:
    """All that a schema says of one place in a document. It is false if that is nothing."""

    def __init__(self, bundle: Bundle, parts: list[Schema]) -> None:
        self.bundle = bundle
        self.parts = parts
        """The schemas that apply here, with each `$ref` and `allOf` followed."""
        self.fields = dict.fromkeys(name for each in self.all("properties") for name in each)
        self.required = dict.fromkeys(name for each in self.all("required") for name in each)
        self.unions = [(part, word) for part in parts for word in _UNIONS if word in part]
        self._tuple = max((len(it) for it in self.all("items") if type(it) is list), default=0)
        self._members: dict[str | int, Node] = {}

    def __bool__(self) -> bool:
        return any(self.parts)

    def all(self, keyword: str) -> list[Any]:
        """Each value that the keyword has here."""
        return [part[keyword] for part in self.parts if keyword in part]

    def names_type(self, name: str) -> bool:
        """Whether there is a `type` here, and each one lists this JSON type."""
        declared = self.all("type")
        return bool(declared) and all(name in _as_list(each) for each in declared)

    @cached_property
    def listed(self) -> list[list[Any]]:
        """Each list that a value must be in, from `enum` or `const`."""
        return [*self.all("enum"), *([each] for each in self.all("const"))]

    @cached_property
    def types(self) -> list[str]:
        """The JSON types that every part allows. Integers are among the numbers."""
        lists = [*map(_types, self.parts)] or [_types({})]
        return [
            name
            for name in dict.fromkeys(name for each in lists for name in each)
            if all(name in each or (name == "integer" and "number" in each) for each in lists)
        ]

    def allows(self, name: str) -> bool:
        """Whether some value of this JSON type may be valid here."""
        numbers = ("integer", "number")
        return any(each in self.types for each in (numbers if name in numbers else [name]))

    @cached_property
    def fixed(self) -> dict[str, str]:
        """The fields that can have only one text, with that text."""
        lists = ((name, each) for name in self.fields for each in self.member(name).listed)
        return {name: each[0] for name, each in lists if len(each) == 1 and type(each[0]) is str}

    @cached_property
    def tags(self) -> dict[str, list[str]]:
        """The required fields that are fixed, here or in each member of a union, with the texts."""
        tags = {name: [text] for name, text in self.fixed.items() if name in self.required}
        for part, word in self.unions:
            inner = [self.bundle.node([each]).tags for each in part[word]]
            for name in set(inner[0]).intersection(*inner):
                tags.setdefault(
                    name, [*dict.fromkeys(text for each in inner for text in each[name])]
                )
        return tags

    @cached_property
    def forbidden(self) -> set[str]:
        """The fields that no value may be given."""
        return {name for name in self.fields if {} in self.member(name).all("not")}

    @cached_property
    def names_all_fields(self) -> bool:
        """Whether no pattern, condition or alternative can declare a key beyond `fields`."""
        words = ("then", "else", "dependencies", *_UNIONS)
        branches = [
            each for word in words for value in self.all(word) for each in _schemas(word, value)
        ]
        inner = (self.bundle.node([each]) for each in branches)
        return not self.all("patternProperties") and all(
            each.fields.keys() <= self.fields.keys() and each.names_all_fields for each in inner
        )

    def member(self, step: str | int) -> "Node":
        """The node of an item, a field or a map's value."""
        if isinstance(step, int):
            step = min(step, self._tuple)
        if step in self._members:
            return self._members[step]
        node = self.bundle.node(each for part in self.parts for each in self._under(part, step))
        if isinstance(step, int) or step in self.fields:
            self._members[step] = node
        return node

    def variant(self, value: Any) -> "Node":
        """The node with, for each union, the member that `value` is meant for if that is plain."""
        if not self.unions:
            return self
        chosen = [_choose(self.bundle, part[word], value) for part, word in self.unions]
        members = [member for member, _ in chosen if member is not None]
        return self.bundle.node([*self.parts, *members])

    @cached_property
    def accepts(self) -> Callable[[Any], bool]:
        """The function that gives the verdict on a plain value."""
        bundle = self.bundle
        inner = {id(bundle.resolve(each)) for bases in self.all("allOf") for each in bases}
        checks = [bundle.validator(part).is_valid for part in self.parts if id(part) not in inner]
        return checks[0] if len(checks) == 1 else lambda value: all(it(value) for it in checks)

    def problems(self, value: Any, location: Location = ()) -> Iterator[Problem]:
        # Asked about the whole document, the library would build every error before the first
        # is seen, and a hostile document has millions. So it is asked about one level at a time.
        if self.accepts(value):
            return
        node, faults = self._follow(value, location)
        for level, schema in node._levels:
            faults += _explained(level, schema, value, location, node.fields)
        # A wrong type explains every other fault of the same value, and `not` explains none.
        yield from sorted(faults, key=lambda each: {"type": 0, "not": 2}.get(each.code, 1))
        steps = value if type(value) is dict else range(len(value)) if type(value) is list else ()
        names = self.bundle.node(node.all("propertyNames") if type(value) is dict else ())
        for step in steps:
            for problem in names.problems(step):
                message = shorten(f"not allowed as a key: {problem.message}", 200)
                yield Problem("propertyNames", message, (*location, step))
            yield from node.member(step).problems(value[step], (*location, step))

    def _follow(self, value: Any, location: Location) -> tuple["Node", list[Problem]]:
        """The node with the branches that `value` takes, and the unions where it takes none."""
        bundle, node, done = self.bundle, self, 0
        faults: list[Problem] = []
        seen: set[int] = set()
        while len(node.parts) > done:
            done, more = len(node.parts), []
            for part in [each for each in node.parts if id(each) not in seen]:
                seen.add(id(part))
                if "if" in part:
                    holds = bundle.validator(part["if"]).is_valid(value)
                    more.append(part.get("then" if holds else "else"))
                if type(value) is dict:
                    more += [to for key, to in part.get("dependencies", {}).items() if key in value]
                for word in _UNIONS:
                    if word in part and not bundle.validator(part, word).is_valid(value):
                        member, why = _union_fault(bundle, word, part[word], value, location)
                        more.append(member)
                        faults += why
            node = bundle.node([*node.parts, *more])
        return node, faults

    @cached_property
    def _levels(self) -> list[tuple["Validator", Schema]]:
        """Each part, with a validator that leaves its items, keys and fields alone."""
        return [(self.bundle.compile(_one_level(part)), part) for part in self.parts]

    def _under(self, part: Schema, step: str | int) -> list[Any]:
        if isinstance(step, int):
            items = part.get("items")
            if type(items) is not list:
                return [items]
            return [items[step] if step < len(items) else part.get("additionalItems")]
        found = [each for matcher, each in self._patterns[id(part)] if matcher.is_valid(step)]
        if step in part.get("properties", ()):
            found.append(part["properties"][step])
        return found or [part.get("additionalProperties")]

    @cached_property
    def _patterns(self) -> dict[int, list[tuple["Validator", Schema]]]:
        # Python's `re` reads some patterns otherwise, so the validator matches them.
        return {
            id(part): [
                (self.bundle.compile({"pattern": pattern}), schema)
                for pattern, schema in part.get("patternProperties", {}).items()
            ]
            for part in self.parts
        }


def alternatives(bundle: Bundle, union: list[Schema]) -> list[Schema]:
    """The members of a union, and in place of a member that is only a union, those of that."""
    members: dict[int, Schema] = {}
    seen: set[int] = set()
    todo = union[::-1]
    while todo:
        if id(member := bundle.resolve(todo.pop())) not in seen:
            seen.add(id(member))
            match [*member.keys() - ANNOTATIONS]:
                case ["anyOf" | "oneOf" as word]:
                    todo += member[word][::-1]
                case _:
                    members[id(member)] = member
    return [*members.values()]


def _choose(bundle: Bundle, union: list[Schema], value: Any) -> tuple[Schema | None, Schema | None]:
    """The member that a value is meant for, or else a rule that says why there is none.

    No member is validated, since nested unions would take exponential time.
    """
    everything = [(each, bundle.node([each])) for each in alternatives(bundle, union)]
    wanted = _JSON_TYPES.get(type(value), _UNDECIDED)
    members = [(each, node) for each, node in everything if any(map(node.allows, wanted))]
    if not members:
        allowed = [*dict.fromkeys(name for _, node in everything for name in node.types)]
        return None, {"type": allowed} if allowed else None
    if type(value) is not dict:
        return members[0][0] if len(members) == 1 else None, None
    used: set[str] = set()
    while (tag := _tag([node for _, node in members], used)) is not None:
        used.add(tag)
        texts = [*dict.fromkeys(text for _, node in members for text in node.tags[tag])]
        if value.get(tag) not in texts:
            return None, {"required": [tag], "properties": {tag: {"enum": texts}}}
        members = [(each, node) for each, node in members if value[tag] in node.tags[tag]]
    ranks = [
        (
            sum(value.get(name, text) != text for name, text in node.fixed.items()),
            -len(node.fields.keys() & value.keys()),
            len(node.required.keys() - value.keys()),
        )
        for _, node in members
    ]
    return members[ranks.index(min(ranks))][0] if ranks.count(min(ranks)) == 1 else None, None


def _tag(members: list[Node], used: set[str]) -> str | None:
    """The first field that is a tag of every member, and tells some of them apart."""
    for name in sorted(members[0].tags.keys() - used):
        texts = {frozenset(each.tags.get(name, ())) for each in members}
        if len(texts) > 1 and all(texts):
            return name
    return None


def _union_fault(
    bundle: Bundle, word: str, union: list[Schema], value: Any, location: Location
) -> tuple[Schema | None, list[Problem]]:
    """For a union that refuses a value: the member that has its faults, or else the faults."""
    member, rule = _choose(bundle, union, value)
    if rule is not None:
        return None, [*Bundle(rule).root.problems(value, location)]
    matches = (
        sum(bundle.validator(each).is_valid(value) for each in union) if word == "oneOf" else 0
    )
    if member is not None and not matches and not bundle.validator(member).is_valid(value):
        return member, []
    if matches:
        return None, [
            Problem(word, f"fits {matches} of the alternatives, and may fit only one", location)
        ]
    return None, [Problem(word, f"fits none of the {len(union)} alternatives", location)]


def _types(schema: Schema) -> list[str]:
    """The JSON types that a schema allows, by its `type` or else by the values that it lists."""
    if "type" in schema:
        return _as_list(schema["type"])
    listed = [schema["const"]] if "const" in schema else schema.get("enum")
    kinds = _JSON_TYPES if listed is None else map(type, listed)
    return [_JSON_TYPES[kind][-1] for kind in kinds]


def _as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _schemas(keyword: str, value: Any) -> Iterable[Any]:
    return value if keyword in _UNIONS else value.values() if keyword == "dependencies" else [value]


def _one_level(schema: Schema) -> Schema:
    level = {key: schema[key] for key in schema.keys() - _FOLLOWED - ANNOTATIONS}
    if "additionalProperties" in level:
        level.setdefault("properties", {})  # Or else the library names none of the unknown keys.
    for key, value in level.items():
        if key in ("properties", "patternProperties"):
            level[key] = dict.fromkeys(value, True)
        elif key in ("additionalProperties", "additionalItems"):
            level[key] = value is not False
        elif key == "items":
            level[key] = [True] * len(value) if type(value) is list else True
        elif key == "dependencies":
            level[key] = {name: to for name, to in value.items() if type(to) is list}
    return dict(sorted(level.items()))


def _explained(
    validator: "Validator", schema: Schema, value: Any, location: Location, fields: Iterable[str]
) -> Iterator[Problem]:
    for error in validator.iter_errors(value):
        yield from islice(explain(error, schema, location, fields), MAX_PROBLEMS + 1)
