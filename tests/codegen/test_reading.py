"""Which of the user's files become contracts, and what they are called."""

import json

import pytest

from qortex.codegen import ContractError
from qortex.codegen.reading import read_sources, sources_from
from qortex.codegen.sources import DRAFT_7, bundle_name, role_of
from tests.codegen.kinds import TEXT, WHOLE, fields

ORDER = fields(sku=TEXT)


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("order.json", "order.v1"),
        ("order_paid.v12.schema.json", "order_paid.v12"),
        ("billing/OrderPaid.Schema.YML", "order_paid.v1"),
        ("HTTPOrder.schema.v2.yaml", "http_order.v2"),
        ("order.v1.0.schema.json", "order.v1"),
        ("order-1.2 (copy).json", "order_1_2_copy.v1"),
        ("schema.json", "schema.v1"),
        ("2027.json", "schema_2027.v1"),
        ("Café.json", "cafe.v1"),
        ("注文.json", "u6ce8_u6587.v1"),
    ],
)
def test_contract_is_named_for_its_file(file, name):
    assert bundle_name(file) == f"{name}.schema.json"
    assert bundle_name(bundle_name(file)) == bundle_name(file)


def test_every_file_of_a_folder_is_used_or_named(tmp_path):
    files = {
        "order.json": fields(to={"$ref": "parts/shared.json#/$defs/Town"}),
        "billing/refund.yaml": "type: object\nproperties:\n  on: {enum: [yes, 1e3]}\n",
        "parts/shared.json": {"$defs": {"Town": TEXT}},
        "definitions.json": {"definitions": {"Unused": TEXT}},
        "example.json": {"$schema": "./order.json", "type": "express"},
        "notes.txt": "Hello.",
        "released/order.json": ORDER,
        "out/go/schemas/index.json": {"order": {"file": "order.v1.schema.json", "type": "Order"}},
        "out/go/schemas/order.v1.schema.json": ORDER,
    }
    sources = read_sources([save(tmp_path, files)])
    assert sources.contracts == ["order.v1.schema.json", "refund.v1.schema.json"]
    assert sources.files["refund.v1.schema.json"]["properties"] == {"on": {"enum": ["yes", 1000]}}
    skipped = [line.partition(": skipped; ")[0] for line in sources.skipped]
    assert skipped == ["definitions.json", "example.json", "notes.txt", "out/go/", "released/"]
    assert sources_from({name: (tmp_path / name).read_bytes() for name in files}) == sources


def test_named_file_brings_the_files_that_it_refers_to(tmp_path):
    order = {"$id": "https://shop.example/s/order.json"} | fields(
        a={"$ref": "../a.yaml"}, b={"$ref": "https://shop.example/s/b.json"}
    )
    save(tmp_path, {"s/order.json": order, "a.yaml": "type: string", "s/b.json": WHOLE})
    [bundle] = read_sources([tmp_path / "s/order.json"]).files.values()
    assert bundle["definitions"] == {"a": TEXT, "b": WHOLE}


def test_remote_schema_is_taken_from_a_copy_that_has_its_id(tmp_path):
    address = "https://depot.example/town"
    save(tmp_path, {"order.json": fields(to={"$ref": address}), "town.json": TEXT})
    with pytest.raises(ContractError, match="with its address as its"):
        read_sources([tmp_path / "order.json"])
    save(tmp_path, {"town.json": TEXT | {"$id": address}})
    [bundle] = read_sources([tmp_path / "order.json"]).files.values()
    assert bundle["definitions"] == {"town": TEXT}


def test_file_as_an_editor_on_windows_saves_it_reads_the_same():
    text = json.dumps(ORDER, indent=2)
    saved = text.replace("\n", "\r\n").encode("utf-8-sig")
    for name in ("a.json", "a.yaml"):
        assert sources_from({name: saved}) == sources_from({name: text.encode()})


def test_each_definition_of_a_file_that_holds_nothing_else_is_a_contract(tmp_path):
    models = {"$defs": {"OrderPaid": fields(order={"$ref": "#/$defs/Order"}), "Order": ORDER}}
    sources = read_sources([save(tmp_path, {"models.v2.json": models})])
    assert sources.contracts == ["order.v2.schema.json", "order_paid.v2.schema.json"]
    assert list(sources.files["order.v2.schema.json"]["definitions"]) == ["OrderV2"]


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["events/admin.json", "plans/Admin.json"], ["events_admin.v1", "plans_admin.v1"]),
        (["admin.json", "plans/admin.json"], ["admin.v1", "plans_admin.v1"]),
        (["a/x/it.json", "b/x/it.json", "b/x/one.json"], ["a_x_it.v1", "b_x_it.v1", "one.v1"]),
        (["a/it.json", "a/it.v2.json", "b/it.json"], ["a_it.v1", "a_it.v2", "b_it.v1"]),
        (["a/it.json", "b/it.v2.json"], ["it.v1", "it.v2"]),
    ],
)
def test_files_with_one_name_are_named_by_their_folders(tmp_path, files, names):
    sources = read_sources([save(tmp_path, dict.fromkeys(files, ORDER))])
    assert sources.contracts == [f"{name}.schema.json" for name in names]


