"""OpenAPI and AsyncAPI documents are files of definitions, and nothing later knows of them."""

import json

import jsonschema_rs
import pytest

from qortex.codegen import ContractError
from qortex.codegen.reading import sources_from
from qortex.codegen.sources import contract_name
from qortex.codegen.types import Model
from tests.codegen.kinds import TEXT, WHOLE, fields
from tests.codegen.packages import Packages

NULL = {"nullable": True}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def openapi(version="3.0.3", **schemas):
    return {"openapi": version, "info": {}, "paths": {}, "components": {"schemas": schemas}}


def read(document, lenient=False, **others):
    """`a__b_json=...` is the file a/b.json."""
    files = {"api_json": document} | others
    named = {name.replace("__", "/").replace("_", "."): each for name, each in files.items()}
    return sources_from({k: json.dumps(v).encode() for k, v in named.items()}, lenient=lenient)


def names(sources):
    return [contract_name(file) for file in sources.files]


def accepted(sources, contract, *documents):
    validator = jsonschema_rs.Draft7Validator(sources.files[f"{contract}.v1.schema.json"])
    return [each for each in documents if validator.is_valid(each)]


def union(*variants, keyword="oneOf", **mapping):
    discriminator = {"propertyName": "kind"} | ({"mapping": mapping} if mapping else {})
    return {keyword: [ref(each) for each in variants], "discriminator": discriminator}


def kinds(*tags):
    return [{"kind": tag} for tag in tags]


KINDED = fields("kind", kind=TEXT)
PETS = openapi(
    Cat=fields("kind", "name", kind=TEXT, name=TEXT | NULL),
    Dog=fields("kind", "name", kind=TEXT, name=TEXT, age=WHOLE | {"format": "int32"}),
    Pet=union("Cat", "Dog", cat="#/components/schemas/Cat", dog="Dog"),
)


def test_description_gives_packages_whose_union_holds_the_components(tmp_path):
    packages = Packages(tmp_path, {"pets": PETS})
    assert "warning" not in packages.messages
    assert packages.typed("pet", {"kind": "cat", "name": None}) == packages.python.Cat(name=None)
    assert packages.typed("pet", {"kind": "dog", "name": "a"}) == packages.python.Dog(name="a")
    assert "  age?: number;" in (packages.output / "typescript/index.d.ts").read_text()
    schemas = sorted(each.name for each in (packages.output / "go/schemas").iterdir())
    assert schemas == ["index.json", "pets.definitions.v1.schema.json"]


def test_draft_at_the_top_does_not_make_it_a_schema():
    sources = read(PETS | {"$schema": "http://json-schema.org/draft-07/schema#"})
    assert names(sources) == ["cat", "dog", "pet"]


def test_component_is_named_for_its_key_and_not_its_title():
    document = openapi(**{"simple-user": fields(a=TEXT) | {"title": "Person"}, "items": KINDED})
    assert list(Model(read(document)).types) == ["Items", "SimpleUser"]


def test_components_of_two_descriptions_are_named_by_their_files_where_they_clash():
    sources = read(openapi(Error=TEXT, Order=TEXT), shop_json=openapi(Error=WHOLE))
    assert names(sources) == ["api_error", "order", "shop_error"]
    assert accepted(sources, "shop_error", "a", 1) == [1]


@pytest.mark.parametrize("version", ["3.0.3", "3.1.0"])
@pytest.mark.parametrize(
    "schema",
    [
        TEXT | NULL,
        TEXT | {"enum": ["a"]} | NULL,
        {"const": "a"} | NULL,
        ref("Text") | NULL,
        {"allOf": [ref("Text")]} | NULL,
        {"allOf": [ref("Text"), {"description": "A text."} | NULL]},
        {"oneOf": [ref("Text"), {"type": "boolean"}]} | NULL,
    ],
)
def test_nullable_lets_null_past_every_keyword(version, schema):
    sources = read(openapi(version, Text=TEXT, It=schema))
    assert accepted(sources, "it", None, "a", 1) == [None, "a"]
    assert accepted(sources, "text", None) == []
    assert sources.warnings == ()


