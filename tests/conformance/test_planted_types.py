"""Plants faults in generated packages, to show that `conformance run --contracts` notices them.

Each fault has a contract of its own, so one run shows them all.
"""

import json
import re
import shutil

import pytest

from qortex.codegen import LANGUAGES
from tests.codegen.folders import codegen, program, record, variant, write
from tests.conformance.languages import TOOLS
from tests.support import qortex

TEXT, NUMBER = {"type": "string"}, {"type": "integer", "minimum": -9, "maximum": 9}
ORDER = record(
    ["id"],
    id=NUMBER,
    first=TEXT,
    last=TEXT,
    rate={"type": "number"},
    tags={"type": "array", "items": TEXT},
    step={"enum": [-1, 2]},
    event={"oneOf": [variant("paid", sum=NUMBER), variant("lost", why=TEXT)]},
    money={
        "oneOf": [
            record(["amount"], amount=NUMBER | {"maximum": -1}) | {"title": "Refund"},
            record(["amount"], amount=NUMBER | {"minimum": 0}) | {"title": "Charge"},
        ]
    },
)
FILES = {
    "python": "python/contracts/__init__.py",
    "typescript": "typescript/index.d.ts",
    "go": "go/types.go",
}
# For each language: the declaration to edit, where T is the contract's type, and what to replace.
FAULTS = {
    "dropped": {
        "python": ("T", "    last: str | UnsetType = UNSET\n", ""),
        "typescript": ("T", "  last?: string;\n", ""),
        "go": ("T", '\tLast *string `json:"last,omitzero"`\n', ""),
    },
    "misspelt": {
        "python": ("T", "last: str | UnsetType = UNSET", "lats: str | UnsetType = UNSET"),
        "typescript": ("T", "last?", "lats?"),
        "go": ("T", '"last,', '"lats,'),
    },
    "crossed": {
        "python": (
            "T",
            "first: str | UnsetType = UNSET",
            'first: str | UnsetType = __import__("msgspec").field(name="last", default=UNSET)',
            "last: str | UnsetType = UNSET",
            'last: str | UnsetType = __import__("msgspec").field(name="first", default=UNSET)',
        ),
        "typescript": ("T", "first?", "rate?", "rate?", "first?"),
        "go": ("T", '"first,', '"last,', '"last,', '"first,'),
    },
    "narrowed": {
        "python": ("T", "rate: float", "rate: int"),
        "typescript": ("T", "rate?: number", "rate?: bigint"),
        "go": ("T", "*float64", "*float32"),
    },
    "widened": {
        "python": ("T", "list[str]", "list[Any]"),
        "typescript": ("T", "string[]", "unknown[]"),
        "go": ("T", "[]string", "[]any"),
    },
    "unsigned": {
        "python": ("TStep", "-1", "1"),
        "typescript": ("TStep", "-1", "1"),
        "go": ("T", "ID int", "ID uint"),
    },
    "loosened": {
        "python": ("T", "id: int", "id: int = 0"),
        "typescript": ("T", "id:", "id?:"),
        "go": ("T", "ID int", "ID *int"),
    },
    "demanded": {
        "python": ("T", "last: str | UnsetType = UNSET", "last: str"),
        "typescript": ("T", "last?: string", "last: string | undefined"),
        "go": ("T", '"last,omitzero"', '"last"'),
    },
    "swapped": {
        "python": ("TEventPaid", 'tag="paid"', 'tag="lost"'),
        "typescript": ("TEventPaid", "TEventPaidKind", "TEventLostKind"),
        "go": ("TEvent", "*TEventPaid", "*TEventLost", "*TEventLost", "*TEventPaid"),
    },
    # Only the schemas tell a refund from a charge, so each declaration stays as it should be.
    "misread": {
        "python": (
            "_places.py",
            "/money/oneOf/0",
            "/money/oneOf/1",
            "/money/oneOf/1",
            "/money/oneOf/0",
        ),
        "go": ("TMoney", "/money/oneOf/0", "/money/oneOf/1", "/money/oneOf/1", "/money/oneOf/0"),
    },
}


def plant(output, language, contract, where, *edits):
    path = output / FILES[language]
    if where.endswith(".py"):
        path, span = path.with_name(where), rf'"{contract}\.v1[^)]*\)'
    else:
        name = where.replace("T", contract.title(), 1)
        span = rf"^(?:class |type |export \w+ |){name}\b.*?(?=^\w|\Z)"
    edits = [re.sub(r"\bT(?=Event)", contract.title(), each) for each in edits]
    swaps = dict(zip(edits[::2], edits[1::2], strict=True))

    def edited(found):
        return re.sub("|".join(map(re.escape, swaps)), lambda old: swaps[old[0]], found[0])

    text = path.read_text()
    changed = re.sub(span, edited, text, flags=re.MULTILINE | re.DOTALL)
    assert changed != text, f"{contract} was not planted in {language}"
    path.write_text(changed)


