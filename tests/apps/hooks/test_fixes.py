import pytest

from qortex.hooks.calls import WINDOW, Call
from qortex.hooks.errors import error_line
from qortex.hooks.fixes import find_fixes

EDIT = Call("Edit", {"file_path": "a.py"})
FLAG = "unknown flag: --stat"


def ran(line, status=0, output=""):
    call = Call("Bash", {"command": line})
    call.status, call.output = status, output
    return call


def fixes(*calls):
    return [(fix.before, fix.after) for fix in find_fixes(calls)]


@pytest.mark.parametrize(
    ("before", "error", "after"),
    [
        ("gh pr diff 4 --stat", FLAG, "gh pr diff 4 --name-only"),
        ("pytest", "E   ModuleNotFoundError: No module named 'shop'", "uv run --with . pytest"),
        ("pytest -q tests", "KeyError: 'DATABASE_URL'", "DATABASE_URL=sqlite:// pytest -q tests"),
        ("npm test", "npm ERR! This project uses pnpm", "pnpm test"),
        ("wrap bun test", "error: unrecognized subcommand 'bun'", "bun test"),
        ("python x.py", "sh: python: command not found", "python3 x.py"),
        ("make tests", "make: *** No rule to make target 'tests'.  Stop.", "make check"),
        ("gh api a?b=1", "zsh: no matches found: a?b=1", "gh api 'a?b=1'"),
        ("grep -P x f", "grep: invalid option -- P", "grep -E x f"),
        ("sed -i s/a/b/ f", "sed: 1: invalid command code f", "sed -i '' s/a/b/ f"),
        ("mise run fmt", "mise ERROR config is not trusted", "mise trust && mise run fmt"),
    ],
)
def test_a_changed_command_that_works_is_a_fix(before, error, after):
    assert fixes(ran(before, 1, error), ran("ls"), ran(after)) == [(before, after)]


def test_only_the_command_that_changed_is_kept_of_a_line():
    failed = ran("cd x && git fetch && gh pr diff 4 --stat 2>&1 | head", 1, FLAG)
    assert fixes(failed, ran("git fetch && gh pr diff 4 | wc")) == [
        ("gh pr diff 4 --stat", "gh pr diff 4")
    ]


@pytest.mark.parametrize(
    ("output", "is_failure"),
    [
        ("error: unrecognized subcommand 'bun'", True),
        ("(eval):1: command not found: wrap", True),
        ("bash: line 1: wrap: command not found", True),
        ("12 tests passed, such as: unknown flag", False),
    ],
)
def test_a_refusal_is_a_failure_even_behind_a_pipe(output, is_failure):
    found = fixes(ran("wrap bun test 2>&1 | tail", 0, output), ran("bun test 2>&1 | tail"))
    assert found == [("wrap bun test", "bun test")] * is_failure


FAILED = ran("gh pr diff 4 --stat", 1, FLAG)
WORKED = ran("gh pr diff 4")
NO_FIXES = {
    "an edit between": [FAILED, EDIT, WORKED],
    "an edit by the shell": [FAILED, ran("echo x > conf"), WORKED],
    "too late": [FAILED, *[ran("ls")] * WINDOW, WORKED],
    "it worked unchanged": [FAILED, ran("gh pr diff 4 --stat | head"), WORKED],
    "a pipe hides the failure": [FAILED, ran("gh pr diff 4 --stat -q | head", 0, FLAG)],
    "it was refused": [FAILED, ran("gh pr diff 4", None)],
    "it was interrupted": [ran("make -j", 130, "error: interrupted"), ran("make -j 2")],
    "another job": [ran("mise run lint", 1, "ERROR task failed"), ran("mise run test")],
    "other tests": [ran("go test -v -run A", 1, "--- FAIL: A\nerror"), ran("go test -v -run B")],
    "looking around": [ran("ls -l a", 2, "ls: a: No such file or directory"), ran("ls -l b")],
    "a silent failure": [ran("git diff --quiet a", 1), ran("git diff --quiet b")],
}


@pytest.mark.parametrize("calls", NO_FIXES.values(), ids=NO_FIXES)
def test_what_only_looks_like_a_fix(calls):
    assert fixes(*calls) == []


@pytest.mark.parametrize(
    ("output", "line"),
    [
        ("warning: cannot read x\n\x1b[31mfatal:\x1b[0m bad y\nusage: z", "fatal: bad y"),
        ("Traceback:\n  raise error\nKeyError: 'a'\n", "KeyError: 'a'"),
        ("\nUse pnpm here.\n", "Use pnpm here."),
        ("fine\n" * 100_000 + "error: at last\n", "error: at last"),
        ("fine\n" * 9, ""),
    ],
    ids=["first error", "exception", "short", "long", "none"],
)
def test_the_error_line(output, line):
    assert error_line(output) == line
