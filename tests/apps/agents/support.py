"""Repositories, commands and an agent, for the tests of this folder."""

import json
import os
import shutil
import subprocess
from contextlib import chdir, contextmanager
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from qortex import buildlog
from tests.apps.rulebase.support import command
from tests.environments import run
from tests.support import QORTEX, rule, seed

CLIENT = Path(__file__).parent / "client"


def node(*words):
    """The output of a script that needs the packages in `CLIENT`."""
    if not ((CLIENT / "node_modules").exists() and shutil.which("node")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"run `npm ci` in {CLIENT}")
    return run("node", *words, timeout=120)


def repository(path):
    subprocess.run(["git", "init", "-q", path], check=True)
    return path


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def store(*rules):
    """Make these the approved rules of every project, best first. A rule is a text or a dict."""
    rules = [{"rule": each} if isinstance(each, str) else each for each in rules]
    ranked = [
        rule(id=f"rule:{n}", confidence=1 - n / (len(rules) + 1)) | each
        for n, each in enumerate(rules)
    ]
    document = seed(*ranked) | {"rules": ranked}
    buildlog.buildlog_import_seed(write(Path.home() / "seed.json", json.dumps(document)))


def served(folder="."):
    """Project the graph, and return what an agent in `folder` is given, by text."""
    command("project", "buildlog", "--pending")
    with chdir(folder):
        return {skill.rule: skill for skill in buildlog.buildlog_gauntlet_rules()}


class Agent:
    """The official Python client, which checks each result against the tool's output schema."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def raw(self, tool, **arguments):
        return self.portal.call(self.client.call_tool, f"buildlog_{tool}", arguments)

    def __call__(self, tool, **arguments):
        result = self.raw(tool, **arguments)
        assert not result.is_error, result.content[0].text
        return result.structured_content


@contextmanager
def connected(cwd, words=(*QORTEX, "mcp"), **environment):
    server = StdioServerParameters(
        command=words[0], args=[*words[1:]], cwd=cwd, env={"HOME": os.environ["HOME"]} | environment
    )
    client = Client(server, read_timeout_seconds=120)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Agent(portal, client)
