"""Derives from a generated type a stricter twin, which msgspec can check and build by itself.

A twin only ever says yes. It holds the schema's bounds as `msgspec.Meta`, asks the schema's own
validator about a field with any other keyword, and refuses all that msgspec would drop or change.
"""

import threading
from collections.abc import Callable
from functools import cache, cached_property, partial
from types import GenericAlias
from typing import Annotated, Any, Never, Union, get_args, get_origin

import msgspec
from msgspec import UNSET, Meta

from qortex._codec.hints import fields_of, is_struct, members_of
from qortex._codec.keywords import bounds, distinct_members, is_held, narrowed
from qortex._codec.limits import MAX_DEPTH, MAX_NUMBER, SAFE_INTEGER
from qortex._codec.plain import OTHER_FIELDS
from qortex._codec.schema import Bundle, Node

DECLINED: Any = object()
"""What a twin gives for a value that it cannot vouch for, which may yet be valid."""
REFUSALS = (msgspec.MsgspecError, ValueError, RecursionError)

_Check = Callable[[Any], bool]

_UNBOUNDED = Bundle({}).root
_NOTHING = Annotated[str, Meta(min_length=1, max_length=0)]
_LARGEST_INTEGER = 2**63 - 1
_ANY_DEPTH = 4


class Twin:
    """The twin of the type `hint` that takes only what `node` accepts. It is made on first use."""

    def __init__(self, builder: "_Builder", hint: Any, node: Node = _UNBOUNDED) -> None:
        self._builder, self._hint = builder, hint
        self._node, self.check = _divide(hint, node)
        """What must also hold of the value, if anything."""

    @cached_property
    def decoder(self) -> "msgspec.json.Decoder[Any]":
        return self._builder.build(self._hint, self._node)

    def convert(self, data: Any) -> Any:
        """The typed form of plain data, or `DECLINED`."""
        twin = self.decoder.type
        try:
            typed = msgspec.convert(data, twin)
            return typed if self.check is None or self.check(data) else DECLINED
        except REFUSALS:
            return DECLINED


class _Builder:
    """Makes twins that share their structs, and give the generated types unless `only_checks`."""

    def __init__(self, anything: Any, *, only_checks: bool = False) -> None:
        self._anything, self._only_checks = anything, only_checks
        self._structs: dict[tuple[type, Node], type] = {}
        self._unfilled: list[tuple[type, dict[str, tuple[Any, Node]]]] = []
        self._lock = threading.Lock()

    def build(self, hint: Any, node: Node) -> "msgspec.json.Decoder[Any]":
        with self._lock:
            twin = self._of(hint, node)
            # A struct's annotations come after it is made, since they may mention it.
            for struct, fields in self._unfilled:
                struct.__annotations__ = {name: self._of(*place) for name, place in fields.items()}
            self._unfilled.clear()
            return msgspec.json.Decoder(twin)

    def _of(self, hint: Any, node: Node) -> Any:
        if Any in members_of(hint):
            return self._anything
        members = distinct_members(hint)
        twins = [self._member(each, narrowed(node, each)) for each in members]
        tagged = [each for each in members if is_struct(each) and each.__struct_config__.tag_field]
        if len(tagged) == 1:
            twins.append(_rival(tagged[0]))
        return Union[*twins] if twins else _NOTHING

    def _member(self, hint: Any, node: Node) -> Any:
        origin, arguments = get_origin(hint), get_args(hint)
        if is_struct(hint):
            return self._structs.get((hint, node)) or self._struct(hint, node)
        if origin is list:
            items = self._of(arguments[0], node.member(0))
            return _bounded(GenericAlias(list, items), node, "Items")
        if origin is dict:
            values = self._of(arguments[1], node.bundle.node(node.all("additionalProperties")))
            return _bounded(GenericAlias(dict, (str, values)), node, "Properties")
        if hint is str:
            return _bounded(str, node, "Length")
        if hint is int:
            low, high = bounds(node, _LARGEST_INTEGER, whole=True)
            return Annotated[int, Meta(ge=low, le=high)]
        if hint is float:
            # A float would round a larger integer.
            low, high = bounds(node, SAFE_INTEGER, whole=False)
            return Annotated[float, Meta(ge=low, le=high)]
        return hint

    def _struct(self, struct: type[msgspec.Struct], node: Node) -> type:
        fields: dict[str, tuple[Any, Node]] = {}
        checks: list[tuple[str, _Check]] = []
        own = [each for each in fields_of(struct) if each.name != OTHER_FIELDS]
        for each in own:
            inner, check = _divide(each.type, node.member(each.encode_name))
            fields[each.name] = each.type, inner
            if check:
                checks.append((each.name, check))
        finish = _finisher(None if self._only_checks else struct, checks)
        define = partial(
            msgspec.defstruct,
            struct.__name__,
            namespace={"__post_init__": finish} if finish else {},
            forbid_unknown_fields=True,
        )
        if self._only_checks:
            twin = define(
                [(each.name, Any) if each.required else (each.name, Any, UNSET) for each in own],
                rename={each.name: each.encode_name for each in own},
                tag_field=struct.__struct_config__.tag_field,
                tag=struct.__struct_config__.tag,
                kw_only=True,
                gc=False,
            )
        else:
            # A subclass that adds no field, so that a value of it can become one of `struct`.
            twin = define([], bases=(struct,))
            fields[OTHER_FIELDS] = Never, _UNBOUNDED
        self._structs[struct, node] = twin
        self._unfilled.append((twin, fields))
        return twin


