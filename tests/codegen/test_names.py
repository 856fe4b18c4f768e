import copy
import re

import pytest

from qortex import contracts
from qortex.codegen.bundle import bundle
from qortex.codegen.checks import check
from qortex.codegen.model import type_names
from qortex.codegen.sources import Sources
from tests.codegen.folders import SPECIMEN, TEXT, contract, record
from tests.support import CHECKOUT

FILE = "specimen.v1.schema.json"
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


def names(schema, file=FILE):
    return type_names(file, bundle(Sources({file: schema}), file))


def declared(path):
    pattern = r"^(?:export )?(?:class |interface |type |const |(?=\w+: TypeAlias))(\w+)"
    return set(re.findall(pattern, path.read_text(), re.MULTILINE))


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
    assert names(SPECIMEN)[place] == name


def test_new_fields_and_another_order_rename_nothing():
    edited = copy.deepcopy(SPECIMEN)
    first = record(scope=record(path=TEXT)) | {"description": "It holds a third scope."}
    edited["properties"] = {"a": first, **dict(reversed(edited["properties"].items()))}
    edited["definitions"]["Step"]["oneOf"].reverse()
    assert names(SPECIMEN).items() < names(edited).items()


def test_later_version_has_names_of_its_own():
    assert names(SPECIMEN, "specimen.v2.schema.json")["/owner/scope"] == "PersonV2Scope"
    model = check(Sources({FILE: SPECIMEN, "specimen.v2.schema.json": SPECIMEN}))
    assert {"Specimen", "SpecimenV2", "Person", "PersonV2"} <= model.types.keys()


def test_field_that_shares_anothers_schema_gets_a_type_of_its_own():
    shared = contract(record(a=record(x=TEXT), b={"$ref": "#/properties/a"}))
    assert list(check(Sources({FILE: shared})).types) == ["Note", "NoteA", "NoteB"]


@pytest.mark.parametrize(
    "file", ["python/contracts/__init__.py", "typescript/index.d.ts", "go/types.go"]
)
def test_every_language_declares_every_name(generated, file):
    assert set(names(SPECIMEN).values()) <= declared(generated / file)


def test_names_of_the_first_release_still_exist():
    generated = CHECKOUT / "generated"
    assert set(FIRST_RELEASE) <= set(dir(contracts))
    assert set(FIRST_RELEASE) <= declared(generated / "typescript/index.d.ts")
    assert {*FIRST_RELEASE, *FIRST_RELEASE_IN_GO} <= declared(generated / "go/types.go")
