"""The contracts and the definitions of all bundles, as one set of named nodes."""

import json
from collections import defaultdict
from typing import Any

from qortex.codegen.sources import (
    Place,
    Schema,
    Sources,
    bundle_name,
    contract_name,
    from_ascii,
    subschemas,
    target_name,
    type_name,
)
from qortex.codegen.types import names
from qortex.codegen.types.naming import Naming
from qortex.codegen.types.nodes import Node


class Definitions:
    """The contracts and their definitions, each with a name that no other has.

    Bundles repeat what they share, so equal definitions with equal names become one node.
    """

    def __init__(self, sources: Sources, naming: Naming) -> None:
        self._places: defaultdict[Node, list[str]] = defaultdict(list)
        """The other places at which the schema of a node is written, or is named."""
        homes = {file: sources.ref(file).file for file in sorted(sources.files)}
        self._bundles = {home: file for file, home in homes.items()}
        """For each file of a package, a contract that has its definitions."""
        scopes: dict[str, dict[str, Node]] = {home: {} for home in self._bundles}
        self._scopes = {file: scopes[home] for file, home in homes.items()}
        self.roots = {
            file: self._node(Place(sources, file, "", schema))
            for file, schema in sorted(sources.files.items())
        }
        keys = self._share(sources)
        wishes = {root: self._root_names(file, root, keys) for file, root in self.roots.items()}
        for file, root in self.roots.items():
            # A contract that is just a definition gives its name to that, and needs no other type.
            target = root.target
            if target and target not in wishes and _is_alias(root, target, wishes[root][0]):
                wishes[target] = wishes.pop(root)
                self.roots[file] = target
                self._places[target].append(str(root.place))
        for node in sorted(keys, key=lambda node: keys[node] != names.as_type_name(keys[node])):
            if node not in wishes:
                name = names.as_type_name(keys[node])
                home = _file_type(bundle_name(_file_of(node)))
                wishes[node] = [name, home + name, f"{home}_{names.verbatim(keys[node])}"]
        chosen = {node: naming.take(str(node.place), *self._places[node]) for node in wishes}
        free = self._without_ties({node: wishes[node] for node in wishes if not chosen[node]})
        for node, name in (chosen | names.assign(free, naming.taken)).items():
            node.words = (name,)
            naming.homes[node.words] = str(node.place)
            naming.check(str(node.place), chosen[node] or wishes[node][0], name)

    def _without_ties(self, wishes: dict[Node, list[str]]) -> dict[Node, list[str]]:
        """Equals from several files all give up the name, so none takes it from another unseen."""
        roots = set(self.roots.values())
        files: defaultdict[tuple[bool, str], set[str]] = defaultdict(set)
        for node, wanted in wishes.items():
            files[node in roots, wanted[0]].add(_file_of(node))
        return {
            node: wanted[1:] if len(files[node in roots, wanted[0]]) > 1 else wanted
            for node, wanted in wishes.items()
        }

    def _node(self, place: Place) -> Node:
        return Node(place, (), self._scopes[place.file], is_definition=True)

    def _share(self, sources: Sources) -> dict[Node, str]:
        """Fill the scopes, and give each distinct definition with its key."""
        schemas = {
            (file, key): schema
            for file in self._bundles.values()
            for key, schema in sorted(sources.files[file].get("definitions", {}).items())
        }
        first: dict[int, Node] = {}
        keys: dict[Node, str] = {}
        for (file, key), group in _equal_groups(schemas).items():
            if group not in first:
                first[group] = self._node(self.roots[file].place.at("definitions", key))
                keys[first[group]] = from_ascii(key)
            self._scopes[file][key] = first[group]
            self._places[first[group]].append(sources.origin(file, f"/definitions/{key}"))
        # A contract that another refers to is in that one's bundle too, as a definition.
        contracts = {str(root.place): root for root in self.roots.values() if not root.target}
        same = {node: contracts[str(node.place)] for node in keys if str(node.place) in contracts}
        for scope in (self._scopes[file] for file in self._bundles.values() if same):
            scope.update({key: same[node] for key, node in scope.items() if node in same})
        return {node: key for node, key in keys.items() if node not in same}

    def _root_names(self, file: str, root: Node, keys: dict[Node, str]) -> list[str]:
        by_file = _file_type(file)
        if title := root.schema.get("title"):
            first = type_name(file, names.as_type_name(title))
            # A title may be a whole sentence.
            first = first if first == type_name(file, title) or len(first) <= 40 else by_file
        else:
            first = names.as_type_name(keys[root.target]) if root.target in keys else by_file
        return [first, by_file, f"{by_file}Document"]


def _is_alias(root: Node, target: Node, name: str) -> bool:
    key = from_ascii(target_name(root.schema))
    return str(root.place) == str(target.place) or names.as_type_name(key) == name


def _file_of(node: Node) -> str:
    """The file in which its author wrote it."""
    return str(node.place).partition("#")[0]


def _file_type(file: str) -> str:
    return type_name(file, names.as_type_name(contract_name(file).partition(".")[0]))


def _equal_groups(schemas: dict[tuple[str, str], Schema]) -> dict[tuple[str, str], int]:
    """Numbers the definitions: alike if they, and all they refer to, agree in name and text."""
    texts = {at: (at[1], json.dumps(each | {"$comment": ""})) for at, each in schemas.items()}
    references: dict[tuple[str, str], list[str]] = {}
    for at, text in texts.items():
        if text not in references:
            nodes = (node for _, node in subschemas(schemas[at]) if "$ref" in node)
            references[text] = [target_name(node) for node in nodes]
    groups = _numbered(texts)
    while True:
        finer = _numbered(
            {
                at: (groups[at], *(groups[at[0], key] for key in references[text]))
                for at, text in texts.items()
            }
        )
        if finer == groups:
            return groups
        groups = finer


def _numbered(marks: dict[tuple[str, str], Any]) -> dict[tuple[str, str], int]:
    numbers: dict[Any, int] = {}
    return {at: numbers.setdefault(mark, len(numbers)) for at, mark in marks.items()}
