"""Edits random schemas at random. Where `compat` passes, old programs must work unchanged."""

import copy
import json
import random
from collections import Counter

import pytest

from qortex.codegen import LANGUAGES
from qortex.codegen.compat import compare
from qortex.codegen.drafts import Drafts, read_output
from qortex.conformance import check_round_trip
from qortex.conformance.packages import package_adapters
from tests.codegen.compat.programs import compile_against
from tests.codegen.compat.schemas import TEXT, mapping, version
from tests.codegen.folders import codegen, variant

KEYS = ["user_id", "userId", "UserID", "user-id", "a", "A", "a_is_null", "other_fields", "list"]
VALUES = ["m", "M", "c", "c++", "c#", "a b", "a_b"]
LIMITS = [9, 2**53 - 1, 2**53, 2**63 - 1, 2**64 - 1]


def some(draw, population):
    return draw.sample(population, draw.randint(1, 3))


def record(draw, depth):
    keys = some(draw, KEYS)
    fields = {key: schema(draw, depth - 1) for key in keys}
    others = draw.choice([{}, {}, {"additionalProperties": draw.choice([False, TEXT])}])
    return mapping(**fields) | {"required": keys[: draw.randint(0, len(keys))]} | others


def schema(draw, depth):
    flat = [
        lambda: {"type": draw.choice(["string", "number", "object", ["string", "null"]])},
        lambda: {"type": "integer", "minimum": 0, "maximum": draw.choice(LIMITS)},
        *[lambda: {"enum": some(draw, VALUES)}] * 2,
    ]
    nested = [
        lambda: record(draw, depth),
        lambda: {"type": "array", "items": schema(draw, depth - 1)},
        lambda: {"type": "array", "items": [schema(draw, 0)], "additionalItems": TEXT.copy()},
        lambda: {"type": "object", "additionalProperties": schema(draw, depth - 1)},
        lambda: {"oneOf": [variant(tag, a=schema(draw, 0)) for tag in some(draw, VALUES)]},
        lambda: {"anyOf": [record(draw, 1), draw.choice([schema, record])(draw, 1)]},
    ]
    return copy.deepcopy(draw.choice(flat + nested if depth > 0 else flat)())


def nodes(value):
    """Each schema, and each mapping of fields."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from nodes(item)


def edit(draw, root, number):
    """Most of these lose no document, so that only the question of code can stop them."""
    node = draw.choice(
        [each for each in nodes(root) if each.keys() & {"type", "enum", "anyOf", "oneOf"}]
    )

    def insert(keyword, item):
        if item not in node[keyword]:
            node[keyword].insert(draw.randint(0, len(node[keyword])), item)

    def define():
        definition = dict(node)
        node.clear()
        node["$ref"] = f"#/$defs/Part{number}"
        root["$defs"] = {f"Part{number}": definition}

    edits = {
        "properties": [
            *[lambda: node["properties"].setdefault(draw.choice(KEYS), schema(draw, 1))] * 4,
            lambda: node.update(properties=dict(reversed(node["properties"].items()))),
            lambda: node["properties"].pop(min(node["properties"])),
        ],
        "required": [lambda: node.update(required=node["required"][1:])],
        "enum": [lambda: draw.shuffle(node["enum"]), lambda: insert("enum", draw.choice(VALUES))],
        "maximum": [lambda: node.update(maximum=draw.choice(LIMITS))],
        "oneOf": [lambda: insert("oneOf", variant("new")), lambda: draw.shuffle(node["oneOf"])],
        "anyOf": [lambda: insert("anyOf", schema(draw, 1)), lambda: draw.shuffle(node["anyOf"])],
        "additionalItems": [lambda: node["items"].append(TEXT)],
        "additionalProperties": [
            lambda: node.pop("additionalProperties"),
            lambda: node.setdefault("properties", {}).setdefault("b", TEXT),
        ],
    }
    possible = [each for keyword in edits if keyword in node for each in edits[keyword]]
    draw.choice(
        [*possible, lambda: node.update(title=f"Titled{number}") if node is root else define()]
    )()


def passing_edits(seeds):
    """The old files, and the new ones of the edits that pass, some only with the lines shown."""
    old, new, names, tally = {}, {}, [], Counter()
    for seed in seeds:
        draw, file = random.Random(seed), f"r{seed}x.json"
        before = record(draw, 3)
        after = copy.deepcopy(before)
        edit(draw, after, seed)
        lines, verdict = [], "passed"
        # A name that is kept can push another aside in turn.
        for _ in range(3):
            settings = {"codegen.toml": "\n".join(["[names]", *lines])}
            changes = compare(version({file: before}), version({file: after} | settings), LANGUAGES)
            breaking = [each for each in changes if each.effect in ("breaking", "unknown")]
            if not breaking or not all(each.names for each in breaking):
                break
            lines, verdict = [*lines, *(line for c in breaking for line in c.names)], "named"
        assert not (lines and breaking and all(each.names for each in breaking)), (seed, breaking)
        tally["stopped" if breaking else verdict] += 1
        if not breaking:
            old[file], new[file] = json.dumps(before), json.dumps(after)
            names += lines
    assert min(tally[each] for each in ("passed", "named", "stopped")) > len(seeds) / 20, tally
    return old, new | {"codegen.toml": "\n".join(["[names]", *names])}


def generate(folder, files, languages):
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    codegen(folder, folder.with_suffix(".out"), *(f"--language={each}" for each in languages))
    return folder.with_suffix(".out")


def assert_reads_the_same(old, new, where):
    """A new type may have more fields. One that takes its key from the others is the known limit."""
    if isinstance(old, dict):
        assert isinstance(new, dict), where
        for key, item in old.items():
            assert key in new, where
            assert_reads_the_same(item, new[key], where)
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            assert_reads_the_same(*pair, where)
    else:
        assert old == new, where


def check_values(old, new, languages, folder):
    drafts = Drafts(read_output(old), folder, for_round_trips=True).files
    valid = {path: text for path, text in drafts.items() if path.parent.name == "valid"}
    assert len(valid) > 100
    with (
        package_adapters(old, languages, 60) as before,
        package_adapters(new, languages, 60) as after,
    ):
        for path, text in valid.items():
            (file := folder / "document.json").write_text(text)
            for language in languages:
                first, second = (
                    check_round_trip(each[language], path.parents[1].name, file).get("typed")
                    for each in (before, after)
                )
                assert_reads_the_same(first, second, (language, path, text))


def test_python_reads_the_same_values_after_an_edit_that_passes(tmp_path):
    files = zip(("old", "new"), passing_edits(range(80)), strict=True)
    old, new = (generate(tmp_path / name, each, ["python"]) for name, each in files)
    check_values(old, new, ["python"], tmp_path)


@pytest.mark.soak
def test_old_programs_compile_and_read_the_same_in_three_languages(tmp_path, monkeypatch):
    files = zip(("old", "new"), passing_edits(range(1000, 1400)), strict=True)
    old, new = (generate(tmp_path / name, each, LANGUAGES) for name, each in files)
    compile_against(old, new, monkeypatch)
    check_values(old, new, LANGUAGES, tmp_path)
