import json
import shlex
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from qortex.conformance.cases import all_cases
from tests.support import QORTEX, qortex

VALID, INVALID = "documents/seed/valid/every-field", "documents/seed/invalid/version-zero"


def wrong(fault):
    return ["--", sys.executable, str(Path(__file__).with_name("wrong_adapter.py")), fault]


def only(*ids):
    return [word for each in ids for word in ("--id", each)]


def statuses(*arguments, status):
    report = json.loads(qortex("conformance", "run", "--json", *arguments, status=status).stdout)
    return {result["id"]: result["status"] for result in report["results"]}


@pytest.mark.parametrize(
    ("fault", "caught_by", "still_passes"),
    [
        ("accepts_all", [INVALID, VALID], "signals/reads-in-order"),
        ("refuses_all", [VALID, INVALID], "documents/json/invalid/comment"),
        ("drops_unknown_fields", ["documents/seed/valid/unknown-field"], VALID),
        (
            "reads_yaml_1_1",
            ["documents/yaml/valid/bare-words-in-tags", "documents/yaml/invalid/duplicate-key"],
            VALID,
        ),
        ("overwrites", ["consumer/clash-in-processed"], "consumer/processes-a-seed"),
        ("follows_symlinks", ["consumer/symlink-is-not-followed"], "consumer/processes-a-seed"),
        (
            "skips_the_sidecar",
            ["consumer/invalid-seed-fails", "consumer/handler-failure"],
            "consumer/processes-a-seed",
        ),
        (
            "logs_nothing",
            ["consumer/logs-seed-ingested", "producer/seed-event"],
            "producer/seed-name",
        ),
        (
            "loses_a_torn_line",
            ["signals/append-after-a-torn-line"],
            "signals/append-keeps-earlier-lines",
        ),
        (
            "writes_raw_unicode",
            ["signals/append-writes-ascii"],
            "signals/append-keeps-earlier-lines",
        ),
        (
            "trusts_its_offset",
            ["signals/truncated-and-regrown", "signals/rotated"],
            "signals/cursor-resumes",
        ),
        ("takes_files_at_once", ["consumer/empty-file-waits"], "consumer/fresh-file-is-waited-for"),
        (
            "writes_with_pyyaml",
            ["producer/quotes-yaml-1-2-numbers"],
            "producer/quotes-yaml-1-1-words",
        ),
        (
            "keeps_the_persona_in_the_name",
            ["producer/persona-leading-dot", "producer/persona-long"],
            "producer/seed-name",
        ),
        (
            "never_recovers",
            ["concurrent/killed-consumer", "concurrent/committed-as-failed"],
            "concurrent/live-claim-is-left-alone",
        ),
        (
            "steals_live_claims",
            ["concurrent/live-claim-is-left-alone"],
            "concurrent/empty-expired-claim",
        ),
        ("never_renews", ["concurrent/slow-handler-keeps-its-lease"], "concurrent/killed-consumer"),
        (
            "handles_without_claiming",
            ["concurrent/competing-consumers"],
            "concurrent/competing-producers",
        ),
        ("leaves_folders_open", ["producer/private-modes"], "producer/seed-name"),
    ],
)
def test_wrong_adapter_fails_the_cases_that_it_should(fault, caught_by, still_passes):
    found = statuses(*only(*caught_by, still_passes), *wrong(fault), status=1)
    assert found == dict.fromkeys(caught_by, "failed") | {still_passes: "passed"}


def test_crash_is_an_error_and_never_a_refusal():
    found = statuses(*only(VALID, INVALID), *wrong("crashes_on_invalid_documents"), status=1)
    assert found == {VALID: "passed", INVALID: "error"}


