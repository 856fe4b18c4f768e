"""A generated Python package as a service uses it, with nothing of ours beside it."""

import copy
import json
import pickle
import re
import subprocess
import sys
import tomllib
import zipfile

import msgspec
import pytest

from qortex import interop
from tests.codegen.folders import codegen, write
from tests.environments import run
from tests.runtime.packages import imported
from tests.support import CHECKOUT

TEXT, INTEGER = {"type": "string"}, {"type": "integer"}


def record(**fields):
    return {"type": "object", "required": [*fields], "properties": fields}


def reference(name):
    return {"$ref": f"#/definitions/{name}"}


SCHEMAS = {
    "order": record(quantity=INTEGER | {"minimum": 1})
    | {
        "properties": {
            "quantity": INTEGER | {"minimum": 1},
            "address": reference("Address"),
            "size": reference("Size"),
            "payment": {"oneOf": [reference("Refund"), reference("Charge")]},
            "stock": record(total=INTEGER) | {"additionalProperties": INTEGER},
            "pair": {"type": "array", "items": [TEXT, INTEGER]},
        },
        "definitions": {
            "Address": record(city=TEXT | {"minLength": 1}) | {"type": ["object", "null"]},
            "Size": {"enum": ["small", "large"]},
            "Refund": record(amount=INTEGER | {"maximum": -1}),
            "Charge": record(amount=INTEGER | {"minimum": 0}),
        },
    },
    "names": {"type": "array", "items": TEXT, "minItems": 1},
    "labels": {"type": "array", "items": TEXT},
}
SETTINGS = '[output."../out"]\nversion = "1.4.0"\npython_distribution = "shop-events"\n'
USE = """
from typing import assert_type

from contracts import Address, InvalidDocument, Names, Order, Size, dump, parse

try:
    order = parse(Order, b"")
    assert_type(order, Order)
    assert_type(parse(Names, ""), list[str])
    assert_type(dump(Address, Address(city="a")), bytes)
    assert parse(Size, "") != "small"
    order.qantity = 5
except InvalidDocument as error:
    assert_type(error.problems[0].pointer, str)
"""


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    (write(folder / "contracts", **SCHEMAS) / "codegen.toml").write_text(SETTINGS)
    codegen(folder / "contracts", folder / "out", "--language", "python")
    return folder / "out"


@pytest.fixture(scope="module")
def shop(output):
    with imported(output) as module:
        yield module


def faults(shop, *arguments):
    with pytest.raises(shop.InvalidDocument) as raised:
        shop.parse(*arguments)
    return [(each.code, each.pointer, each.line, each.column) for each in raised.value.problems]


def test_project_has_its_name_and_version_from_the_settings(output):
    project = tomllib.loads((output / "python/pyproject.toml").read_text())["project"]
    assert (project["name"], project["version"]) == ("shop-events", "1.4.0")


def test_package_imports_only_what_it_depends_on(output):
    project = tomllib.loads((output / "python/pyproject.toml").read_text())["project"]
    declared = {re.split("[<>=]", each)[0].replace("-", "_") for each in project["dependencies"]}
    code = "".join(each.read_text() for each in output.rglob("*.py"))
    found = set(re.findall(r"(?m)^ *(?:from (\w+)\S* import|import (\w+))", code))
    # Type checkers bring typing_extensions, and only they read that import.
    used = {a or b for a, b in found} - sys.stdlib_module_names - {"typing_extensions"}
    assert used == declared


def test_package_says_nothing_of_the_spool(output):
    texts = [each.read_text() for each in output.glob("python/**/*.*") if each.suffix != ".pyc"]
    assert (
        re.findall(r"(?i)emission|\brules\b|rule.count|spool|\bseed|PROTOCOL", "".join(texts)) == []
    )


@pytest.mark.parametrize("through", ["package", "runtime"])
def test_definition_is_parsed_and_dumped_by_its_own_schema(shop, through):
    calls = shop if through == "package" else interop
    assert calls.parse(shop.Address, '{"city": "a"}') == shop.Address(city="a")
    with pytest.raises(calls.InvalidDocument, match="city: must not be empty"):
        calls.dump(shop.Address, shop.Address(city=""))
    with pytest.raises(shop.InvalidDocument, match="is not one of small, large"):
        shop.parse(shop.Size, '"huge"')


def test_null_is_no_value_of_a_class(shop):
    with pytest.raises(shop.InvalidDocument, match="must not be null"):
        shop.parse(shop.Address, "null")


