"""The questions that only a person at a terminal is asked, through a pseudo-terminal."""

import os
import pty
import select
import subprocess
import sys
from contextlib import contextmanager

import pytest

from qortex import graph
from tests.apps.rulebase.support import add, curated, learn, proposals

LONG = "Database migrations always come with a down-step and are tested against production data"


@contextmanager
def terminal(*words):
    """Yields a function that waits for a text, types an answer and returns what was shown."""
    ours, theirs = pty.openpty()
    settings = {"COLUMNS": "50", "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    command = [sys.executable, "-m", "qortex.cli", *words]

    def answer(question, keys):
        shown = b""
        while question.encode() not in shown:
            assert select.select([ours], [], [], 60)[0], shown
            shown += os.read(ours, 4096)
        os.write(ours, f"{keys}\r".encode())
        return shown.decode()

    with subprocess.Popen(command, env=os.environ | settings, **streams) as process:
        try:
            yield answer
            process.wait(60)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_lines_break_between_words_and_rewording_starts_from_the_text():
    learn(LONG)
    with terminal("review") as answer:
        shown = answer("[a]pprove", "e")
        answer("Wording:", " first")
        answer("That was all", "")
    assert "1 of 1: Database migrations always come with a\r\n    down-step and are" in shown
    assert [each.rule.rule for each in graph.list_rules()] == [f"{LONG} first"]


@pytest.mark.parametrize(("reply", "left"), [("y", 0), ("n", 1)])
def test_erasing_asks_before_a_persons_rule_goes(reply, left):
    add(curated("Never git push --force"))
    learn("git push --force")
    with terminal("rules", "reject", *proposals().values(), "--erase") as answer:
        assert "Never git push --force" in answer("Go ahead?", reply)
    assert len(graph.list_rules()) == left
