import copy
import datetime
import json
import random

import jsonschema
import msgspec
import pytest

from qortex import interop_schemas
from qortex.interop import all_contracts, get_contract
from qortex.interop_schemas import validate_event, validate_seed
from tests.support import example, rule, seed

REPLACEMENTS = [
    *(None, True, False, 0, 1, -1, 1.0, 0.5, 1.5, -0.0, 2**53 - 1, 2**53, 1e15, 1e300, 10**30),
    *("", "x", "1", "null", "explicit", "low", "uses", "emitted", "seed_failed", "\n", "🚀"),
    *(
        "2028-02-29T00:00:00Z",
        "2026-02-29T00:00:00Z",
        "2026-01-01T00:00:00Z\n",
        "٢٠٢٦-01-01T00:00:00Z",
    ),
    *([], [1], ["x"], [{}], {}, {"x": 1}, {"url": "u", "title": "t"}),
]


def containers(node, value):
    if isinstance(value, dict | list):
        yield node, value
        for step in list(value) if isinstance(value, dict) else range(len(value)):
            yield from containers(node.member(step), value[step])


def mutate(contract, document, chance):
    node, target = chance.choice(list(containers(contract.root, document)))
    replacement = copy.deepcopy(chance.choice(REPLACEMENTS))
    if isinstance(target, list):
        target[chance.randint(0, len(target)) :] = chance.choice(
            [[], [replacement], target[:1] * 2]
        )
    elif target and chance.random() < 0.2:
        del target[chance.choice(list(target))]
    else:
        target[chance.choice([*node.fields, "unknown"])] = replacement


@pytest.mark.parametrize("name", all_contracts())
def test_verdict_equals_jsonschemas_and_valid_documents_convert(name):
    contract, chance = get_contract(name), random.Random(name)
    oracle = jsonschema.Draft7Validator(contract.schema)
    verdicts = []
    for _ in range(1000):
        document = example(name)
        for _ in range(chance.randint(1, 2)):
            mutate(contract, document, chance)
        problems = [each for each in contract.problems(document) if each.code != "rule-count"]
        verdicts.append(oracle.is_valid(document))
        assert (not problems) == verdicts[-1], document
        if verdicts[-1]:
            assert contract.accepts(document) == (not contract.problems(document))
            assert oracle.is_valid(msgspec.to_builtins(contract.typed(document)))
    assert 10 < sum(verdicts) < 990


def test_timestamp_pattern_follows_the_calendar():
    for year in (1900, 2000, 2024, 2026, 2100, 2400):
        for month in range(14):
            for day in range(33):
                try:
                    exists = bool(datetime.date(year, month, day))
                except ValueError:
                    exists = False
                event = example("event") | {"ts": f"{year}-{month:02}-{day:02}T23:59:59.5-08:00"}
                assert (validate_event(event) == []) == exists


@pytest.mark.parametrize(
    ("data", "messages"),
    [
        (seed(), []),
        (None, ["expected a mapping, found no value"]),
        (
            seed(rule(confidence=float("nan"))),
            ["rules[0].provenance.confidence: not a finite number"],
        ),
        (
            seed(projected_at=datetime.date(2026, 1, 1), version=0),
            [
                "metadata.projected_at: found a Python date, which JSON cannot hold; put it in quotes",
                "version: 0 is below the minimum of 1",
            ],
        ),
    ],
)
def test_validate_seed_takes_any_python_object(data, messages):
    assert validate_seed(data) == messages


def test_exported_schemas_are_every_contract_and_stand_alone(tmp_path):
    seed_path, event_path = interop_schemas.export_schemas(tmp_path / "new")
    assert (seed_path.name, event_path.name) == ("seed.v1.schema.json", "event.v1.schema.json")
    assert json.loads(seed_path.read_text()) == interop_schemas.SEED_SCHEMA
    assert len(list(seed_path.parent.iterdir())) == len(all_contracts())
    for path in seed_path.parent.iterdir():
        schema = json.loads(path.read_text())
        jsonschema.validate(schema["examples"][0], schema)


def test_changing_a_returned_schema_changes_no_verdict():
    interop_schemas.get_seed_schema()["required"].append("never")
    assert "never" not in interop_schemas.get_seed_schema()["required"]
    assert validate_seed(seed()) == []