def test_aliases_that_python_cannot_tell_apart_are_given_by_name(shop):
    with pytest.raises(ValueError, match="is Labels and Names; give the name of one"):
        shop.parse(shop.Names, "[]")
    assert shop.parse("labels", "[]") == []
    assert faults(shop, "Names", "[]") == [("minItems", "", 1, 1)]


def test_type_of_another_package_is_refused(shop):
    with pytest.raises(ValueError, match="is no contract or definition of"):
        shop.parse(interop.get_contract("seed").type, "{}")


def test_each_problem_has_its_line_and_column(shop):
    text = '{"x": [{"pair": "]"}, []],\n "pair": ["a\\"", "b"],\n "\\u0061ddress": {}}'
    assert faults(shop, shop.Order, text) == [
        ("required", "/quantity", 1, 1),
        ("type", "/pair/1", 2, 18),
        ("required", "/address/city", 3, 18),
    ]


def test_mistyped_attribute_is_an_error(shop):
    with pytest.raises(AttributeError, match="qantity"):
        shop.parse(shop.Order, '{"quantity": 1}').qantity = 5


def test_unknown_fields_are_compared(shop):
    one, other = (shop.parse(shop.Order, f'{{"quantity": 1, "n": {n}}}') for n in (1, 2))
    assert one != other
    assert one == shop.Order(quantity=1, other_fields={"n": 1})


@pytest.mark.parametrize(
    "clone",
    [msgspec.structs.replace, copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))],
)
@pytest.mark.parametrize("others", [{}, {"n": 1, "other_fields": 2, "<other fields>": {"a": 3}}])
def test_copy_keeps_unknown_fields(shop, clone, others):
    document = {"quantity": 1} | others
    order = clone(shop.parse(shop.Order, json.dumps(document)))
    assert type(order) is shop.Order
    assert json.loads(shop.dump(shop.Order, order)) == document


def test_variant_is_the_one_that_the_value_conforms_to(shop):
    texts = (f'{{"quantity": 1, "payment": {{"amount": {n}}}}}' for n in (5, -5))
    assert [type(shop.parse(shop.Order, each).payment) for each in texts] == [
        shop.Charge,
        shop.Refund,
    ]


@pytest.mark.parametrize("number", ["9007199254740993.0", "1e23"])
def test_whole_number_that_a_float_may_have_changed_is_refused(shop, number):
    text = f'{{"quantity": 1e3,\n"payment": {{"amount": {number}}}}}'
    assert faults(shop, shop.Order, text) == [("inexact", "/payment/amount", 2, 23)]


def test_fastapi_recipe_takes_a_body_and_refuses_a_wrong_one():
    from fastapi.testclient import TestClient

    page = (CHECKOUT / "docs/types.md").read_text()
    [recipe] = re.findall(r"(?ms)^```python\n(from typing import Annotated.*?)^```", page)
    exec(recipe, names := {})
    client, sent = TestClient(names["app"]), {"url": "a", "title": "b", "id": 2**63 + 1}
    assert client.post("/references", json=sent).json() == sent
    refused = client.post("/references", json={"url": "a", "title": 1})
    assert refused.status_code == 422
    assert [each["loc"] for each in refused.json()["detail"]] == [["body", "title"]]
    assert client.post("/references", content=b"\xff").status_code == 422


@pytest.mark.package
@pytest.mark.parametrize("checker", [["mypy", "--strict"], ["pyright"]], ids=lambda each: each[0])
def test_strict_checker_finds_the_mistyped_attribute_and_nothing_else(output, checker):
    (output / "python/use.py").write_text(USE)
    (output / "python/pyrightconfig.json").write_text('{"typeCheckingMode": "strict"}')
    done = subprocess.run(
        [sys.executable, "-m", *checker, "use.py", "contracts"],
        cwd=output / "python",
        capture_output=True,
        text=True,
        check=False,
    )
    errors = re.findall(r".* error: .*", done.stdout)
    assert [each for each in errors if "qantity" not in each] == []
    assert errors, done.stderr


@pytest.mark.package
def test_wheel_is_typed_and_works_without_being_unpacked(output, tmp_path):
    (output / "python/.gitignore").write_text("*\n")
    run(sys.executable, "-m", "uv", "build", "--out-dir", tmp_path, output / "python")
    wheel = tmp_path / "shop_events-1.4.0-py3-none-any.whl"
    assert "contracts/py.typed" in zipfile.ZipFile(wheel).namelist()
    code = f"import sys; sys.path.insert(0, {str(wheel)!r}); from contracts import *\n"
    assert run(sys.executable, "-c", code + """print(parse(Order, '{"quantity": 2}'))""") == (
        "Order(quantity=2)\n"
    )