def test_two_files_with_one_name_in_one_folder_are_refused(tmp_path):
    save(tmp_path, {"order.json": ORDER, "order.yaml": ORDER})
    with pytest.raises(ContractError, match=r"order.json and order.yaml would be called order"):
        read_sources([tmp_path])


def test_definitions_whose_names_differ_only_in_spelling_are_all_contracts(tmp_path):
    save(tmp_path, {"all.json": {"$defs": {"LineItem": ORDER, "line_item": TEXT}}})
    assert read_sources([tmp_path]).contracts == [
        "line_item.v1.schema.json",
        "line_item_2.v1.schema.json",
    ]


def test_definitions_that_all_refer_to_each_other_share_one_bundle(tmp_path):
    ring = {f"D{n}": fields(next={"$ref": f"#/$defs/D{(n + 1) % 250}"}) for n in range(250)}
    sources = read_sources([save(tmp_path, {"ring.json": {"$defs": ring}})])
    assert list(sources.bundles()) == ["ring.definitions.v1.schema.json"]
    assert sources.ref("d7.v1.schema.json").pointer == "/definitions/D7"


@pytest.mark.parametrize("address", ["file://b.json", "file:b.json", "file://./b.json#"])
def test_file_address_names_a_neighbour(tmp_path, address):
    save(tmp_path, {"a.json": fields(b={"$ref": address}), "b.json": WHOLE})
    assert read_sources([tmp_path]).files["a.v1.schema.json"]["definitions"] == {"b": WHOLE}


def test_list_of_types_alone_is_a_contract(tmp_path):
    sources = read_sources([save(tmp_path, {"name.json": {"type": ["string", "null"]}})])
    assert sources.contracts == ["name.v1.schema.json"]


def test_listed_values_that_yaml_reads_as_no_text_give_a_warning(tmp_path):
    save(tmp_path, {"api.yaml": "type: string\nenum: [1.0, 1.1, true, next]"})
    [warning] = read_sources([tmp_path]).warnings
    assert warning.endswith("never allows 1.0, 1.1, true; put each in quotes")


@pytest.mark.parametrize(
    "schema", [{"fields": ORDER}, {"allOf": [{"title": "A"}]}, {"anyOf": [TEXT, True]}]
)
def test_contract_that_accepts_every_document_gives_a_warning(tmp_path, schema):
    [warning] = read_sources([save(tmp_path, {"a.schema.json": schema})]).warnings
    assert "a.schema.json#: it has no keyword that checks anything" in warning


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ({"swagger": "2.0", "definitions": {"Order": ORDER}}, "Swagger 2.0"),
        ({"asyncapi": "1.2.0", "info": {}}, "AsyncAPI 1.2.0"),
        ({"openapi": "4.0.0", "info": {}}, "OpenAPI 4.0.0"),
        ({"type": "record", "name": "Order", "fields": []}, "an Avro schema"),
        ({"apiVersion": "v1", "kind": "CustomResourceDefinition"}, "a Kubernetes CustomRes"),
    ],
)
def test_other_language_is_refused_by_its_name_even_with_a_draft(tmp_path, content, name):
    save(tmp_path, {"a.json": content | {"$schema": DRAFT_7}, "b.json": content})
    for path in (tmp_path, tmp_path / "b.json"):
        with pytest.raises(ContractError, match=f"json: it is {name}"):
            read_sources([path])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("api.json", {"components": {}}, "does not look like a schema"),
        ("empty.yaml", "", "does not look like a schema"),
        ("注" * 70 + ".json", ORDER, "too long"),
    ],
)
def test_named_file_that_gives_no_contract_is_refused(tmp_path, name, content, message):
    with pytest.raises(ContractError, match=message):
        read_sources([save(tmp_path, {name: content}) / name])


def test_broken_link_is_refused(tmp_path):
    (tmp_path / "order.json").symlink_to("gone.json")
    with pytest.raises(ContractError, match="is no regular file"):
        read_sources([tmp_path])


def test_lenient_reading_goes_on_after_a_refusal(tmp_path):
    sources = read_sources([save(tmp_path, {"a.json": "{", "b.json": ORDER})], lenient=True)
    assert (list(sources.refused), sources.contracts) == (
        ["a.v1.schema.json"],
        ["b.v1.schema.json"],
    )
    assert sources.origin("a.v1.schema.json", "") == "a.json#"


def test_teams_contract_that_looks_like_a_seed_is_its_own(tmp_path):
    schema = fields(rules={"type": "array"}, metadata=fields(rule_count=WHOLE))
    schema |= {
        "$comment": "role: ask the depot",
        "examples": [{"rules": [], "metadata": {"rule_count": 1}}],
    }
    sources = read_sources([save(tmp_path, {"seed.json": schema})])
    assert (sources.counts_rules, sources.warnings) == (frozenset(), ())
    assert role_of(sources.files["seed.v1.schema.json"]) == "emission"
    save(tmp_path, {"codegen.toml": 'counts_rules = ["seed"]'})
    assert "rule_count is not 0" in read_sources([tmp_path]).warnings[0]
