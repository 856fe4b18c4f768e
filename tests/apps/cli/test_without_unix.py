"""What works in a Python that lacks the modules and names which only Unix has."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import SEED_YAML

LIKE_WINDOWS = """
import os, select, signal, sys

for module in "fcntl termios tty pty pwd grp resource syslog".split():
    sys.modules[module] = None
for name in "O_NOFOLLOW O_NONBLOCK O_CLOEXEC O_DIRECTORY fork killpg setsid getuid chown".split():
    delattr(os, name)
for name in "SIGHUP SIGKILL SIGPIPE SIGURG SIGALRM SIGCHLD SIGQUIT".split():
    delattr(signal, name)
del select.poll
"""
COMMAND = "from qortex.cli import main; main()"
EVERY_HELP = """
import click
from qortex.cli import qortex

def show(command, context):
    print(command.get_help(context))
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        inner = command.get_command(context, name)
        show(inner, click.Context(inner, context, name))

show(qortex, click.Context(qortex))
"""
ORDER = {"type": "object", "required": ["item"], "properties": {"item": {"type": "string"}}}


@pytest.fixture
def run(tmp_path):
    def run(code, *arguments, status=0):
        done = subprocess.run(
            [sys.executable, "-c", LIKE_WINDOWS + code, *arguments],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(tmp_path / "out/python")},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return run


def test_every_command_shows_its_help(run):
    assert "--exec" in run(EVERY_HELP)


def test_schema_owner_generates_compares_and_parses(run, tmp_path):
    (schema := tmp_path / "order.json").write_text(json.dumps(ORDER | {"required": []}))
    for step in ("init", "add .", "-c user.name=a -c user.email=a@b commit -m first"):
        subprocess.run(["git", *step.split()], cwd=tmp_path, capture_output=True, check=True)
    schema.write_text(json.dumps(ORDER))
    compared = run(COMMAND, "interop", "compat", "order.json", "--against", "HEAD", status=1)
    assert "/item" in compared
    run(COMMAND, "codegen", "order.json", "--output", "out")
    for source in ("contracts", "qortex.interop"):
        code = f"""from contracts import Order; from {source} import dump, parse
print(dump(Order, parse(Order, '{{"item": "a", "n": 1}}')))"""
        assert run(code) == """b'{"item":"a","n":1}'\n"""


def test_validate_and_schema_work(run, tmp_path):
    (tmp_path / "a.yaml").write_text(SEED_YAML.replace("0.5", "85"))
    assert "85 is above the maximum" in run(COMMAND, "interop", "validate", "a.yaml", status=1)
    assert json.loads(run(COMMAND, "interop", "schema"))["title"] == "Seed"


def test_command_that_needs_the_spool_says_so_in_one_sentence(run):
    said = run(COMMAND, "interop", "status", status=1)
    assert said == "`qortex interop status` needs Linux or macOS; on Windows, use WSL\n"


def test_library_call_that_needs_the_spool_says_so(run):
    said = run("from qortex.interop import consume_seeds; consume_seeds(print)", status=1)
    assert said.endswith("InteropError: the spool needs Linux or macOS; on Windows, use WSL\n")
