"""What codegen.toml changes, and that each line which a message prints does what it says."""

import json
import re

import jsonschema_rs
import pytest

from qortex.codegen import LANGUAGES, ContractError
from qortex.codegen.reading import sources_from
from qortex.codegen.types import Model
from qortex.codegen.writers import go, python, typescript
from tests.codegen.kinds import TEXT, WHOLE, fields

SAFE = 2**53 - 1
ADDRESS = {"$ref": "#/$defs/Address"}


def read(settings="", files=None, **schemas):
    named = (files or {}) | {f"{name}.json": each for name, each in schemas.items()}
    contents = {name: json.dumps(each).encode() for name, each in named.items()}
    return sources_from(contents | {"codegen.toml": settings.encode()})


def accepted(settings, schema, *documents):
    [bundle] = read(settings, {"it.schema.json": schema}).files.values()
    return list(filter(jsonschema_rs.Draft7Validator(bundle).is_valid, documents))


def printed_lines(text):
    return re.findall(r"codegen\.toml: (.*)", text)


def with_names(names, **schemas):
    lines = (f'"{place}" = "{name}"' for place, name in names.items())
    return Model(read("\n".join(["[names]", *lines]), **schemas))


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("legacy/**", "a b"),
        ("legacy", "a b"),
        ("./legacy/", "a b"),
        ("legacy/deep/*.json", "a b c"),
        ("**/a.json", "b c d"),
        ("**/d.json", "a b c"),
        ("a", "a b c d"),
    ],
)
def test_exclude_takes_globs(pattern, left):
    files = dict.fromkeys(["a.json", "legacy2/b.json", "legacy/c.json", "legacy/deep/d.json"], TEXT)
    sources = read(f'exclude = ["{pattern}"]', files)
    assert [file[0] for file in sources.files] == left.split()
    assert all(line.endswith("codegen.toml excludes it") for line in sources.skipped)


def test_refusal_prints_the_line_that_gets_the_others_through():
    files = {
        "good.json": TEXT,
        "old.json": {"type": 1, "$schema": "http://json-schema.org/schema"},
        "bad [1].json": fields(a={"$ref": "gone.json"}),
        "user.json": fields(a={"$ref": "bad%20[1].json"}),
        "swagger.json": {"swagger": "2.0", "definitions": {"A": TEXT}},
        "all.json": {"$defs": {"Fine": TEXT, "Odd": TEXT | {"pattern": r"(a)\1"}}},
    }
    with pytest.raises(ContractError) as refusal:
        read('exclude = ["old.json"]', files)
    [line] = printed_lines(str(refusal.value))
    assert read(line, files).contracts == ["fine.v1.schema.json", "good.v1.schema.json"]


@pytest.mark.parametrize(
    ("schema", "kind"),
    [
        ({"properties": {"a": TEXT}}, "record"),
        ({"additionalProperties": TEXT}, "map"),
        ({"items": TEXT}, "list"),
        ({"properties": {"a": TEXT}, "oneOf": [fields(b=TEXT), {"properties": {"c": TEXT}}]}, "union"),
    ],
)  # fmt: skip
def test_warning_of_a_missing_type_prints_the_line_that_gives_one(schema, kind):
    [line] = set(printed_lines("\n".join(Model(read(it=fields(x=schema))).warnings(LANGUAGES))))
    model = Model(read(line, it=fields(x=schema)))
    assert (model.types["It"].fields[0].shape.kind, model.warnings(LANGUAGES)) == (kind, [])


@pytest.mark.parametrize(
    ("schema", "valid"),
    [
        ({"properties": {"a": TEXT}}, [{}]),
        ({"type": ["object", "null"], "allOf": [{"properties": {"a": TEXT}}]}, [{}, None]),
        ({"properties": {"a": TEXT}, "anyOf": [{"type": "null"}, fields()]}, [{}, None]),
        ({"not": {"properties": {"a": TEXT}, "required": ["a"]}}, [{}]),
    ],
)
def test_assume_objects_leaves_what_the_schema_says_itself(schema, valid):
    assert accepted("assume_objects = true", schema, {}, None, "a") == valid


@pytest.mark.parametrize(
    ("schema", "valid"),
    [
        (WHOLE, [-SAFE, SAFE]),
        (WHOLE | {"minimum": 0}, [SAFE]),
        (WHOLE | {"maximum": 2**60}, [-SAFE - 1, -SAFE, SAFE, SAFE + 1]),
        ({"enum": [SAFE + 1]}, [SAFE + 1]),
        ({"type": ["integer", "number"]}, [-SAFE - 1, -SAFE, SAFE, SAFE + 1]),
        ({"not": WHOLE}, []),
        ({"if": WHOLE, "then": {"minimum": 0}}, [SAFE, SAFE + 1]),
    ],
)
def test_safe_integers_bounds_only_what_has_no_bound(schema, valid):
    assert accepted("safe_integers = true", schema, -SAFE - 1, -SAFE, SAFE, SAFE + 1) == valid


