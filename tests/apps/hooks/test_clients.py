"""What each client's module makes of its files."""

import json

import pytest

from qortex.agents.clients import CLIENTS, read_transcript


def row(kind, **payload):
    return json.dumps({"type": kind, "payload": payload}) + "\n"


REQUEST = row(
    "response_item",
    type="function_call",
    name="exec_command",
    call_id="one",
    arguments=json.dumps({"cmd": "make -z", "workdir": "/shop/src"}),
)
RESULT = row(
    "response_item",
    type="function_call_output",
    call_id="one",
    output="Wall time: 0.1 seconds\nProcess exited with code 2\nOutput:\nno such option",
)
ITEM = row(
    "event_msg",
    type="item_completed",
    item={"type": "CommandExecution", "id": "two", "command": ["sh", "-c", "make -z"]}
    | {"exit_code": 2, "aggregated_output": "no such option"},
)


@pytest.mark.parametrize("rows", [[REQUEST, RESULT], [REQUEST, ITEM, RESULT]], ids=["old", "new"])
def test_a_command_of_codex_is_read_once(tmp_path, rows):
    (path := tmp_path / "rollout.jsonl").write_text("".join(rows))
    calls = read_transcript(str(path)).calls.values()
    assert [(each.command, each.status, each.output) for each in calls] == [
        ("make -z", 2, "no such option")
    ]


@pytest.mark.parametrize(
    ("name", "variable", "path"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "/own/settings.json"),
        ("codex", "CODEX_HOME", "/own/hooks.json"),
        ("gemini", "GEMINI_CLI_HOME", "/own/.gemini/settings.json"),
    ],
)
def test_a_variable_moves_the_settings(monkeypatch, name, variable, path):
    monkeypatch.setenv(variable, "/own")
    assert CLIENTS[name].settings() == path
