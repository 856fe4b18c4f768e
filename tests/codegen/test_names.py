import copy
import re

import pytest

from qortex import contracts
from qortex.codegen.writers import go, python
from tests.codegen.folders import SPECIMEN, TEXT, record
from tests.codegen.packages import model_of
from tests.support import CHECKOUT

FIRST_RELEASE = """
    Concept ConceptProperties ConsumersConfig CuratedRule Derivation Edge EmissionSignal Event
    Folders GauntletReview LearnedRules Logs ManifestProvenance ManifestRule MapperSettings
    MistakeManifest MistakeMetadata Provenance Reference Relation ReviewIssue RewardMetadata
    RewardSignal Rule RuleFile Seed SeedMetadata SessionMetadata SessionSummary Severity
""".split()  # noqa: SIM905
FIRST_RELEASE_IN_GO = """
    DerivationCausal EdgeProperties EmissionSignalEvent EmissionSignalEventConsumed EventEvent
    EventEventProjectionComplete GauntletReviewSamplingDelta MapperSettingsDisabledMappers
    RelationAlternativeTo ReviewIssueRuleReasoning SeverityCritical
""".split()  # noqa: SIM905
HOME = {"$ref": "#/definitions/Address"}


def steps(shape):
    """Its parts less null, by steps such as /owner, /*, [kind=note] and [string]."""
    yield from ((f"/{each.key}", each.shape.not_null) for each in shape.fields)
    types = [each.shape.json_type for each in shape.members]
    for each, kind in zip(shape.members, types, strict=True):
        label = kind if types.count(kind) == 1 else f"{kind} {each.shape.name}"
        yield f"[{label if each.tag is None else f'{shape.tag}={each.tag}'}]", each.shape
    if shape.inner:
        yield "/*", shape.inner.not_null


def names(contract="specimen", **schemas):
    """By place, the name of each type of a contract that is not recursive."""

    def walk(shape, place):
        if shape.name:
            yield place, shape.name
        for step, inner in steps(shape):
            yield from walk(inner, place + step)

    shapes = model_of(**schemas).contracts
    return dict(walk(next(shapes[file] for file in shapes if file.startswith(contract)), ""))


def declared(path):
    pattern = r"^(?:export )?(?:class |interface |type |const |(?=\w+: TypeAlias))(\w+)"
    return set(re.findall(pattern, path.read_text(), re.MULTILINE))


def with_address(**fields):
    return record(home=HOME) | {"definitions": {"Address": record(**fields)}}


@pytest.mark.parametrize(
    ("place", "name"),
    [
        ("", "Specimen"),
        ("/scope", "SpecimenScope"),
        ("/owner/scope", "PersonScope"),
        ("/teams/*", "SpecimenTeamsValue"),
        ("/steps/*[kind=run-command]", "StepRunCommand"),
        ("/limit[object]", "Person"),
    ],
)
def test_type_is_named_for_its_own_place(place, name):
    assert names(specimen=SPECIMEN)[place] == name


def test_new_fields_and_another_order_rename_nothing():
    edited = copy.deepcopy(SPECIMEN)
    first = record(scope=record(path=TEXT)) | {"description": "It holds a third scope."}
    edited["properties"] = {"a": first, **dict(reversed(edited["properties"].items()))}
    edited["definitions"]["Step"]["oneOf"].reverse()
    assert names(specimen=SPECIMEN).items() < names(specimen=edited).items()


def test_members_without_a_tag_keep_their_names_in_any_order():
    members = [
        record(["path"], path=TEXT),
        record(["url"], url=TEXT),
        record(a=TEXT) | {"title": "b"},
    ]
    for order in (members, members[::-1]):
        types = model_of(source={"anyOf": order}).types
        assert list(types) == ["Source", "SourceB", "SourceWithPath", "SourceWithURL"]
        assert types["SourceWithURL"].fields[0].key == "url"


def test_inherited_field_keeps_the_name_that_its_base_gives_it():
    derived = {"allOf": [HOME, record(extra=TEXT)]}
    schema = record(a=derived) | {"definitions": {"Address": record(geo=record(lat=TEXT))}}
    assert names("note", note=schema) == {"": "Note", "/a": "NoteA", "/a/geo": "AddressGeo"}


