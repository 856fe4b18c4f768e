"""DOC, YAML and LIM."""

import json
import math
import re
from functools import cache
from pathlib import Path

import jsonschema_rs
import yaml

SCHEMAS = Path(__file__).parents[3] / "generated/python/qortex/contracts/schemas"
CORE = "tag:yaml.org,2002:"
WORDS = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
TAGGED = {"int": int, "float": float | int, "bool": bool, "null": type(None)}


class Refusal(Exception):
    def __init__(self, code, path=()):
        self.problems = [{"code": code, "pointer": pointer(path)}]


class Pairs(list):
    """A mapping whose keys have not been looked at yet."""


class Documents:
    most_bytes = most_characters = 2**24
    most_depth = 64
    most_nodes = 10**6

    def load(self, path, contract):
        return self.parse(path.read_bytes(), path.name, contract)

    def parse(self, raw, name, contract):
        if len(raw) > self.most_bytes:
            raise Refusal("too-large")
        text = self.decode(raw)
        tree = self.parse_json(text) if self.is_json(name) else self.parse_yaml(text, contract)
        self.nodes = self.characters = 0
        document = self.value(tree, ())
        self.check_schema(document, contract)
        self.check_count(document, contract)
        return document

    def decode(self, raw):
        try:
            return raw.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise Refusal("encoding") from None

    def is_json(self, name):
        return name.lower().endswith(".json")

    def parse_json(self, text):
        try:
            return json.loads(text, object_pairs_hook=Pairs, parse_constant=self.json_constant)
        except ValueError:
            raise Refusal("syntax") from None
        except RecursionError:
            raise Refusal("too-deep") from None

    def json_constant(self, _spelling):
        raise Refusal("syntax")

    def parse_yaml(self, text, contract):
        # libyaml would misread plain text in a flow collection that starts with a question mark.
        if re.search(r"[\[{]\?\w", text):
            raise Refusal("syntax")
        try:
            events = yaml.parse(text.removesuffix("\n") + "\n", yaml.CSafeLoader)
            self.anchors, trees = {}, []
            for event in events:
                if isinstance(event, yaml.DocumentStartEvent):
                    trees.append(self.compose(next(events), events, depth=1))
        except yaml.YAMLError as error:
            raise Refusal("too-deep" if "nesting" in str(error) else "syntax") from None
        return self.only(trees) if trees else self.no_document(contract)

    def only(self, trees):
        if len(trees) > 1:
            raise Refusal("multiple-documents")
        return trees[0]

    def no_document(self, contract):
        return {} if contract.endswith("_config") else None

    def compose(self, event, events, depth):
        """A tree of lists, pairs and scalar events, in which an alias shares its anchor's node."""
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event.anchor)
        node = event
        if isinstance(event, yaml.CollectionStartEvent):
            if depth > self.most_depth:
                raise Refusal("too-deep")
            self.anchors[event.anchor], node = None, []
            while not isinstance(item := next(events), yaml.CollectionEndEvent):
                node.append(self.compose(item, events, depth + 1))
            if isinstance(event, yaml.MappingStartEvent):
                node = Pairs(zip(node[::2], node[1::2], strict=True))
            if event.tag not in (None, CORE + ("map" if isinstance(node, Pairs) else "seq")):
                node = yaml.ScalarEvent(None, "!unfit", (False, False), "")
        self.anchors[event.anchor] = node
        return node

    def alias(self, name):
        if name not in self.anchors:
            return self.unknown_alias()
        return self.recursive_alias() if self.anchors[name] is None else self.anchors[name]

    def unknown_alias(self):
        raise Refusal("syntax")

    def recursive_alias(self):
        raise Refusal("syntax")

    def value(self, node, path):
        self.count(node)
        if isinstance(node, list):
            if len(path) >= self.most_depth:
                raise Refusal("too-deep")
            if isinstance(node, Pairs):
                return self.mapping(node, path)
            return [self.value(item, (*path, index)) for index, item in enumerate(node)]
        value = self.scalar(node, path) if isinstance(node, yaml.ScalarEvent) else node
        if isinstance(value, float) and not math.isfinite(value):
            return self.not_finite(node, path)
        return value

    def count(self, node):
        self.nodes += 1
        self.characters += len(node.value) if isinstance(node, yaml.ScalarEvent) else 0
        if self.nodes > self.most_nodes:
            raise Refusal("too-many-nodes")
        if self.characters > self.most_characters:
            raise Refusal("too-large")

    def not_finite(self, _node, path):
        raise Refusal("not-finite", path)

    def mapping(self, pairs, path):
        own, sources = {}, []
        for key_node, node in pairs:
            self.count(key_node)
            key = key_node if isinstance(key_node, str) else self.key(key_node)
            value = self.value(node, (*path, key))
            if self.is_merge(key_node):
                sources += value if isinstance(value, list) else [value]
                continue
            if key in own:
                self.duplicate(key_node, (*path, key))
            own[key] = value
        return self.merge(own, sources)

    def key(self, node):
        if not isinstance(node, yaml.ScalarEvent):
            raise Refusal("syntax")
        return node.value

    def is_merge(self, node):
        return isinstance(node, yaml.ScalarEvent) and node.value == "<<" and not node.style

    def duplicate(self, _node, path):
        raise Refusal("duplicate-key", path)

    def merge(self, own, sources):
        for source in sources:
            if not isinstance(source, dict):
                raise Refusal("syntax")
            own = source | own
        return own

    def scalar(self, event, path):
        if event.tag:
            return self.tagged(event.value, event.tag.removeprefix(CORE), path)
        return event.value if event.style else self.bare(event.value)

    def tagged(self, text, tag, path):
        if tag == "str":
            return text
        if not isinstance(value := self.bare(text), TAGGED.get(tag, ())):
            raise Refusal("tag", path)
        return value

    def bare(self, text):
        if re.fullmatch("[-+]?[0-9]+", text):
            return int(text)
        if re.fullmatch("0o[0-7]+|0x[0-9a-fA-F]+", text):
            return int(text, 0)
        if re.fullmatch(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?", text):
            return float(text)
        if re.fullmatch(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)", text):
            return float(text.replace(".", ""))
        return WORDS.get(text, text)

    def check_schema(self, document, contract):
        errors = validator(contract).iter_errors(document)
        if error := min(errors, key=lambda each: each.schema_path[-1] != "type", default=None):
            code, path = error.schema_path[-1], error.instance_path
            if code == "required":
                path = [*path, error.kind.property]
            elif code == "additionalProperties":
                path = [*path, error.kind.unexpected[0]]
            raise Refusal("pattern" if code == "not" and error.kind.schema else code, path)

    def check_count(self, document, contract):
        counts = contract in ("seed", "learned_rules")
        if counts and document["metadata"]["rule_count"] != len(document["rules"]):
            raise Refusal("rule-count", ("metadata", "rule_count"))


@cache
def validator(contract):
    schema = json.loads((SCHEMAS / f"{contract}.v1.schema.json").read_text())
    return jsonschema_rs.Draft7Validator(schema, offline=True)


def pointer(path):
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)