def test_nullable_false_allows_no_null():
    assert accepted(read(openapi(It=TEXT | {"nullable": False})), "it", None) == []


def test_nullable_outside_a_description_still_checks_nothing():
    sources = read(openapi(It=TEXT), other_json=TEXT | NULL)
    assert accepted(sources, "other", None) == []
    assert '"nullable" is no keyword' in sources.warnings[0]


@pytest.mark.parametrize(
    ("more", "low", "high"),
    [
        ({"format": "int32"}, -(2**31), 2**31 - 1),
        ({"format": "int64"}, -(2**63), 2**63 - 1),
        ({"format": "uint8", "minimum": -1, "maximum": 300}, 0, 255),
        ({"format": "int32", "minimum": 1, "exclusiveMinimum": True, "maximum": 9}, 2, 9),
    ],
)
def test_integer_format_gives_bounds(more, low, high):
    sources = read(openapi(It=WHOLE | more))
    assert accepted(sources, "it", low - 1, low, high, high + 1) == [low, high]


@pytest.mark.parametrize(("version", "expected"), [("3.0.3", [{"a": ""}]), ("3.1.0", [])])
def test_field_that_travels_one_way_is_optional_in_3_0(version, expected):
    one_way = {"id": TEXT | {"readOnly": True}, "secret": TEXT | {"writeOnly": True}}
    sources = read(openapi(version, It=fields("id", "secret", "a", a=TEXT, **one_way)))
    assert accepted(sources, "it", {}, {"a": ""}) == expected


@pytest.mark.parametrize(("version", "expected"), [("3.0.3", ["a", "ab"]), ("3.1.0", ["a"])])
def test_keyword_beside_a_reference_counts_only_in_3_1(version, expected):
    sources = read(openapi(version, Text=TEXT, It=ref("Text") | {"maxLength": 1}))
    assert accepted(sources, "it", "a", "ab") == expected


def test_anchor_in_a_component_is_found():
    document = openapi("3.1.0", Text=TEXT | {"$anchor": "text"}, It={"$ref": "#text"})
    assert accepted(read(document), "it", "a", 1) == ["a"]


@pytest.mark.parametrize(
    ("schemas", "tags"),
    [
        ({"Pet": union("Cat", "Dog")}, ["Cat", "Dog"]),
        ({"Pet": union("Cat", "Dog", keyword="anyOf", cat="Cat")}, ["cat", "Dog"]),
        ({"Pet": union("Cat", "Dog", cat="Cat", kitten="Cat", dog="Dog")}, ["cat", "kitten", "dog"]),
        # Variants that list their own tags need no names.
        ({"Cat": fields(kind={"const": "cat"}), "Dog": fields(kind={"enum": ["dog"]}), "Pet": union("Cat", "Dog")}, ["cat", "dog"]),
        # Each takes its tag from a list that they share.
        ({"Base": fields(kind={"enum": ["cat", "dog", "kitten"]}), "Cat": {"allOf": [ref("Base")]}, "Dog": {"allOf": [ref("Base")]}, "Pet": union("Cat", "Dog", cat="Cat", dog="Dog")}, ["cat", "dog"]),
        # Each extends the union that lists it.
        ({"Cat": {"allOf": [ref("Pet")]}, "Dog": {"allOf": [ref("Pet")]}, "Pet": KINDED | union("Cat", "Dog")}, ["Cat", "Dog"]),
        # One variant extends another.
        ({"Dog": {"allOf": [ref("Cat"), fields(a=TEXT)]}, "Pet": union("Cat", "Dog")}, ["Cat", "Dog"]),
        ({"Dog": {"allOf": [ref("Cat")]}, "Pet": union("Cat", "Dog")}, ["Cat", "Dog"]),
        # Another union has other tags for them.
        ({"Pet": union("Cat", "Dog"), "Toy": union("Cat", "Dog", cat="Cat", dog="Dog")}, ["Cat", "Dog"]),
    ],
)  # fmt: skip
def test_discriminator_chooses_the_variant(schemas, tags):
    sources = read(openapi(**{"Cat": KINDED, "Dog": KINDED} | schemas))
    tried = kinds("Cat", "cat", "kitten", "Dog", "dog", "fish")
    assert accepted(sources, "pet", *tried) == kinds(*tags)