def test_safe_integers_gives_typescript_a_number_also_for_int64():
    order = fields(count=WHOLE, id=WHOLE | {"format": "int64"})
    api = {"openapi": "3.0.0", "components": {"schemas": {"Order": order}}}
    for settings, expected in (("", "number | bigint"), ("safe_integers = true", "number")):
        model = Model(read(settings, api=api))
        declared = typescript.identifiers(model.types["Order"], model)
        assert [each.type for each in declared if each.key] == [f"{expected} | undefined"] * 2


CLASHES = {
    "definitions": {
        "order": fields(to=ADDRESS) | {"$defs": {"Address": fields(a=TEXT)}},
        "user": fields(to=ADDRESS) | {"$defs": {"Address": fields(b=TEXT)}},
    },
    "inline": {"order": fields(line=fields(a=TEXT)), "order_line": fields(b=TEXT)},
    "fields": {"order": fields(user_id=TEXT, userId=TEXT, UserID=TEXT, **{"+1": TEXT, "-1": TEXT})},
    "constants": {"order": fields(size={"enum": ["m", "M", "c", "c++", "a/b", "a-b"]})},
}


@pytest.mark.parametrize("schemas", CLASHES.values(), ids=CLASHES)
def test_clash_prints_the_lines_that_settle_it(schemas):
    warnings = Model(read(**schemas)).warnings(LANGUAGES)
    lines = printed_lines("\n".join(warnings))
    assert len(lines) == len(warnings) > 0
    assert Model(read("\n".join(["[names]", *lines]), **schemas)).warnings(LANGUAGES) == []


def test_chosen_name_stays_when_a_newcomer_wants_it():
    model = with_names({"order.json#/$defs/Address": "Address"}, **CLASHES["definitions"])
    assert [each.key for each in model.types["Address"].fields] == ["a"]
    assert [each.key for each in model.types["UserAddress"].fields] == ["b"]


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        ("#", "Basket BasketLine BasketLineSize Address AddressKind"),
        ("#/properties/line", "Order Basket BasketSize Address AddressKind"),
        ("#/$defs/Address", "Order OrderLine OrderLineSize Basket BasketKind"),
    ],
)
def test_inline_types_follow_a_chosen_name(place, expected):
    order = fields(line=fields(size={"enum": ["s"]}), to=ADDRESS)
    order["$defs"] = {"Address": fields(kind={"enum": ["home"]})}
    model = with_names({f"order.json{place}": "Basket"}, order=order)
    assert (set(model.types), model.warnings(LANGUAGES)) == (set(expected.split()), [])


@pytest.mark.parametrize("suffix", ["", " field"])
def test_each_language_spells_the_chosen_name_of_a_field(suffix):
    model = with_names(
        {f"order.json#/properties/zip{suffix}": "post_code"}, order=fields(zip=TEXT, postCode=TEXT)
    )
    for writer, name in ((go, "Order.PostCode"), (python, "Order.post_code")):
        keys = {each.name: each.key for each in writer.identifiers(model.types["Order"], model)}
        assert keys[name] == "zip"


@pytest.mark.parametrize("values", [["m", "M"], ["M", "m"]])
def test_chosen_constant_keeps_its_value_in_any_order(values):
    model = with_names({"size.json#/enum/m": "SizeM"}, size={"enum": values})
    assert model.types["Size"].constants["SizeM"] == "m"


@pytest.mark.parametrize(("name", "fault"), [("Any", "is taken"), ("order", "must start with")])
def test_name_that_no_type_can_have_is_refused(name, fault):
    with pytest.raises(ContractError, match=f'"order.json#" = "{name}": the name {fault}'):
        with_names({"order.json#": name}, order=fields(a=TEXT))


def test_entry_that_names_nothing_gives_a_warning():
    model = with_names({"order.json#/$defs/Adress": "Home"}, order=CLASHES["definitions"]["order"])
    [warning] = model.warnings(LANGUAGES)
    assert warning.endswith('did you mean "order.json#/$defs/Address"?')


def test_definitions_in_another_script_have_names_of_their_own():
    definitions = {"住所": fields(a=TEXT), "会社": fields(b=TEXT)}
    probe = fields(a={"$ref": "#/$defs/住所"}, b={"$ref": "#/$defs/会社"}) | {"$defs": definitions}
    assert set(Model(read(probe=probe)).types) == {"Probe", "Type住所", "Type会社"}
    assert set(Model(read(all={"$defs": definitions})).types) == {"Type住所", "Type会社"}