@pytest.mark.parametrize(
    ("arguments", "diagnosis"),
    [
        (wrong("crashes"), "out of cheese"),
        (["--timeout", "2", *wrong("hangs")], "gave no reply"),
        (wrong("chatters"), "starting up"),
        (wrong("answers_out_of_schema"), "validate_reply"),
        (["no-such-adapter"], "cannot run no-such-adapter"),
        (["--validator", "sh -c 'exit 2' {}"], "exited with 2"),
        (["--id", "nothing/*"], "no case has an id like"),
        (["--level", "2", "--id", VALID], "no case ran"),
        (["--id", "signals/*", *wrong("claims_level_one")], "no case ran"),
        (["--level", "2", *wrong("claims_level_one")], "does not claim level 2"),
    ],
)
def test_run_that_cannot_work_gets_one_short_diagnosis(arguments, diagnosis):
    done = qortex("conformance", "run", *arguments, status=1)
    assert diagnosis in done.stderr
    assert (done.stdout, done.stderr.count("\n") < 12) == ("", True)


def test_adapter_is_never_told_what_is_expected(tmp_path):
    spy = f"tee -a {tmp_path}/requests | {shlex.join([sys.executable, '-m', 'qortex.conformance.python_adapter'])}"
    qortex(
        "conformance",
        "run",
        *only(VALID, INVALID, "consumer/handler-failure"),
        "--",
        "sh",
        "-c",
        spy,
    )
    requests = (tmp_path / "requests").read_text()
    assert requests.count("\n") == 4
    assert not [
        word for word in ("invalid", "zero", "minimum", "handled", "handler") if word in requests
    ]


def test_failure_shows_expected_actual_and_a_command_that_repeats_it():
    lines = qortex(
        "conformance", "run", *only(INVALID), *wrong("accepts_all"), status=1
    ).stdout.splitlines()
    assert lines[:4] == [
        f"FAILED {INVALID} (DOC-1)",
        "  at:       verdict",
        "  expected: refused: minimum at /version",
        "  actual:   accepted",
    ]
    assert qortex(*shlex.split(lines[4])[2:], status=1).stdout.splitlines() == lines


def test_known_failure_must_fail(tmp_path):
    known = tmp_path / "known.txt"
    known.write_text(f"# Not yet.\n{INVALID}  # soon\n")
    arguments = ["--known-failures", known, *only(INVALID)]
    assert statuses(*arguments, *wrong("accepts_all"), status=0) == {INVALID: "known-failure"}
    assert statuses(*arguments, status=1) == {INVALID: "unexpected-pass"}
    known.write_text("documents/typo\n")
    assert "documents/typo" in qortex("conformance", "run", *arguments, status=1).stderr


def test_validator_is_judged_by_its_exit_status():
    ids = only(VALID, INVALID, "documents/event/invalid/ts-missing")
    ours = f"{shlex.join(QORTEX)} interop validate --type {{contract}} {{}}"
    assert set(statuses("--validator", ours, *ids, status=0).values()) == {"passed"}
    assert list(statuses("--validator", "true {}", *ids, status=1).values()) == [
        "passed",
        "failed",
        "skipped",
    ]
    qortex("conformance", "run", "--validator", "true", status=2)


def test_reports_hold_every_result_and_keep_text_as_text(tmp_path):
    junit, markdown = tmp_path / "out/report.xml", tmp_path / "report.md"
    reports = ["--junit", junit, "--markdown", markdown]
    qortex(
        "conformance", "run", *reports, *only(VALID, "signals/rotated"), *wrong("claims_level_one")
    )
    suite = ElementTree.parse(junit).find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["2", "0", "1"]
    assert markdown.read_text().startswith("# Conformance of &lt;b&gt;")

    qortex("conformance", "run", *reports, *only(INVALID), *wrong("accepts_all"), status=1)
    assert "minimum at /version" in ElementTree.parse(junit).find(".//failure").text
    assert "| 1 documents | 0 passed, 1 failed |" in markdown.read_text()


def test_export_gives_plain_files_at_their_full_size(tmp_path):
    qortex("conformance", "export", tmp_path)
    index = json.loads((tmp_path / "cases/index.json").read_text())
    assert [case["id"] for case in index] == [case.id for case in all_cases()]
    assert not [case for case in index if "repeat" in case]
    assert (tmp_path / "cases/documents/limits/valid/json-of-16-mib.json").stat().st_size == 2**24
    assert (tmp_path / "schemas/seed.v1.schema.json").is_file()