def test_discriminator_of_numbers_is_left_to_the_variants():
    variants = {
        name: fields(kind=WHOLE | {"minimum": n, "maximum": n}) for n, name in enumerate("AB")
    }
    sources = read(openapi(**variants, It=union("A", "B", **{"0": "A", "1": "B"})))
    assert accepted(sources, "it", *kinds(0, 1, 2)) == kinds(0, 1)


def test_subclass_gets_the_tag_that_its_parent_maps_to_it():
    parent = KINDED | {"discriminator": {"propertyName": "kind", "mapping": {"cat": "Cat"}}}
    child = {"allOf": [ref("Pet"), fields(lives=WHOLE)]}
    sources = read(openapi(Pet=parent, Cat=child, Stored=child))
    assert accepted(sources, "cat", *kinds("cat", "dog")) == kinds("cat")
    assert accepted(sources, "pet", *kinds("cat", "dog")) == kinds("cat", "dog")
    assert accepted(sources, "stored", *kinds("cat", "dog")) == kinds("cat", "dog")


def test_schemas_in_other_files_are_read_as_part_of_the_description():
    cat = fields("kind", kind=TEXT, name=TEXT | NULL)
    document = openapi(Cat={"$ref": "parts/cat.json"}, Dog=KINDED, Pet=union("Cat", "Dog"))
    model = Model(sources := read(document, parts__cat_json=cat))
    assert (names(sources), sources.warnings, sources.skipped) == (["cat", "dog", "pet"], (), ())
    assert accepted(sources, "pet", {"kind": "Cat", "name": None}, {"kind": "cat"}) == [
        {"kind": "Cat", "name": None}
    ]
    assert [each.shape.name for each in model.types["Pet"].members] == ["Cat", "Dog"]


def test_schema_files_beside_a_description_keep_their_names():
    messages = {"paid": {"payload": {"$ref": "events/order.json"}}, "user": {"payload": WHOLE}}
    document = {"asyncapi": "3.0.0", "components": {"messages": messages}}
    sources = read(document, events__order_json=KINDED, events__user_json=TEXT)
    assert names(sources) == ["api_user", "order", "paid", "user"]


def test_message_that_two_descriptions_share_is_one_contract():
    document = {"asyncapi": "3.0.0", "components": {"messages": {"paid": {"$ref": "all.json#/a"}}}}
    sources = read(document, shop_json=document, all_json={"a": {"payload": KINDED}})
    assert names(sources) == ["paid"]


def test_union_inside_a_union_needs_no_tag_of_its_own():
    schemas = {"Cat": KINDED, "Dog": KINDED, "Cats": union("Cat"), "Pet": union("Cats", "Dog")}
    assert accepted(read(openapi(**schemas)), "pet", *kinds("Cat", "Cats")) == kinds("Cat")


def test_fault_refuses_only_the_contracts_that_lead_to_it():
    schemas = {"Bad": {"$ref": "gone.json"}, "User": fields(a=ref("Bad")), "Good": TEXT}
    sources = read(openapi(**schemas, Ring={"allOf": [ref("Ring")]}), lenient=True)
    assert names(sources) == ["good"]
    assert [*map(contract_name, sources.refused)] == ["bad", "user", "ring"]
    assert list(sources.bundles()["api.definitions.v1.schema.json"]["definitions"]) == ["Good"]


@pytest.mark.parametrize(
    "document",
    [
        openapi(Pet=union("Pet", cat="Gone")),
        {"asyncapi": "3.0.0", "channels": {"a": {"$ref": "#/gone"}}},
    ],
)
def test_reference_to_nothing_is_refused(document):
    with pytest.raises(ContractError, match="one leads to nothing local"):
        read(document)