def test_later_version_has_names_of_its_own():
    assert names(specimen__v2=SPECIMEN)["/owner/scope"] == "PersonV2Scope"
    model = model_of(specimen=SPECIMEN, specimen__v2=SPECIMEN)
    assert {"Specimen", "SpecimenV2", "Person", "PersonV2"} <= model.types.keys()


def test_field_that_shares_anothers_schema_gets_a_type_of_its_own():
    shared = record(a=record(x=TEXT), b={"$ref": "#/properties/a"})
    assert list(model_of(note=shared).types) == ["Note", "NoteA", "NoteB"]


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("paid order", "PaidOrder"),
        ("3D model", "Type3DModel"),
        ("The JSON schema of what our shop sends when an order was paid for", "Note"),
        ("Any", "Note"),
    ],
)
def test_any_title_gives_a_name(title, name):
    assert list(model_of(note=record(a=TEXT) | {"title": title}).types) == [name]


def test_equal_definitions_of_two_files_are_one_type():
    model = model_of(order=with_address(city=TEXT), invoice=with_address(city=TEXT))
    assert list(model.types) == ["Address", "Invoice", "Order"]
    assert model.warnings([]) == []


def test_different_definitions_of_one_name_are_named_for_their_files_whatever_else_comes():
    both = {"order": with_address(city=TEXT), "invoice": with_address(street=TEXT)}
    for schemas in (both, both | {"bill": with_address(zip=TEXT)}):
        assert names("order", **schemas)["/home"] == "OrderAddress"
        assert names("invoice", **schemas)["/home"] == "InvoiceAddress"
    assert (
        "order.schema.json#/definitions/Address: the type name" in model_of(**both).warnings([])[1]
    )


def test_inline_type_gives_way_to_a_definition():
    fields = record(scope=record(a=TEXT), other={"$ref": "#/definitions/NoteScope"})
    found = names("note", note=fields | {"definitions": {"NoteScope": record(b=TEXT)}})
    assert (found["/scope"], found["/other"]) == ("Note_Scope", "NoteScope")


def test_fields_that_spell_alike_keep_their_names_in_any_order():
    keys = ["type", "@type", "$type", "Type", "user_id", "userId"]
    for order in (keys, keys[::-1]):
        model = model_of(note=record(**dict.fromkeys(order, TEXT)))
        in_go = re.findall(r'(\w+) \*string `json:"(.*),', go.package(model)["types.go"])
        assert {key: name for name, key in in_go} == {
            "type": "Field_type",
            "@type": "AtType",
            "$type": "DollarType",
            "Type": "Type",
            "userId": "UserID",
            "user_id": "Field_user_id",
        }
        code = python.package(model)["__init__.py"]
        assert set(re.findall(r'(\w+): str .*?(?:name="(.*)", .*)?$', code, re.MULTILINE)) == {
            *[("type", ""), ("field_type", "$type"), ("field_at_type", "@type")],
            *[("field_Type", "Type"), ("user_id", ""), ("field_userId", "userId")],
        }


def test_every_value_of_an_enum_gets_a_constant():
    values = ["mW", "MW", "c", "c++", "<", "<=", "", "é"]
    constants = model_of(unit={"enum": values}).types["Unit"].constants
    suffixes = ["MW", "_MW", "C", "CPlusPlus", "Less", "LessEqual", "Empty", "é"]
    assert constants == {
        f"Unit{suffix}": each for suffix, each in zip(suffixes, values, strict=True)
    }


@pytest.mark.parametrize(
    "file", ["python/contracts/__init__.py", "typescript/index.d.ts", "go/types.go"]
)
def test_every_language_declares_every_name(generated, file):
    assert set(names(specimen=SPECIMEN).values()) <= declared(generated / file)


def test_names_of_the_first_release_still_exist():
    generated = CHECKOUT / "generated"
    assert set(FIRST_RELEASE) <= set(dir(contracts))
    assert set(FIRST_RELEASE) <= declared(generated / "typescript/index.d.ts")
    assert {*FIRST_RELEASE, *FIRST_RELEASE_IN_GO} <= declared(generated / "go/types.go")
