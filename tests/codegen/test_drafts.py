import json

import pytest

from tests.codegen.folders import SPECIMENS, TEXT, codegen, contract, edit, record, write


def draft(folder, tmp_path):
    output = codegen(folder, tmp_path / "out", "-l", "go", "--draft-cases", tmp_path / "cases")
    return json.loads((tmp_path / "cases/index.json").read_text()), output


def test_each_draft_has_exactly_the_problem_that_it_states(specimen, tmp_path):
    entries, output = draft(SPECIMENS, tmp_path)
    for entry in entries:
        document = json.loads((tmp_path / "cases" / entry["file"]).read_text())
        found = [
            {"code": each.code, "pointer": each.pointer} for each in specimen.problems(document)
        ]
        assert found == ([entry["problem"]] if "problem" in entry else []), entry["id"]
    assert {entry["problem"]["code"] for entry in entries if "problem" in entry} == {
        *("type", "required", "additionalProperties", "propertyNames", "enum", "const", "not"),
        *("minimum", "maximum", "exclusiveMinimum", "multipleOf", "pattern", "uniqueItems"),
        *("minLength", "maxLength", "minItems", "maxItems", "maxProperties"),
    }
    assert [line for line in output.splitlines() if not line.startswith("wrote")] == [
        "specimen.v1.schema.json#/properties/window: cases for conditions are not drafted"
    ]
    assert draft(SPECIMENS, tmp_path)[0] == entries


@pytest.mark.parametrize(
    ("fields", "new_cases"),
    [
        (
            {"ticket": TEXT | {"maxLength": 3}},
            ["invalid/ticket-wrong-type", "invalid/ticket-null", "invalid/ticket-too-long", "valid/ticket-given"],
        ),
        ({"text": TEXT | {"maxLength": 4}}, ["invalid/text-too-long-2"]),
        ({"copy": {"description": "A copy.", "$ref": "#/properties/text"}}, ["invalid/copy-wrong-type", "valid/copy-given"]),
    ],
)  # fmt: skip
def test_edit_adds_only_the_cases_that_it_needs(tmp_path, fields, new_cases):
    folder = write(tmp_path / "contracts", note=contract(record(text=TEXT | {"maxLength": 9})))
    before, _ = draft(folder, tmp_path)
    edit(folder / "note.v1.schema.json", lambda schema: schema["properties"].update(fields))
    after, _ = draft(folder, tmp_path)
    assert after[: len(before)] == before
    assert [
        entry["id"].removeprefix("documents/note/") for entry in after[len(before) :]
    ] == new_cases


def test_case_that_the_released_contract_would_fail_is_only_recommended(tmp_path):
    folder = write(tmp_path / "contracts", note=contract(record(text=TEXT, ticket=TEXT)))
    write(folder / "released", note=contract(record(text=TEXT)))
    entries, _ = draft(folder, tmp_path)
    recommended = [each["id"].rpartition("/")[2] for each in entries if each.get("recommended")]
    assert recommended == ["ticket-wrong-type", "ticket-null"]


def test_text_that_no_guess_matches_comes_from_the_examples(tmp_path):
    ticket = TEXT | {"pattern": "^[A-Z]{3}-[0-9]{5}"}
    folder = write(tmp_path / "contracts", note=contract(record(ticket=ticket)))
    assert (
        'ticket: found no valid value; show one in the contract\'s "examples"'
        in draft(folder, tmp_path)[1]
    )
    write(folder, note=contract(record(ticket=ticket), example={"ticket": "ABC-12345"}))
    assert "ticket-text-before.json" in draft(folder, tmp_path)[1]
