"""qortex-rules.yaml, which each checkout reads by itself."""

import os
import sqlite3
from contextlib import closing

import pytest

from qortex import hooks
from qortex.buildlog import Buildlog
from tests.apps.hooks.places import doctor, git, problems, told, worktree
from tests.apps.hooks.support import Claude, repository

RULES = """persona: team
version: 1
rules:
  - rule: Never log a card number
    pinned: true
  - rule: Never force a push
    guard:
      commands: ["git push *--force*"]
"""


@pytest.fixture
def file(shop):
    (shop / "qortex-rules.yaml").write_text(RULES)
    return shop / "qortex-rules.yaml"


def denies(folder, line="git push -f"):
    agent = Claude(folder)
    return bool(agent.denial(agent.shell(line)))


def test_a_teammate_clones_and_runs_init(checkout, tmp_path):
    (checkout / "qortex-rules.yaml").write_text(RULES)
    worktree(checkout, tmp_path / "unused")
    git(tmp_path, "clone", checkout, "clone")
    assert (Claude(tmp_path / "clone").start(), denies(tmp_path / "clone")) == ("", False)
    hooks.set_up(["claude"], tmp_path / "clone")
    assert denies(tmp_path / "clone")
    assert "Never log a card number" in Claude(tmp_path / "clone").start()


def test_it_applies_in_its_checkout_alone_and_as_it_is_now(file, shop, tmp_path):
    other = worktree(shop, tmp_path / "task")
    hooks.set_up(["claude"], blog := repository(tmp_path / "blog"))
    file.write_text(RULES.replace("push *--force*", "pull *--force*"))
    assert [denies(each) for each in (shop, other, blog)] == [False, True, False]
    assert "card" not in Claude(blog).start()
    (other / file.name).unlink()
    assert (denies(other), Claude(other).start()) == (False, "")


def test_its_rules_stay_when_the_instruction_files_are_read_again(file, shop):
    Claude(shop).start()
    (shop / "AGENTS.md").write_text("- Run the linter\n")
    assert "card" in Claude(shop).start()
    assert denies(shop)


@pytest.mark.parametrize("text", ["", RULES + "<<<<<<< HEAD\n", RULES.replace("true", "7")])
def test_when_it_is_broken_the_last_good_guards_hold_and_the_person_is_told(file, shop, text):
    assert told(agent := Claude(shop)) == ""
    file.write_text(text)
    assert denies(shop)
    assert "mend qortex-rules.yaml" in told(agent, "prompt")
    assert "mend qortex-rules.yaml" in problems()
    file.write_text(RULES)
    assert told(Claude(shop)) == ""
    doctor()


def test_a_new_worktree_with_a_broken_file_has_the_guards_of_another(file, shop, tmp_path):
    Claude(shop).start()
    other = worktree(shop, tmp_path / "task")
    (other / file.name).write_text("rules: [")
    assert denies(other)


def test_its_guards_need_no_store(file, shop):
    with closing(sqlite3.connect(Buildlog().path)) as db:
        db.execute("BEGIN IMMEDIATE")
        assert denies(shop)
    with open(Buildlog().path, "w") as damaged:
        damaged.write("not a database" * 99)
    assert denies(shop)
    os.unlink(Buildlog().path)
    assert denies(shop)
    assert "run `qortex init`" in told(Claude(shop))
    assert "own rules are not read" in problems()


def test_a_file_with_a_mark_and_windows_line_ends_is_read(file, shop):
    file.write_bytes(RULES.replace("\n", "\r\n").encode("utf-8-sig"))
    assert denies(shop)


def test_doctor_shows_a_misspelt_guard(file):
    file.write_text(RULES.replace("guard", "gaurd"))
    assert "gaurd" in problems()


def test_removing_the_set_up_takes_its_rules_away(file, shop):
    Claude(shop).start()
    hooks.take_down()
    assert Buildlog().rules() == []
