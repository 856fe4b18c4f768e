import pytest

from qortex.agents.clients.calls import Call
from qortex.agents.clients.transcripts import Transcript
from qortex.hooks.calls import WINDOW
from qortex.hooks.errors import error_line
from qortex.hooks.fixes import failures_in

EDIT = Call("", ["a.py"], is_edit=True)
FLAG = "unknown flag: --stat"


def ran(line, status=0, output=""):
    call = Call(line)
    call.status, call.output = status, output
    return call


def find_fixes(calls):
    transcript = Transcript(__file__)
    transcript.calls = dict(enumerate(calls))
    return failures_in(transcript, "/shop").values()


def fixes(*calls):
    return [(fix.command, fix.fix) for fix in find_fixes(calls)]


@pytest.mark.parametrize(
    ("before", "error", "after"),
    [
        ("pytest", "E   ModuleNotFoundError: No module named 'yaml'", "uv run --with yaml pytest"),
        ("npm test", "npm ERR! This project uses pnpm", "pnpm test"),
        ("wrap bun test", "error: unrecognized subcommand 'bun'", "bun test"),
        ("make tests", "make: *** No rule to make target 'tests'.  Stop.", "make check"),
        ("mise run fmt", "mise ERROR config is not trusted", "mise trust && mise run fmt"),
        ("pip list", "pip: command not found", "python3 -m pip list"),
        ("git push", "fatal: no upstream branch", "git push origin main"),
        ("pytest", "pytest: command not found", ".venv/bin/pytest"),
        ("go vet", "error: build constraints exclude all", "go vet -race"),
        ("wait-on --timeout", "unknown option --timeout", "wait-on"),
    ],
)
def test_a_changed_command_that_works_is_a_fix(before, error, after):
    assert fixes(ran(before, 1, error), ran("ls"), ran(after)) == [(before, after)]


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("gh pr diff 4", "gh pr diff ..."),
        ("vault login --pw swordfish", "vault login --pw ..."),
        ("vault login --pw=swordfish", "vault login --pw=..."),
        ("mysql -pswordfish orders", "mysql -p... ..."),
        ("DB=swordfish sudo -u alice psql orders", "DB=... sudo -u ... psql ..."),
        ("git -C /home/alice/shop checkout swordfish", "git -C ... checkout ..."),
        ("/tmp/tmp8x/tool 'acme corp.csv' b.csv", ".../tool ..."),
        ("sh db/migrate.sh acme", "sh db/migrate.sh ..."),
        ("python3 /tmp/x8/try.py", "python3 ..."),
        ("sed '' s/a/b/", "sed '' ..."),
    ],
)
def test_a_fix_keeps_no_argument(line, kept):
    [(before, _)] = fixes(ran(line, 1, "error: no"), ran(f"{line} --new"))
    assert before == kept


def test_a_word_in_place_of_an_argument_is_one_too():
    found = fixes(ran("vault login bob a b", 1, "error: who?"), ran("vault login fish a b -k"))
    assert found == [("vault login ...", "vault login ... -k")]


def test_a_password_that_the_fix_adds_is_dropped():
    found = fixes(ran("vault login", 1, "error: who?"), ran("vault login --pw swordfish"))
    assert found == [("vault login", "vault login --pw ...")]


@pytest.mark.parametrize(
    ("line", "error", "kept"),
    [
        ("db --pw swordfish", "error: 'swordfish' is wrong", "error: '...' is wrong"),
        ("db -u al:fish", "error: bad password fish", "error: bad password ..."),
        ("db --pw 'sword fish'", "error: bad sword fish", "error: bad ..."),
        ("db a", "error: cannot read /tmp/x8/acme.csv as data", "error: cannot read ... as data"),
        ("db --pw swordfish", "error: bad %22swordfish%22", "error: bad %22...%22"),
        ("db 1", "(eval):1: command not found: db", "command not found: db"),
        ("db --stat=3", "unknown flag: --stat", "unknown flag: --stat"),
    ],
)
def test_the_error_keeps_no_argument(line, error, kept):
    [fix] = find_fixes([ran(line, 1, error), ran(f"{line} --new")])
    assert fix.error == kept


def test_gits_status_for_wrong_usage_is_a_failure():
    found = fixes(ran("git gc --dry-run", 129, "error: unknown option"), ran("git gc"))
    assert found == [("git gc --dry-run", "git gc")]


def test_only_the_command_that_changed_is_kept_of_a_line():
    failed = ran("cd x && git fetch && gh pr diff 4 --stat 2>&1 | head", 1, FLAG)
    assert fixes(failed, ran("git fetch && gh pr diff 4 | wc")) == [
        ("gh pr diff ... --stat", "gh pr diff ...")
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
    "another sub-command": [ran("git stash", 1, "error: conflict"), ran("git stash drop")],
    "other tests": [ran("go test -v -run A", 1, "--- FAIL: A\nerror"), ran("go test -v -run B")],
    "looking around": [ran("ls -l a", 2, "ls: a: No such file or directory"), ran("ls -l b")],
    "another file": [ran("git show HEAD:a.py", 128, "fatal: no path"), ran("git show HEAD:b.py")],
    "another password": [ran("db --pw wrong", 1, "access denied"), ran("db --pw right")],
    "one more file": [ran("git add a.py", 128, "fatal: no match"), ran("git add a.py b.py")],
    "a timeout": [ran("go test", 1, "panic: test timed out"), ran("go test -timeout 9m")],
    "timeout's status": [ran("timeout 5 make", 124, "make: Terminated"), ran("make")],
    "a busy port": [ran("vite", 1, "Error: Port 3000 is already in use"), ran("vite --port 3001")],
    "a fault in the code": [ran("go build -v", 1, "a.go:4:2: undefined: x"), ran("go build -v -n")],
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
