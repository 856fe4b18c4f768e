import json
import os
import pty
import re
import subprocess

import click
import pytest
import yaml

from qortex.cli import qortex as root_command
from qortex.cli import reference
from qortex.interop import all_contracts
from tests.support import QORTEX, SEED_YAML, Seeds, example, qortex, seed


@pytest.fixture(autouse=True)
def in_tmp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "seed.yaml").write_text(SEED_YAML)
    (tmp_path / "bad.yaml").write_text(SEED_YAML.replace("0.5", "85"))


def test_publish_consume_and_signals_in_either_direction(direction, tmp_path):
    (tmp_path / "doc.json").write_text(json.dumps(direction.document(7)))
    [path] = qortex(direction.group, "publish", "doc.json").stdout.split()
    assert [
        each["path"] for each in json.loads(qortex(direction.group, "pending", "--json").stdout)
    ] == [path]
    assert json.loads(qortex(direction.group, "consume").stdout) == direction.document(7)
    events = map(json.loads, qortex(direction.group, "signals", "--json").stdout.splitlines())
    assert [event["event"] for event in events] == [*direction.spool.events.values()][:2]


def test_one_invalid_file_stops_the_whole_publish():
    done = qortex("interop", "publish", "seed.yaml", "bad.yaml", status=1)
    assert done.stderr.startswith("bad.yaml:6:78: rules[0].provenance.confidence: 85 is above")
    assert Seeds().names("pending") == []


@pytest.mark.parametrize(
    "arguments", [["--root", "r", "interop", "init"], ["interop", "init", "--root", "r"]]
)
def test_root_keeps_everything_out_of_the_home(arguments, home, tmp_path):
    qortex(*arguments)
    assert (tmp_path / "r/.qortex/signals/projections.jsonl").is_file()
    for command in (
        "interop config --write-default",
        "rules import seed.yaml",
        "buildlog log-mistake a b",
    ):
        qortex("--root", "r", *command.split())
    assert list(home.iterdir()) == []


def test_write_default_keeps_an_existing_config(home):
    qortex("interop", "config", "--write-default")
    file = home / ".claude/qortex-consumers.yaml"
    file.write_text("seeds: {pending: /mine}\n")
    assert "--force" in qortex("interop", "config", "--write-default", status=1).stderr
    assert yaml.safe_load(qortex("interop", "config").stdout)["seeds"]["pending"] == "/mine"
    file.write_text("seed: {}\n")
    assert "did you mean seeds?" in qortex("interop", "status", status=1).stderr


def test_validate_takes_files_folders_and_logs(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/m.json").write_text(json.dumps(example("mistake_manifest")))
    (tmp_path / "sub/log.jsonl").write_text(
        json.dumps(example("event")) + '\n\n{"event": "seed_failed"}\n'
    )
    os.mkfifo(tmp_path / "sub/pipe.yaml")
    assert qortex(
        "interop", "validate", "seed.yaml", "sub", "absent.yaml", status=1
    ).stdout.splitlines() == [
        "seed.yaml: valid seed",
        "sub/log.jsonl:3: ts: this required field is missing",
        "sub/log.jsonl:3: source: this required field is missing",
        "sub/m.json: valid mistake_manifest",
        "absent.yaml: No such file or directory",
    ]


@pytest.mark.parametrize(
    "text", [SEED_YAML, json.dumps(seed(), indent=2), f"{json.dumps(seed())}\n" * 2]
)
def test_validate_reads_stdin(text):
    assert qortex("interop", "validate", stdin=text).stdout == "<stdin>: valid seed\n"
    qortex("interop", "validate", "--type", "event", "-", stdin=text, status=1)


def test_validate_reports_json():
    [report] = json.loads(qortex("interop", "validate", "--json", "bad.yaml", status=1).stdout)
    [problem] = report["problems"]
    assert (report["valid"], problem["code"], problem["line"]) == (False, "maximum", 6)
    assert problem["pointer"] == "/rules/0/provenance/confidence"


def test_schema_prints_or_writes_the_contracts(tmp_path):
    assert len(qortex("interop", "schema", "-o", "all").stdout.split()) == len(all_contracts())
    qortex("interop", "schema", "-o", "one", "-w", "event", "-f", "yaml")
    [written] = (tmp_path / "one").iterdir()
    printed = json.loads(qortex("interop", "schema", "-w", "event").stdout)
    assert yaml.safe_load(written.read_text()) == printed == all_contracts()["event"].schema


def test_status_shows_claims_damage_and_ignored_entries():
    seeds = Seeds()
    seeds.drop(age=7200)
    seeds.drop("notes.txt")
    claim = seeds.spool.claims / f"working-2-0-{'a' * 16}"
    claim.mkdir(parents=True)
    (claim / "held.yaml").touch()
    seeds.spool.log.parent.mkdir()
    seeds.spool.log.write_text("garbage\n")
    text = qortex("interop", "status").stdout
    for fact in (
        "oldest 2 h",
        "1 damaged line",
        "held.yaml",
        "attempt 2, lease expired",
        "notes.txt",
    ):
        assert fact in text
    status = json.loads(qortex("interop", "status", "--json").stdout)
    assert (status["pending"], len(status["claims"]), status["damaged_lines"]) == (1, 1, 1)


def test_control_sequences_never_reach_the_terminal(tmp_path):
    evil = "\x1b]0;x\x07\x9b2J\u202e"
    data = seed(persona=evil)
    data["rules"][0] |= {"rule": evil, "context": evil}
    data["rules"][0]["provenance"] |= {"id": evil, "domain": evil}
    (tmp_path / f"{evil}.json").write_text(json.dumps(data))
    Seeds().drop(f"{evil}.json", json.dumps(data | {"version": evil}).encode())
    commands = [
        *(["interop", verb, f"{evil}.json"] for verb in ("validate", "publish")),
        *(["interop", verb] for verb in ("pending", "consume", "status", "signals", "retry")),
        *(
            ["rules", "import", f"{evil}.json"],
            ["rules", "list"],
            ["project", "buildlog", "-d", "x"],
        ),
        *(
            ["project", "buildlog"],
            ["buildlog", "import-seed", f"{evil}.json"],
            ["buildlog", "rules"],
        ),
    ]
    for command in commands:
        done = subprocess.run([*QORTEX, *command], capture_output=True, text=True, check=False)
        output = done.stdout + done.stderr
        assert output
        assert "Traceback" not in output
        assert not set(output) & set("\x1b\x07\x9b\u202e"), command


def test_long_command_shows_progress_on_a_terminal():
    for n in range(3):
        Seeds().publish(n)
    ours, theirs = pty.openpty()
    subprocess.run(
        [*QORTEX, "interop", "consume", "--exec", "sleep 0.2"], stderr=theirs, check=True
    )
    assert re.search(rb"consuming: [1-3]", os.read(ours, 4096))
    os.close(ours)
    os.close(theirs)


def test_every_command_has_help_and_an_example():
    commands = [each.command for each in reference.commands(click.Context(root_command))]
    assert len(commands) > 25
    assert [command.name for command in commands if not (command.help and command.epilog)] == []


def test_shell_completion_offers_commands():
    words = {
        "_QORTEX_COMPLETE": "bash_complete",
        "COMP_WORDS": "qortex interop va",
        "COMP_CWORD": "2",
    }
    assert qortex(env=os.environ | words).stdout == "plain,validate\n"
