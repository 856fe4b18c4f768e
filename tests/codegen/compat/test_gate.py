"""`compat` as a step of CI: what fails it, where each finding points, and what lets it pass."""

import json
import os
import shlex
import sys
import tomllib

import pytest
import yaml
from click.testing import CliRunner

from qortex import cli
from tests.codegen.compat.test_command import commit, versions
from tests.environments import run
from tests.support import CHECKOUT

ORDER = """\
type: object
required: [id]
properties:
  id: {type: string}
  coupon: {type: string}
  state:
    $ref: "#/$defs/State"
$defs:
  State:
    description: How far it has come.
    enum: [open, paid, lost]
"""
NO_COUPON = ORDER.replace("  coupon: {type: string}\n", "")
NOT_LOST = ORDER.replace(", lost", "")


def qortex(*arguments, status=0):
    done = CliRunner().invoke(cli.qortex, [*map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


@pytest.fixture
def compat(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)

    def compare(old, new, *options, status=0):
        versions(tmp_path, *({"order.yaml": x} if isinstance(x, str) else x for x in (old, new)))
        return qortex("interop", "compat", "old", "new", *options, status=status)

    return compare


def accepting(*entries):
    return {"codegen.toml": f"[compat]\naccept = {json.dumps(entries)}"}


@pytest.mark.parametrize(
    ("new", "line", "kind"),
    [
        (NOT_LOST, 11, "enum-narrowed"),
        (ORDER.replace("[id]", "[id, coupon]"), 2, "required-added"),
        (ORDER.replace("coupon: {type: string}", "coupon: {type: integer}"), 5, "type-narrowed"),
        (ORDER.replace("required: [id]", "required: []"), 4, "type-changed"),
        (ORDER.replace("State", "Stage"), 9, "type-renamed"),
    ],
)
def test_finding_has_its_file_and_line(compat, new, line, kind):
    found = json.loads(compat(ORDER, new, "--json", status=1).stdout)
    places = [(c["file"], c["line"], c["kind"]) for c in found if c["effect"] == "breaking"]
    assert places == [("new/order.yaml", line, kind)]


@pytest.mark.parametrize(
    "save", [lambda text: text, lambda t: "\ufeff\t" + t.replace("\n", "\r\n")]
)
def test_line_is_found_in_json_however_it_was_saved(compat, save):
    def schema(most):
        fields = {"a/b": {"type": "string", "maxLength": most}}
        return {"o.json": save(json.dumps({"title": "O 😀", "properties": fields}, indent="\t"))}

    assert compat(schema(9), schema(8), status=1).stdout.splitlines()[1] == "  at new/o.json:6"


def test_the_acceptance_that_is_shown_lets_that_break_pass_and_no_other(compat):
    shown = compat(ORDER, NO_COUPON, status=1).stderr
    settings = {"codegen.toml": shown[shown.index("[compat]") :]}
    assert tomllib.loads(settings["codegen.toml"])["compat"] == {
        "accept": ["order.v1 /coupon field-removed"]
    }
    done = compat(ORDER, {"order.yaml": NO_COUPON} | settings)
    assert "accepted: order.v1 /coupon: field-removed" in done.stdout
    assert done.stderr == ""
    compat(ORDER, {"order.yaml": NO_COUPON.replace(", lost", "")} | settings, status=1)


def test_star_accepts_a_break_in_every_contract(compat):
    old, new = ({"a.yaml": text, "b.yaml": text} for text in (ORDER, NOT_LOST))
    compat(old, new | accepting("a.v1 /state enum-narrowed"), status=1)
    compat(old, new | accepting("* /state enum-narrowed"))


def test_acceptance_that_matches_nothing_is_reported(compat):
    new = {"order.yaml": ORDER} | accepting("order.v1 /id type-changed")
    warning, place = compat(ORDER, new).stderr.splitlines()
    assert warning.startswith('warning: unused-acceptance: "order.v1 /id type-changed" matches no')
    assert place == "  at new/codegen.toml:2"
    assert compat(ORDER, new, "--only", "documents").stderr == ""


def test_documents_can_be_judged_alone(compat):
    compat(ORDER, ORDER.replace("State", "Stage"), "--only", "documents")
    compat(ORDER, NOT_LOST, "--only", "documents", status=1)


def test_unreadable_file_fails_only_when_it_changes(compat):
    old = {"order.yaml": ORDER, "far.json": '{"$ref": "missing.json"}'}
    done = compat(old, old)
    assert done.stdout == "no changes\n"
    assert done.stderr.startswith("warning: far.v1: not-read: ")
    changed = old | {"far.json": '{"$ref": "missing.json", "title": "Far"}'}
    assert "new-not-read" in compat(old, changed, status=1).stdout


@pytest.mark.parametrize(
    ("fault", "line"), [(("#/$defs/State", "#/no"), 6), (("coupon:", "id:"), 5)]
)
def test_file_that_becomes_unreadable_is_reported_at_its_fault(compat, fault, line):
    done = compat(ORDER, ORDER.replace(*fault), status=1)
    assert done.stdout.splitlines()[1] == f"  at new/order.yaml:{line}"


def test_component_of_an_api_is_reported_once_however_many_use_it(compat):
    def api(most):
        user = {"type": "object", "properties": {"to": {"$ref": "#/components/schemas/Address"}}}
        address = {"type": "object", "properties": {"city": {"type": "string", "maxLength": most}}}
        schemas = {"Account": user, "Address": address, "Order": user}
        return {"api.json": json.dumps({"openapi": "3.0.3", "components": {"schemas": schemas}})}

    found = json.loads(compat(api(9), api(8), "--json", status=1).stdout)
    assert [(each["contract"], each["place"]) for each in found] == [("address.v1", "/city")]


def test_without_the_extra_two_languages_are_judged_and_the_user_is_told(compat, monkeypatch):
    monkeypatch.setitem(sys.modules, "datamodel_code_generator", None)
    assert "only TypeScript and Go are judged" in compat(ORDER, NO_COUPON, status=1).stderr
    assert "needs the extra" in compat(ORDER, ORDER, "--language", "python", status=1).stderr


def test_removing_a_keyword_that_codegen_ignores_shows_its_warning(compat):
    nullable = ORDER.replace("coupon: {", "coupon: {nullable: true, ")
    assert "nullable" in compat(nullable, ORDER).stderr
    assert "nullable" in compat(ORDER, nullable).stderr
    assert compat(nullable, nullable).stderr == ""


def test_annotation_is_one_line_with_a_path_from_the_top_of_the_checkout(compat, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", os.path.dirname(os.getcwd()))
    old, new = ({"a,b.yaml": t.replace("lost", '"5%\\n::x"')} for t in (ORDER, NOT_LOST))
    [line] = compat(old, new, "--format", "github", status=1).stdout.splitlines()
    file = f"{os.path.basename(os.getcwd())}/new/a%2Cb.yaml"
    assert line.startswith(f"::error file={file},line=11,title=enum-narrowed::breaking: a_b.v1 ")
    assert '["5%25\\n::x"]%0Ano longer valid: ' in line


def test_annotation_that_does_not_fail_the_run_is_no_error(compat):
    assert compat(NOT_LOST, ORDER, "--format", "github").stdout.startswith("::notice file=new/")
    failed = compat(NOT_LOST, ORDER, "--format", "github", "--fail-on", "widening", status=1)
    assert failed.stdout.startswith("::error ")


def test_commit_is_read_with_its_own_settings_and_links(tmp_path):
    folder = tmp_path / "contracts"
    folder.mkdir()
    (tmp_path / "order.yaml").write_text(ORDER)
    (folder / "order.yaml").symlink_to("../order.yaml")
    (folder / "codegen.toml").write_text('[names]\n"order.yaml#/$defs/State" = "Stage"')
    commit(tmp_path)
    assert qortex("interop", "compat", folder, "--against", "HEAD").stdout == "no changes\n"
    (folder / "codegen.toml").unlink()
    done = qortex("interop", "compat", folder, "--against", "HEAD", status=1)
    assert "code that uses Stage must now say State" in done.stdout


def test_pre_commit_hooks_stop_a_break_and_stale_output(tmp_path, monkeypatch):
    hooks = yaml.safe_load((CHECKOUT / ".pre-commit-hooks.yaml").read_text())
    by_id = {hook["id"]: hook for hook in hooks}
    (tmp_path / "contracts").mkdir()
    (tmp_path / "contracts/order.yaml").write_text(ORDER)
    monkeypatch.chdir(tmp_path)
    qortex("codegen", "contracts", "--output", "generated")
    commit(tmp_path)
    # As git sets it for a hook in a worktree.
    monkeypatch.setenv("GIT_DIR", run("git", "rev-parse", "--absolute-git-dir").strip())
    for text, status in ((ORDER, 0), (NOT_LOST, 1)):
        (tmp_path / "contracts/order.yaml").write_text(text)
        for hook in (by_id["qortex-compat"], by_id["qortex-codegen"]):
            qortex(*shlex.split(hook["entry"])[1:], *hook["args"], status=status)