def _finisher(struct: type | None, checks: list[tuple[str, _Check]]) -> Any:
    """The `__post_init__` of a twin: it makes the checks, and then becomes the generated class."""

    def become(self: Any) -> None:
        self.__class__ = struct

    def check_and_become(self: Any) -> None:
        for name, check in checks:
            if (value := getattr(self, name)) is not UNSET and not check(value):
                raise ValueError(name)
        if struct:
            self.__class__ = struct

    return check_and_become if checks else struct and become


def _divide(hint: Any, node: Node) -> tuple[Node, _Check | None]:
    """The schema that a twin of `hint` is to hold, or else the check that stands in for it."""
    if is_held(hint, node):
        return node, None

    def check(value: Any) -> bool:
        return node.accepts(value if type(value) is str else msgspec.to_builtins(value))

    return _UNBOUNDED, check


def _rival(variant: type[msgspec.Struct]) -> type:
    """A variant that no value is. msgspec lets a tag be absent unless it has a choice to make."""
    config = variant.__struct_config__
    key = f"{config.tag_field}_"
    return msgspec.defstruct(
        "Rival",
        [("no", _NOTHING)],
        rename={"no": key},
        tag_field=config.tag_field,
        tag=f"{config.tag}_",
    )


def _bounded(hint: Any, node: Node, unit: str) -> Any:
    least, most = max(node.all(f"min{unit}"), default=0), min(node.all(f"max{unit}"), default=None)
    if not least and most is None:
        return hint
    shortest = int(min(least, SAFE_INTEGER))
    longest = None if most is None else int(min(most, SAFE_INTEGER))
    return Annotated[hint, Meta(min_length=shortest, max_length=longest)]


def _json_values(depth: int) -> Any:
    """Any JSON value within the limits, whose lists and objects nest no deeper than this."""
    integer = Annotated[int, Meta(ge=-_LARGEST_INTEGER, le=_LARGEST_INTEGER)]
    real = Annotated[float, Meta(ge=-MAX_NUMBER, le=MAX_NUMBER)]
    members: list[Any] = [str, bool, None, integer, real]
    if depth:
        inner = _json_values(depth - 1)
        members += [GenericAlias(list, inner), GenericAlias(dict, (str, inner))]
    return Union[*members]


def may_be_too_deep(hint: Any) -> bool:
    """Whether a value that a twin of `hint` takes can nest deeper than the limit."""

    @cache
    def passes(hint: Any, levels: int) -> bool:
        inside = [each for member in members_of(hint) for each in _inside(member)]
        return not levels or any(passes(each, levels - 1) for each in inside)

    return passes(hint, MAX_DEPTH - _ANY_DEPTH)


def _inside(hint: Any) -> list[Any]:
    if is_struct(hint):
        return [each.type for each in fields_of(hint)]
    return [get_args(hint)[-1]] if get_origin(hint) in (list, dict) else []


OF_VALID_DATA = _Builder(Any)
FOR_READING = _Builder(_json_values(_ANY_DEPTH))
FOR_WRITING = _Builder(_json_values(_ANY_DEPTH), only_checks=True)
