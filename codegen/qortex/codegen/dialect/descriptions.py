"""Finds the schemas in OpenAPI and AsyncAPI documents, and reads their discriminators."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from qortex.codegen.dialect.library import Library, Location, subschema_steps
from qortex.codegen.sources import UNIONS, ContractError, bundle_name, listed_values

_JSON_SCHEMA = re.compile(r"application/(vnd\.aai\.asyncapi|vnd\.oai\.openapi|schema\+)")


class Tags(NamedTuple):
    """The values of the field `key` that choose a variant."""

    key: str
    values: tuple[str, ...]


class Entry(NamedTuple):
    """A schema that has a name of its own in a file of definitions."""

    name: str
    schema: Location
    examples: tuple[Location, ...] = ()


class Descriptions:
    """What the API descriptions of a library say, beyond the keywords of JSON Schema."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self.files: set[str] = set()
        """The descriptions, and the files with no `$schema` that hold more of their schemas."""
        self.aliases: dict[Location, Location] = {}
        """Each component that is only a reference to another file, with the schema there."""
        self.tags: dict[Location, Tags] = {}
        """What a discriminator asks of a variant that does not say so itself."""
        self.skipped: dict[str, str] = {}

    def read(self, file: str) -> list[Entry]:
        """The schemas and message payloads of a description. Raises `ContractError`."""
        root = self._library.root(file)
        entries = {each.schema: each for each in self._components(root)}
        if "asyncapi" in root.value:
            components = {bundle_name(each.name): each.schema for each in entries.values()}
            for each in self._payloads(root, components):
                named = entries.get(each.schema, each)
                examples = tuple(dict.fromkeys([*named.examples, *each.examples]))
                entries[each.schema] = named._replace(examples=examples)
        reached = self._reached(list(entries))
        homes = {each.file for each in reached}
        self.files |= {file, *(home for home in homes if self._library.root(home).draft is None)}
        self._find_tags(root, reached)
        return list(entries.values())

    def variants(self, union: Location) -> dict[Location, Location]:
        """By branch, the schemas that a union with a discriminator refers to."""
        if not isinstance(union.value, dict) or not union.value.get("discriminator"):
            return {}
        branches = (each for keyword in UNIONS for each in self._inside(union, keyword))
        return {each: target for each in branches if (target := self._target(each))}

    def _components(self, root: Location) -> Iterator[Entry]:
        for component in self._inside(root, "components", "schemas"):
            if not (schema := self._in_json_schema(component, component)):
                continue
            target = self._target(schema)
            is_elsewhere = target and target.file != root.file and len(schema.value) == 1
            if target and is_elsewhere and target not in self.aliases.values():
                self.aliases[schema] = target
                schema = target
            examples = (*self._inside(schema, "examples"), *self._at(schema, "example"))
            yield Entry(str(component.path[-1]), schema, examples)

    def _payloads(self, root: Location, components: dict[str, Location]) -> Iterator[Entry]:
        for name, message in self._messages(root):
            for payload in self._at(message, "payload"):
                if not (schema := self._in_json_schema(payload, message)):
                    continue
                # A message that is named for its schema needs no second contract.
                target, own = self._target(schema), bundle_name(name)
                if target and components.get(own) == target:
                    schema = target
                shown = self._inside(message, "examples")
                examples = [each for one in shown for each in self._at(one, "payload")]
                examples += self._inside(schema, "examples")
                yield Entry(name + " message" * (own in components), schema, tuple(examples))

    def _messages(self, root: Location) -> Iterator[tuple[str, Location]]:
        """Each with its name. One that is used in several places comes first under the best."""
        channels = [*self._inside(root, "channels"), *self._inside(root, "components", "channels")]
        holders = [*self._at(root, "components"), *map(self._followed, channels)]
        for holder in holders:
            for each in self._inside(holder, "messages"):
                yield str(each.path[-1]), self._followed(each)
        for channel in channels:  # AsyncAPI 2 has them in operations.
            for action in ("publish", "subscribe"):
                for written in self._at(self._followed(channel), action, "message"):
                    message = self._followed(written)
                    options = [*map(self._followed, self._inside(message, "oneOf"))] or [message]
                    for each in options:
                        yield _message_name(each, f"{channel.path[-1]} {action}"), each

    def _in_json_schema(self, schema: Location, holder: Location) -> Location | None:
        """`schema` less its wrapper, unless `holder` or the wrapper names another language."""
        if (inner := self._at(schema, "schema")) and "schemaFormat" in schema.value:
            schema, holder = inner[0], schema
        for language in self._at(holder, "schemaFormat"):
            if not _JSON_SCHEMA.match(str(language.value)):
                self.skipped[str(schema)] = f"it is {language.value}, and no JSON Schema"
                return None
        return schema

    def _reached(self, starts: list[Location]) -> list[Location]:
        seen = set(starts)
        for here in starts:
            if isinstance(here.value, dict):
                inner = [self._library.at(here, *steps) for steps in subschema_steps(here.value)]
                starts += (new := [e for e in (*inner, self._target(here)) if e and e not in seen])
                seen.update(new)
        return [each for each in starts if isinstance(each.value, dict)]

    def _find_tags(self, root: Location, schemas: list[Location]) -> None:
        """Puts the tags on a variant itself, so that its own type is the member of the union.

        They go on the branch instead if the variant has others elsewhere, or is extended.
        """
        uses: defaultdict[Location, dict[Location, Tags]] = defaultdict(dict)
        bases: set[Location | None] = set()
        for here in schemas:
            for user, variant, tags in self._discriminated(root, here):
                uses[variant][user] = tags
        for here in schemas if uses else ():
            parts = [here, *filter(_is_object, self._inside(here, "allOf"))]
            if here in uses or any("properties" in each.value for each in parts):
                bases.update(map(self._target, parts))
        for variant, by_user in uses.items():
            tags, *others = set(by_user.values())
            if variant not in bases and not others:
                self.tags[variant] = tags
            else:
                self.tags |= {user: each for user, each in by_user.items() if user != variant}

    def _discriminated(
        self, root: Location, here: Location
    ) -> Iterator[tuple[Location, Location, Tags]]:
        """Each branch that needs tags, with its variant. A subclass counts as its own branch."""
        match here.value.get("discriminator"):
            case {"propertyName": str(key)} | str(key):
                pass
            case _:
                return
        mapped: defaultdict[Location, list[str]] = defaultdict(list)
        for entry in self._inside(here, "discriminator", "mapping"):
            named = self._at(root, "components", "schemas", str(entry.value))
            target = named[0] if named else self._target(replace(here, value={"$ref": entry.value}))
            if not target:
                raise ContractError(f"{entry}: {entry.value} leads to nothing local; mend it")
            mapped[self.aliases.get(target, target)].append(str(entry.path[-1]))
        subclasses = {each: each for each in mapped if each != here}
        for user, variant in (self.variants(here) or subclasses).items():
            fields = self._field_schemas(variant, key)
            lists = (each for each in fields if isinstance(each.get("enum", []), list))
            listed = [value for each in lists for value in listed_values(each)]
            implied = [] if listed else self._component_names(variant)
            values = mapped.get(variant) or implied
            is_text = all("string" in str(each.get("type", "string")) for each in fields)
            # A variant that lists values of its own is narrowed only to some of those.
            if values and is_text and (not listed or {*values} < {*map(str, listed)}):
                yield user, variant, Tags(key, tuple(values))

    def _component_names(self, variant: Location) -> list[str]:
        """The tag that it has by default. A union has none, since its own variants have theirs."""
        if not _is_object(variant) or not variant.value.keys().isdisjoint(UNIONS):
            return []
        places = [variant, *(alias for alias, each in self.aliases.items() if each == variant)]
        return [str(each.path[2]) for each in places if each.is_component]

    def _field_schemas(self, record: Location, key: str) -> list[dict[str, Any]]:
        fields = (f for each in self._parts(record) for f in self._at(each, "properties", key))
        return [part.value for each in fields for part in self._parts(each)]

    def _parts(self, schema: Location) -> list[Location]:
        """`schema`, and all that it takes in through `$ref` and `allOf`."""
        found = [schema]
        for each in found:
            inner = (self._target(each), *self._inside(each, "allOf"))
            found += [part for part in inner if part and part not in found]
        return list(filter(_is_object, found))

    def _target(self, here: Location) -> Location | None:
        """What its `$ref` names. Rewriting reports one that is broken."""
        if _is_object(here) and isinstance(here.value.get("$ref"), str):
            with suppress(ContractError):
                target = self._library.resolve(here, "$ref")
                return self.aliases.get(target, target)
        return None

    def _followed(self, here: Location) -> Location:
        """The channel or message that `here` is or refers to. Raises `ContractError`."""
        seen = set()
        while _is_object(here) and isinstance(here.value.get("$ref"), str) and here not in seen:
            seen.add(here)
            here = self._library.resolve(here, "$ref")
        return here

    def _at(self, here: Location, *steps: str) -> list[Location]:
        """What stands at `steps`, in a list that is empty if nothing does."""
        for step in steps:
            if not _is_object(here) or step not in here.value:
                return []
            here = self._library.at(here, step)
        return [here]

    def _inside(self, here: Location, *steps: str) -> list[Location]:
        """The values of the object or the list at `steps`."""
        match self._at(here, *steps):
            case [Location(value=dict(keys)) as outer]:
                return [self._library.at(outer, key) for key in keys]
            case [Location(value=list(items)) as outer]:
                return [self._library.at(outer, index) for index in range(len(items))]
        return []


def _is_object(here: Location) -> bool:
    return isinstance(here.value, dict)


def _message_name(message: Location, operation: str) -> str:
    match message.value, message.path:
        case ({"messageId": str(name)} | {"name": str(name)}, _):
            return name
        case _, (*_, "oneOf", int(index)):
            return f"{operation} {index + 1}"
        case _, (*_, str(name)) if name != "message":
            return name
    return operation
