"""A team's own contracts, and later versions, from the schema to the handler."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from qortex import interop
from qortex.interop import all_contracts, get_contract
from tests.codegen.folders import SPECIMEN, TEXT, codegen, contract, edit, variant, write
from tests.environments import make_environment, run, uv
from tests.support import CHECKOUT, qortex, seed

EXAMPLES = CHECKOUT / "docs/examples"


def python(code, contracts):
    return run(sys.executable, "-c", code, env=os.environ | {"QORTEX_CONTRACTS": str(contracts)})


def test_own_emission_is_published_and_consumed_typed(specimen):
    document = specimen.typed(SPECIMEN["examples"][1])
    assert interop.emit_artifact(document, "specimen", "shop").name.startswith("specimen_shop_")
    seen = []
    interop.consume_emissions(lambda each: seen.append(each.document), types=[specimen.type])
    assert seen == [document]


def test_consumer_without_the_contract_leaves_the_emission_pending(specimen, monkeypatch):
    path = interop.emit_artifact(SPECIMEN["examples"][0], "specimen", "shop")
    monkeypatch.delenv("QORTEX_CONTRACTS")
    interop.consume_emissions(pytest.fail)
    assert path.exists()


def test_bare_yaml_scalar_is_read_as_the_chosen_member_asks(specimen, tmp_path):
    text = "format: specimen\nowner: {name: 12e4567}\nstep: {kind: edit, lines: 1}\n"
    (tmp_path / "any.yaml").write_text(text)
    assert interop.load_document(tmp_path / "any.yaml").document.owner.name == "12e4567"


def test_config_key_adds_the_contracts(generated, home):
    (home / ".claude").mkdir()
    relative = os.path.relpath(generated, home / ".claude")
    (home / ".claude/qortex-consumers.yaml").write_text(f"contracts: [{relative}]\n")
    (home / "a.json").write_text(json.dumps(SPECIMEN["examples"][0]))
    assert "valid specimen" in qortex("interop", "validate", home / "a.json").stdout


@pytest.mark.parametrize("contracts", ["", "'specimen'"])
def test_load_document_finds_the_contracts_of_the_config_file(generated, home, contracts):
    (home / ".claude").mkdir()
    (home / ".claude/qortex-consumers.yaml").write_text(f"contracts: [{generated}]\n")
    (home / "a.json").write_text(json.dumps(SPECIMEN["examples"][0]))
    code = f"from qortex.interop import load_document as f; print(f('a.json', {contracts}))"
    assert run(sys.executable, "-c", code, cwd=home).strip() == "<specimen 'a.json'>"


def test_unrelated_module_with_the_packages_name_is_not_taken_for_it(generated, home):
    (home / "contracts.py").write_text("class Specimen: ...\n")
    code = "from qortex.interop import get_contract; get_contract('specimen').type"
    environment = os.environ | {"QORTEX_CONTRACTS": str(generated)}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=home, env=environment, capture_output=True, check=False
    )
    assert b"`import contracts` finds other code" in done.stderr


def test_contract_may_be_a_tagged_union(tmp_path):
    union = contract({"oneOf": [variant("a", text=TEXT), variant("b")]}, example={"kind": "b"})
    codegen(write(tmp_path / "in", note=union), tmp_path / "out", "-l", "python")
    code = """
import sys
from qortex.interop import consume_emissions, emit_artifact
sys.path.append(sys.argv[0])
from contracts import Note, NoteA
emit_artifact(NoteA(text="hi"), "note", "shop")
consume_emissions(lambda each: print(each.document, each.document.kind), types=[Note])"""
    code = code.replace("sys.argv[0]", repr(str(tmp_path / "out/python")))
    assert python(code, tmp_path / "out") == "NoteA(text='hi') a\n"


def test_output_without_python_validates_but_has_no_types(tmp_path, monkeypatch):
    codegen(write(tmp_path / "in", note=contract()), tmp_path / "out", "-l", "typescript")
    monkeypatch.setenv("QORTEX_CONTRACTS", str(tmp_path / "out"))
    assert get_contract("note").problems({"text": 1})[0].pointer == "/text"
    with pytest.raises(interop.ConfigError, match="no Python types"):
        get_contract("note").typed({})


def test_folder_that_was_not_generated_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("QORTEX_CONTRACTS", str(tmp_path))
    with pytest.raises(interop.ConfigError, match="not a folder that"):
        all_contracts()


def test_two_outputs_with_different_contracts_of_one_name_are_refused(tmp_path, monkeypatch):
    for name in "ab":
        codegen(
            write(tmp_path / "in", note=contract(description=name)), tmp_path / name, "-l", "go"
        )
    monkeypatch.setenv("QORTEX_CONTRACTS", f"{tmp_path / 'a'}{os.pathsep}{tmp_path / 'b'}")
    with pytest.raises(interop.ConfigError, match="note is also in"):
        all_contracts()


def test_package_that_another_hides_is_refused(specimen, generated, tmp_path, monkeypatch):
    assert specimen.type.__module__ == "contracts"
    other = shutil.copytree(generated, tmp_path / "other")
    bundled = other / "python/contracts/schemas/specimen.v1.schema.json"
    edit(bundled, lambda schema: schema.update(description="Another."))
    monkeypatch.setenv("QORTEX_CONTRACTS", str(other))
    with pytest.raises(interop.ConfigError, match="finds other code"):
        get_contract("specimen").typed(SPECIMEN["examples"][0])


def test_output_of_an_earlier_release_says_to_generate_again_and_loses_nothing(tmp_path):
    output = shutil.copytree(Path(__file__).with_name("output_of_0_2_0"), tmp_path / "out")
    start = f"import sys; sys.path.append({str(output / 'python')!r})"
    refused = """
