"""Reading a checkout's instruction files, and noticing when they change."""

import shutil
import subprocess
from pathlib import Path

import pytest

from qortex._rulebase.instructions.checkout import read_checkout
from qortex._rulebase.instructions.stamps import is_current
from tests.apps.agents.support import write


def git(*words):
    subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@b", *words], check=True)


def texts(checkout):
    return {name: [each.rule for each in rules] for name, rules in checkout.rules.items()}


@pytest.fixture
def state(shop):
    write("AGENTS.md", "- Old")
    write(".claude/rules/a.md", "- A")
    write("src/deep/a.py", "")
    git("add", ".")
    return read_checkout(shop).state


CHANGES = {
    "an edit of the same size": lambda: write("AGENTS.md", "- New"),
    "a deleted file": lambda: Path("AGENTS.md").unlink(),
    "a new file at the top": lambda: write("GEMINI.md", "- New"),
    "a new file beside others": lambda: write(".claude/rules/b.md", "- New"),
    "a new file among the code": lambda: write("src/deep/AGENTS.md", "- New"),
    "a new folder": lambda: write("src/new/AGENTS.md", "- New"),
    "a file that git now ignores": lambda: (
        write(".gitignore", ".claude"),
        git("rm", "-rq", "--cached", ".claude"),
    ),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_change_is_noticed_and_read(shop, state, change):
    assert is_current(shop, state)
    change()
    assert not is_current(shop, state)
    again = read_checkout(shop, state)
    assert texts(again) == texts(read_checkout(shop))
    assert is_current(shop, again.state)


def test_other_changes_leave_the_rules_as_they_are(shop, state):
    write("b.py", "")
    assert is_current(shop, state)
    git("add", "b.py")
    again = read_checkout(shop, state)
    assert again.rules is None
    assert is_current(shop, again.state)


def test_worktree_notices_its_own_index(state, tmp_path):
    git("commit", "-qm", "a")
    git("worktree", "add", "-q", other := tmp_path / "other")
    before = read_checkout(other).state
    git("-C", other, "add", write(other / "b.py", ""))
    assert not is_current(other, before)


def test_file_with_a_problem_gives_no_rules_and_the_others_do(shop, state):
    write("AGENTS.md", "<<<<<<< HEAD\n- a\n=======\n- b\n>>>>>>> topic\n")
    found = read_checkout(shop, state)
    assert texts(found) == {".claude/rules/a.md": ["A"]}
    assert ["AGENTS.md:1: this is a merge conflict" in each for each in found.problems] == [True]


def test_failure_of_git_is_reported_and_keeps_the_rules(shop, state):
    write(".git/index", "damaged")
    found = read_checkout(shop, state)
    assert found.rules is None
    assert "cannot list the files" in found.problems[0]


def test_folder_outside_git_is_walked(shop, state):
    shutil.rmtree(".git")
    write("node_modules/a/AGENTS.md", "- Not ours")
    assert texts(read_checkout(shop)) == {"AGENTS.md": ["Old"], ".claude/rules/a.md": ["A"]}


def test_descriptions_and_rules_on_request_rank_below_instructions(shop):
    write("AGENTS.md", "- `src/` holds the code.\n- Log once.")
    write(".cursor/rules/a.mdc", "---\ndescription: When releasing\n---\n- Tag it.")
    rules = [rule for each in read_checkout(shop).rules.values() for rule in each]
    assert {each.rule: (each.tags or [], each.confidence or 1) for each in rules} == {
        "`src/` holds the code.": (["description"], 0.3),
        "Log once.": ([], 1),
        "Tag it.": (["on-request"], 0.3),
    }