def test_examples_are_kept_unless_they_are_invalid():
    sources = read(openapi(Good=TEXT | {"example": "a"}, Bad=TEXT | {"example": 1}))
    assert [each["examples"] for each in sources.files.values()] == [[], ["a"]]
    [warning] = sources.warnings
    assert warning.startswith("api.json#/components/schemas/Bad/example: 1 is not of type")


def test_payloads_of_asyncapi_2_are_contracts():
    message = {"$ref": "#/components/messages/paid"}
    options = [message, {"name": "orderLost", "payload": WHOLE}, {"payload": WHOLE}]
    document = {
        "asyncapi": "2.6.0",
        "channels": {
            "orders": {
                "subscribe": {"message": {"oneOf": options}},
                "publish": {"message": message},
            },
            "user/left": {"publish": {"message": {"payload": TEXT}}},
        },
        "components": {
            "messages": {"paid": {"payload": ref("Order"), "examples": [{"payload": {"n": 1}}]}},
            "schemas": {"Order": fields(n=WHOLE)},
        },
    }
    sources = read(document)
    assert names(sources) == [
        "order",
        "order_lost",
        "orders_subscribe_3",
        "paid",
        "user_left_publish",
    ]
    assert accepted(sources, "paid", {"n": 1}, {"n": ""}) == [{"n": 1}]
    assert sources.files["paid.v1.schema.json"]["examples"] == [{"n": 1}]


def test_payloads_of_asyncapi_3_are_contracts():
    def wrapped(language, schema):
        return {"payload": {"schemaFormat": language, "schema": schema}}

    messages = {
        "ping": {"payload": ref("Ping")},
        "pong": {"payload": WHOLE},
        "shared": {"$ref": "common.json#/shared"},
        "wrapped": wrapped("application/schema+json;version=draft-07", TEXT),
        "avro": wrapped("application/vnd.apache.avro;version=1.9.0", {"type": "record"}),
    }
    document = {
        "asyncapi": "3.0.0",
        "channels": {"all": {"messages": messages}},
        "components": {"schemas": {"Ping": TEXT, "Pong": TEXT}},
    }
    sources = read(document, common_json={"shared": {"payload": WHOLE}})
    assert names(sources) == ["ping", "pong", "pong_message", "shared", "wrapped"]
    assert accepted(sources, "wrapped", "a", 1) == ["a"]
    [skipped] = sources.skipped
    assert "avro/payload/schema: skipped; it is application/vnd.apache.avro" in skipped


def test_description_without_schemas_is_named_as_skipped():
    assert "no components.schemas" in read(openapi()).skipped[0]


def damaged(node):
    """`node` with one value inside it replaced by one of another kind, in every way."""
    for step in node if isinstance(node, dict) else range(len(node) * isinstance(node, list)):
        inner = damaged(node[step]) if isinstance(node[step], dict | list) else ()
        for value in (None, True, 1, "a", [], [1], {}, {"$ref": "#"}, *inner):
            (copy := node.copy())[step] = value
            yield copy


def test_damaged_description_is_read_or_refused_with_a_message():
    message = {"name": "a", "payload": ref("Pet"), "examples": [{"payload": 1}]}
    channel = {"messages": {"pet": message}, "publish": {"message": {"oneOf": [message]}}}
    cat = {"allOf": [ref("Pet"), fields("kind", kind={"type": "string", "enum": ["a", "b"]})]}
    schemas = {"Cat": cat | NULL, "Pet": union("Cat", a="Cat"), "N": WHOLE | {"format": "int8"}}
    document = {"asyncapi": "3.0.0", "channels": {"c": channel}, "components": {"schemas": schemas}}
    outcomes = [Model(read(each, lenient=True)).sources.refused for each in damaged(document)]
    assert {reason[:8] for refused in outcomes for reason in refused.values()} == {"api.json"}