from contracts import Deploy
from qortex.interop import *

publish_emissions([{"service": "till", "outcome": "live"}], "deploy", "shop")
for call in (
    lambda: parse(Deploy, b'{"service": "cart", "outcome": "live"}'),
    lambda: dump(Deploy, Deploy(service="cart", outcome="live")),
    lambda: consume_emissions(lambda each: each.document, types=[Deploy]),
):
    try:
        call()
    except ConfigError as error:
        print(str(error).rpartition("; ")[2])
"""
    assert python(start + refused, output) == "run `qortex codegen` again\n" * 3
    codegen(EXAMPLES / "contracts", output)
    assert python(start + USE, output) == "TILL True\nCART True\n"


def test_second_version_of_the_seed_rolls_out_with_nothing_failed(tmp_path):
    folder = shutil.copytree(CHECKOUT / "contracts", tmp_path / "contracts")
    second = shutil.copy(folder / "seed.v1.schema.json", folder / "seed.v2.schema.json")
    edit(second, lambda schema: schema["properties"].update(version=TEXT))
    edit(second, lambda schema: schema["examples"][0].update(version="2026.1"))
    codegen(folder, tmp_path / "new", "-l", "python")
    upgraded = os.environ | {"QORTEX_CONTRACTS": str(tmp_path / "new")}
    for name, version in (("one.json", 1), ("two.json", "2026.1")):
        (tmp_path / name).write_text(json.dumps(seed(version=version)))
        qortex("interop", "publish", tmp_path / name, env=upgraded)

    seen = []
    interop.consume_seeds(lambda each: seen.append(each.document.version))
    assert seen == [1]
    assert "v2" in qortex("interop", "status").stdout
    [waiting] = interop.get_interop_config().seeds.pending.glob("v2/*.yaml")
    assert "valid seed.v2" in qortex("interop", "validate", waiting, env=upgraded).stdout

    code = """
from qortex.interop import consume_seeds
consume_seeds(lambda each: print(type(each.document).__name__), types=["seed", "seed.v2"])"""
    assert python(code, tmp_path / "new") == "SeedV2\n"
    assert not waiting.exists()
    assert list(interop.get_interop_config().seeds.failed.rglob("*.yaml")) == []


USE = """
from contracts import Deploy
from qortex.interop import Document, consume_emissions, emit_artifact

def show(emission: Document[Deploy]) -> None:
    print(emission.document.service.upper(), isinstance(emission.document, Deploy))

emit_artifact(Deploy(service="cart", outcome="live"), "deploy", "shop")
consume_emissions(show, types=[Deploy])
"""


@pytest.mark.package
def test_team_uses_its_own_contract_from_an_installed_wheel(tmp_path, monkeypatch):
    uv("build", "--wheel", "--out-dir", tmp_path / "dist", CHECKOUT)
    [wheel] = (tmp_path / "dist").glob("*.whl")
    programs = make_environment(tmp_path / "env", wheel)
    monkeypatch.chdir(tmp_path)
    shutil.copytree(EXAMPLES / "contracts", "contracts")
    generate = [programs / "qortex", "codegen", "contracts", "--output", "out"]
    run(*generate, status=1)
    run(*generate, "--language", "go", "--language", "typescript", "--draft-cases", "cases")

    uv("pip", "install", "--python", tmp_path / "env", f"{wheel}[codegen]", "mypy")
    run(*generate)
    monkeypatch.setenv("QORTEX_CONTRACTS", "out")
    monkeypatch.setenv("PYTHONPATH", "out/python")
    (tmp_path / "use.py").write_text(USE)
    assert run(programs / "python", "use.py") == "CART True\n"
    run(
        programs / "mypy",
        "--strict",
        "use.py",
        env=os.environ | {"MYPYPATH": "out/python", "PYTHONPATH": ""},
    )

    released = shutil.copytree("contracts", "released")
    edit(
        tmp_path / "contracts/deploy.v1.schema.json",
        lambda schema: schema["properties"]["service"].update(minLength=2),
    )
    assert "bound-tightened" in run(
        programs / "qortex", "interop", "compat", released, "contracts", status=1
    )
