"""Documents with every allowed construct are decoded and written back in each language."""

import json
import os
import random
import shutil
import typing
from pathlib import Path

import jsonschema
import msgspec
import pytest

from tests.codegen.folders import SPECIMEN, program
from tests.conformance.languages import TOOLS
from tests.environments import run
from tests.support import JS_CONSUMER

PROBLEMS = json.loads(Path(__file__).with_name("specimen_problems.json").read_text())
SCALARS = {
    "string": ["", "a", "abc", "1", "null", "true", "é🚀<\n"],
    "integer": [0, 1, 2, 4.0, 9, 2**53 - 2],
    "number": [0, 1, 0.25, -1e300],
    "boolean": [True, False],
    "null": [None],
}
ANYTHING = [None, False, 0, "", [], {}, [1, None], {"a": {"A": 0.5}}]
ORACLE = jsonschema.Draft7Validator(SPECIMEN)


def guess(node, chance):
    if "$ref" in node:
        return guess(SPECIMEN["definitions"][node["$ref"].rpartition("/")[2]], chance)
    if members := node.get("anyOf") or node.get("oneOf"):
        return guess(chance.choice(members), chance)
    if values := [node["const"]] if "const" in node else node.get("enum"):
        value = chance.choice(values)
        return chance.choice([value, float(value)]) if type(value) is int else value
    kind = chance.choice(node["type"]) if isinstance(node.get("type"), list) else node.get("type")
    if kind == "array":
        return [guess(node.get("items", {}), chance) for _ in range(chance.randrange(3))]
    if kind == "object" and "properties" in node:
        required = node.get("required", ())
        return {
            name: guess(field, chance)
            for name, field in node["properties"].items()
            if name in required or chance.random() < 0.6
        }
    if kind == "object":
        keys = chance.sample(["a", "A", ""], chance.randrange(3))
        return {key: guess(node.get("additionalProperties", {}), chance) for key in keys}
    return chance.choice(SCALARS.get(kind, ANYTHING))


@pytest.fixture(scope="module")
def documents():
    chance, least = random.Random(1), SPECIMEN["examples"][0]
    guesses = (
        least | {name: guess(field, chance)}
        for name, field in SPECIMEN["properties"].items()
        for _ in range(40)
    )
    found = list({json.dumps(each): each for each in guesses if ORACLE.is_valid(each)}.values())
    assert {key for each in found for key in each} == SPECIMEN["properties"].keys() - {"secret"}
    return found


def with_unknown_fields(documents):
    """A reader that ignored letter case would take these for `note` and `owner`."""
    return [each | {"NOTE": "x", "Owner": {"name": "x"}} for each in documents]


def exactly(value):
    """Python counts True as 1, which JSON does not."""
    return json.dumps(json.loads(json.dumps(value), parse_int=float), sort_keys=True, indent=0)


def test_python_writes_back_what_it_read(specimen, documents):
    sent = documents + with_unknown_fields(documents)
    assert exactly([specimen.checked(specimen.typed(each)) for each in sent]) == exactly(sent)


def test_python_types_are_precise(specimen):
    types = specimen.package.module
    hints = {field.encode_name: field.type for field in msgspec.structs.fields(specimen.type)}
    unset = msgspec.UnsetType
    assert hints["owner"] == types.Person | None
    assert hints["level"] == typing.Literal["low", "very-high"] | unset | None
    assert hints["signed"] == typing.Literal[True] | unset
    assert hints["counts"] == dict[str, int] | unset
    assert hints["undo"] == types.Edit | types.StepRunCommand | unset | None
    assert [name for name, hint in hints.items() if "Any" in str(hint)] == [
        "<other fields>",
        "anything",
        "facts",
        "bag",
    ]
    assert specimen.typed(SPECIMEN["examples"][1]).step.kind == "run-command"


def test_go_writes_back_what_it_read(generated, documents, tmp_path):
    module = shutil.copytree(generated / "go", tmp_path / "go")
    shutil.copytree(Path(__file__).with_name("echo"), module / "echo")
    assert run(program("gofmt"), "-l", module) == ""
    sent = json.dumps(with_unknown_fields(documents))
    cached = os.environ | TOOLS
    written = run(program("go"), "run", "-trimpath", "./echo", cwd=module, input=sent, env=cached)
    assert exactly(json.loads(written)) == exactly(with_unknown_fields(documents))


