import json
import typing
from datetime import UTC, datetime, timedelta

import pytest

from qortex import interop
from qortex.interop import EmissionEvent, ProjectionEvent, append_signal, read_signals
from tests.support import CHECKOUT, Seeds


@pytest.fixture
def log(home):
    path = Seeds().spool.log
    path.parent.mkdir(parents=True)
    return path


def test_projection_event_takes_the_arguments_and_defaults_of_qortex():
    assert ProjectionEvent().to_dict() == {
        "event": "projection_complete",
        "rule_count": 0,
        "ts": "",
        "source": "qortex",
    }
    event = ProjectionEvent("seed_ingested", "p", "d", "/a.yaml", 3, "now", "me", "1.0")
    assert event.to_dict() == {
        "event": "seed_ingested",
        "persona": "p",
        "domain": "d",
        "path": "/a.yaml",
        "rule_count": 3,
        "ts": "now",
        "source": "me",
        "source_version": "1.0",
    }


@pytest.mark.parametrize(
    ("kind", "contract"), [(ProjectionEvent, "event"), (EmissionEvent, "emission_signal")]
)
def test_every_field_of_the_contract_is_an_attribute_of_its_type(kind, contract):
    data = json.loads(
        (CHECKOUT / f"conformance/cases/documents/{contract}/valid/every-field.json").read_text()
    )
    event = kind.from_dict(data)
    assert {name: getattr(event, name) for name in data} == data == event.to_dict()
    declared = typing.get_type_hints(kind)
    assert {name: declared[name] for name in data} == {name: type(data[name]) for name in data}


def test_value_of_another_type_is_kept_in_extra_and_not_in_its_field():
    data = {
        "event": "later_kind",
        "ts": "",
        "source": "js",
        "persona": None,
        "error": {"code": 5},
        "rule_count": 2.0,
        "extra": 1,
    }
    event = ProjectionEvent.from_dict(data)
    assert (event.event, event.persona, event.error, repr(event.rule_count)) == (
        "later_kind",
        "",
        "",
        "2",
    )
    assert event.to_dict() == data
    assert ProjectionEvent.from_dict({"path": 7}).extra == {"path": 7}


def test_event_round_trips_with_extra_keys_at_the_top_level(log):
    event = ProjectionEvent("seed_failed", "p", extra={"error": "why", "job": 3})
    append_signal(event)
    written = json.loads(log.read_text())
    assert (written["error"], written["job"], event.ts) == ("why", 3, "")
    assert datetime.fromisoformat(written["ts"]) > datetime.now(UTC) - timedelta(minutes=5)
    event.ts = written["ts"]
    assert read_signals() == [event]
    assert read_signals()[0].error == "why"


@pytest.mark.parametrize(
    "fields", [{"event": "nope"}, {"ts": "noon"}, {"extra": {"x": "y" * 2**20}}]
)
def test_invalid_event_is_not_logged(log, fields):
    with pytest.raises(interop.InvalidDocument):
        append_signal(ProjectionEvent(**fields))
    assert not log.exists()
