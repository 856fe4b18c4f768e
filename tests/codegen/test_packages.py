"""What the generated packages hold, and how they replace an earlier output."""

import re

import pytest

from qortex.codegen.writers import NOTICE
from tests.codegen.folders import TEXT, codegen, contract, program, record, write
from tests.codegen.packages import Packages
from tests.conformance.languages import TOOLS
from tests.environments import run
from tests.support import JS_CONSUMER

BOTH = ("-l", "typescript", "-l", "go")


@pytest.fixture
def notes(tmp_path):
    return write(tmp_path / "in", note=contract())


def settings(folder, text):
    (folder / "codegen.toml").write_text(f'[output."../out"]\n{text}')


def test_owners_packages_say_nothing_of_the_protocol(notes, tmp_path):
    codegen(notes, tmp_path / "out", *BOTH)
    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    words = re.compile("emission|rule|spool|seed|yaml", re.IGNORECASE)
    assert [path.name for path in files if words.search(path.read_text())] == []


def test_go_package_has_its_name_and_a_copy_has_the_path_of_its_module(
    notes, tmp_path, monkeypatch
):
    settings(notes, 'go_package = "events"\ngo_copies = ["../service/internal/events"]')
    assert "run `go mod init`" in codegen(notes, tmp_path / "out", "-l", "go", status=1)
    (service := tmp_path / "service").mkdir()
    (service / "go.mod").write_text("// Ours.\nmodule shop.example/service\n\ngo 1.24\n")
    codegen(notes, tmp_path / "out", "-l", "go")
    for name, value in TOOLS.items():
        monkeypatch.setenv(name, value)
    run(program("go"), "mod", "tidy", cwd=service)
    listed = run(program("go"), "list", "-f", "{{.Name}} {{.Error}}", "./...", cwd=service)
    assert listed.splitlines() == ["events <nil>", "jsondoc <nil>"]
    run(program("go"), "vet", "-trimpath", "./...", cwd=service)


def test_go_sum_is_replaced_only_in_a_generated_module(notes, tmp_path):
    (sums := tmp_path / "out/go/go.sum").parent.mkdir(parents=True)
    sums.write_text("mine")
    assert "go.sum: was not generated" in codegen(notes, tmp_path / "out", "-l", "go", status=1)
    sums.with_name("go.mod").write_text(f"// {NOTICE}\n")
    codegen(notes, tmp_path / "out", "-l", "go")
    assert "jsonschema" in sums.read_text()


def test_types_may_have_the_names_that_the_copied_code_uses(tmp_path):
    names = ["Schema", "Contract", "Problem", "Error", "Object", "Node", "File", "a.b", "a$2e$b"]
    text = "it's \\ \u2028 `${a}` */"
    definitions = {
        name: record(["a"], a={"const": text}, **{f"f{n}": TEXT}) for n, name in enumerate(names)
    }
    fields = {name: {"$ref": f"#/definitions/{name}"} for name in names}
    packages = Packages(tmp_path, {"note": record(**fields) | {"definitions": definitions}})
    valid = {name: {"a": text} for name in names}
    documents = {"note": [valid, valid | {"a.b": {"a": ""}}]}
    for answers in (
        packages.go_answers(documents),
        packages.typescript_answers(documents),
        packages.typescript_answers(documents, built=True),
    ):
        assert [each.get("value") or each["pointer"] for each in answers["note"]] == [
            valid,
            "/a.b/a",
        ]
    packages.check_typescript("")


PUBLISH = """
const [library, own, root] = process.argv.slice(1);
const { defaultSpool, publish } = await import(library);
const { Order, RewardSignal } = await import(own);
console.log(publish(defaultSpool("emissions", root), Order, "paid", {}));
try {
  publish(defaultSpool("emissions", root), RewardSignal, "a", {});
} catch (error) {
  console.log(error.message);
}
"""


def test_js_library_tells_a_packages_emissions_from_its_others_and_from_ours(tmp_path):
    anything = {"type": "object"}
    packages = Packages(tmp_path, dict.fromkeys(["order", "order_paid", "reward_signal"], anything))
    program("tsc")  # It is installed together with Ajv.
    (tmp_path / "node_modules").symlink_to(JS_CONSUMER / "node_modules")
    modules = JS_CONSUMER / "src/index.js", packages.output / "typescript/index.js"
    printed = run(program("node"), "--input-type=module", "-e", PUBLISH, *modules, tmp_path)
    path, refusal = printed.splitlines()
    assert "/order_project-paid_" in path
    assert refusal == "reward_signal would be taken for the built-in reward_signal; rename it"


NULL_IN_GO = """package main

import (
	"contracts"
	"fmt"
)

func main() { fmt.Println(contracts.Unmarshal([]byte("null"), new(contracts.Address))) }
"""


def test_null_is_no_value_of_a_definitions_type(tmp_path):
    address = record(street=TEXT) | {"type": ["object", "null"]}
    note = record(to={"$ref": "#/definitions/Address"}) | {"definitions": {"Address": address}}
    packages = Packages(tmp_path, {"note": note})
    answers = packages.typescript_answers({"Address": [None, {}], "note": [{"to": None}]})
    assert answers["Address"] == [{"code": "type", "pointer": ""}, {"value": {}}]
    assert answers["note"] == [{"value": {"to": None}}]
    (tmp_path / "main.go").write_text(NULL_IN_GO)
    printed = packages.go("run", "-trimpath", tmp_path / "main.go")
    assert printed == "line 1: the document: must not be null (type)\n"