TYPESCRIPT = """
import type { Documents, Edit, Person, Specimen } from "./index";

const documents: Documents["specimen"][] = DOCUMENTS;
const least = documents[0];
const lines = (step: Specimen["step"]): number => (step.kind === "edit" ? step.lines : 0);
const wrong = [
  // @ts-expect-error
  least.colur,
  // @ts-expect-error
  { name: "a", scoep: {} } satisfies Person,
  // @ts-expect-error
  { kind: "run-command", lines: 1 } satisfies Edit,
  // @ts-expect-error
  { ...least, counts: { a: "1" } } satisfies Specimen,
  // @ts-expect-error
  { ...least, colour: null } satisfies Specimen,
  // @ts-expect-error
  { ...least, revision: 4 } satisfies Specimen,
];
console.log(JSON.stringify(documents));
"""


def test_typescript_takes_every_valid_document_and_no_misspelt_field(
    generated, documents, tmp_path
):
    manifest = shutil.ignore_patterns("package.json")
    shutil.copytree(generated / "typescript", tmp_path, dirs_exist_ok=True, ignore=manifest)
    (tmp_path / "echo.ts").write_text(TYPESCRIPT.replace("DOCUMENTS", json.dumps(documents)))
    (tmp_path / "console.d.ts").write_text("declare const console: { log(text: string): void };")
    options = ["--strict", "--lib", "es5", "--module", "nodenext"]
    run(program("tsc"), *options, "echo.ts", "console.d.ts", cwd=tmp_path)
    assert exactly(json.loads(run(program("node"), tmp_path / "echo.js"))) == exactly(documents)


def test_plain_ajv_compiles_the_bundle_without_a_warning(generated):
    program("tsc")  # It is installed together with Ajv.
    script = """
        console.warn = console.log;
        const schema = require(process.argv[1]);
        console.log(new (require("ajv"))().compile(schema)(schema.examples[0]));"""
    bundled = generated / "typescript/schemas/specimen.v1.schema.json"
    assert run(program("node"), "-e", script, bundled, cwd=JS_CONSUMER) == "true\n"


@pytest.mark.parametrize("row", PROBLEMS, ids=lambda row: json.dumps(row["change"]))
def test_problem_is_reported_in_the_member_that_the_value_chose(specimen, row):
    problems = specimen.problems(SPECIMEN["examples"][0] | row["change"])
    expected = [(row["code"], row["pointer"])] if "code" in row else []
    assert [(problem.code, problem.pointer) for problem in problems] == expected


def test_every_invalid_guess_has_a_problem(specimen):
    chance, fields = random.Random(2), list(SPECIMEN["properties"].values())
    for name in list(SPECIMEN["properties"]) * 20:
        document = SPECIMEN["examples"][0] | {name: guess(chance.choice(fields), chance)}
        assert bool(specimen.problems(document)) != ORACLE.is_valid(document), document


def test_deprecation_reaches_every_language(generated):
    expected = {
        "python/contracts/__init__.py": "Deprecated. A field on its way out.",
        "typescript/index.d.ts": "A field on its way out.\n   * @deprecated\n   */\n  legacy?",
        "go/types.go": "// Deprecated: new documents should not use it.\n\tLegacy ",
    }
    assert [file for file in expected if expected[file] not in (generated / file).read_text()] == []


def test_python_field_of_a_named_type_keeps_its_own_description(generated):
    code = (generated / "python/contracts/__init__.py").read_text()
    assert "Deprecated. A deprecated reference." in code


@pytest.mark.parametrize(
    "line",
    [
        "| `owner` | [Person](#person), or null | yes | A required reference that may be null. |",
        "| `format` | [SpecimenFormat](#specimenformat): always `specimen` | yes | A constant text. |",
        "| `legacy` | string |  | **Deprecated.** A field on its way out. |",
        "| `grid` | list of (list of (number, or null)), length at most 2 |  | A list of lists whose items may be null. |",
        "| `secret` | not allowed |  | A field that must be absent. |",
        '| `content-type` | string |  | No identifier. */ """ \\\\ \\| \\<b> and a second line" stay text. |',
        "Value: map of [SpecimenTeamsValue](#specimenteamsvalue).",
        "Value: [Edit](#edit) if `kind` is `edit`; or [StepRunCommand](#stepruncommand) if `kind` is `run-command`.",
        "| `team` | string |  | A team. |",
    ],
)
def test_reference_describes_each_construct(generated, line):
    assert line in (generated / "fields.md").read_text().splitlines()