def run(output, *options, status):
    for name in ("npm", "go"):
        program(name)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in TOOLS.items():
            patch.setenv(name, value)
        return qortex("conformance", "run", "--contracts", output, *options, status=status)


@pytest.fixture(scope="module")
def noticed(tmp_path_factory):
    """The contract and language of each failure, in one run with every fault."""
    folder = tmp_path_factory.mktemp("planted")
    contracts = dict.fromkeys([*FAULTS, "sound"], ORDER)
    codegen(write(folder / "contracts", **contracts), folder / "out")
    for contract, by_language in FAULTS.items():
        for language, fault in by_language.items():
            plant(folder / "out", language, contract, *fault)
    results = json.loads(run(folder / "out", "--json", status=1).stdout)["results"]
    return {
        (contract, language)
        for result in results
        for contract in contracts
        if result["id"].split("/")[1].lower().startswith(contract)
        for language in filter(None, result.get("where", "").partition(":")[0].split(", "))
    }


def test_each_planted_fault_is_noticed_in_its_language_and_nothing_else_fails(noticed):
    assert noticed == {(fault, language) for fault in FAULTS for language in FAULTS[fault]}


@pytest.fixture
def output(tmp_path):
    codegen(write(tmp_path / "contracts", order=record(id=NUMBER)), tmp_path / "out")
    return tmp_path / "out"


@pytest.mark.parametrize("language", LANGUAGES)
def test_deleted_package_is_an_error(output, language):
    shutil.rmtree(output / language)
    assert re.search(f"out/{language}/.* is missing", run(output, status=1).stderr)


@pytest.mark.parametrize("file", FILES.values())
def test_package_without_its_types_is_an_error(output, file):
    (output / file).unlink()
    run(output, "--language", file.partition("/")[0], status=1)


def test_only_the_generated_packages_are_expected_and_chosen_names_hold(tmp_path):
    folder = write(tmp_path / "contracts", order=record(id=NUMBER))
    names = '"order.v1.schema.json#" = "Sale"\n"order.v1.schema.json#/properties/id field" = "n"'
    (folder / "codegen.toml").write_text(f"[names]\n{names}")
    codegen(folder, tmp_path / "out", "--language", "python")
    found = json.loads(run(tmp_path / "out", "--json", status=0).stdout)
    assert found["complete"]
    assert found["results"][0]["id"] == "types/Sale"


def test_bounded_run_says_how_many_fields_it_left_out(tmp_path):
    wide = record(**{f"f{number}": TEXT for number in range(30)})
    codegen(write(tmp_path / "contracts", a=wide, b=wide), tmp_path / "out", "-l", "python")
    text = run(tmp_path / "out", "--places", "22", status=0).stdout
    assert "incomplete: no document was drafted for 40 of 60 fields" in text


def test_documents_are_found_for_variants_that_state_no_type(tmp_path):
    """As in FHIR, where text would conform to every variant, and so to no `oneOf`."""
    variants = [{k: v for k, v in variant(f"v{n}").items() if k != "type"} for n in range(3)]
    codegen(
        write(tmp_path / "contracts", any={"oneOf": variants}), tmp_path / "out", "-l", "python"
    )
    assert "found no valid value" not in run(tmp_path / "out", status=0).stderr


def test_components_of_an_api_are_tested_with_their_examples(tmp_path):
    pet = record(name=TEXT) | {"example": {"name": "Tom"}}
    schemas = {"Pet": pet, "Owner": record(pet={"$ref": "#/components/schemas/Pet"})}
    folder = write(
        tmp_path / "contracts", api={"openapi": "3.0.3", "components": {"schemas": schemas}}
    )
    codegen(folder, tmp_path / "out", "-l", "python")
    results = json.loads(run(tmp_path / "out", "--json", status=0).stdout)["results"]
    assert {"types/Owner", "documents/pet/valid/example"} <= {each["id"] for each in results}


def test_package_is_still_expected_after_another_is_generated_alone(output):
    codegen(output.with_name("contracts"), output, "--language", "python")
    shutil.rmtree(output / "go")
    assert "go.mod is missing" in run(output, status=1).stderr


def test_value_that_fits_two_variants_is_expected_in_the_one_that_declares_most(tmp_path):
    either = {"anyOf": [record(a=TEXT), record(a=TEXT, b=TEXT)], "examples": [{"a": "", "b": ""}]}
    codegen(write(tmp_path / "contracts", either=either), tmp_path / "out", "-l", "python")
    assert ", 0 failed" in run(tmp_path / "out", status=0).stdout
