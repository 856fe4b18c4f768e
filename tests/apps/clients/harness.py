"""The three real clients, each run against the scripted model and nothing else.

A run has a network namespace with only loopback, a scratch HOME, a made-up key and no other
environment. `npm ci` in this folder installs the clients.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.apps.clients.model import PORT

HERE = Path(__file__).parent
PROGRAMS = HERE / "node_modules/.bin"
URL = f"http://127.0.0.1:{PORT}"
KEY = "made-up-key"
TIMEOUT = 300
# A client also reports troubles of its own, and which ones depends on how busy the machine is.
COMPLAINT = re.compile(r"(?=.*(hook|mcp|qortex))(?=.*(error|fail|issue|not found))", re.IGNORECASE)


@dataclass
class Run:
    """`requests` are the bodies that the model was sent, one for each of its turns."""

    requests: list
    stdout: str
    stderr: str

    def sent(self, turn=-1):
        """All the text of one request. The last one holds the whole conversation."""
        return "\n".join(_texts(self.requests[turn]))

    def complaints(self):
        """The lines in which the client tells its user of trouble with a hook or an MCP server."""
        return [*filter(COMPLAINT.match, f"{self.stdout}\n{self.stderr}".splitlines())]


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


class Client:
    """`shell`, `write` and `mcp` give the tool calls for the script of `run`."""

    name = ""

    def __init__(self, home):
        self.home = home
        # With the folder of this Python, `qortex` is installed for every shell.
        folders = [Path(sys.executable).parent, Path(shutil.which("node")).parent]
        self.path = ":".join(map(str, [*folders, "/usr/bin", "/bin"]))
        self.environment = {}
        self._runs = 0

    def run(self, folder, prompt, calls=(), arguments=()):
        """One session in `folder`. The model makes one of `calls` in each turn, and then stops."""
        with self._isolated(folder, [*self.command(folder, prompt), *arguments], calls) as process:
            stdout, stderr = process.communicate("", timeout=TIMEOUT)
        assert process.returncode == 0, stdout + stderr
        requests = json.loads((self.home / "requests.json").read_text())
        assert len(requests) == len(calls) + 1, stdout + stderr
        return Run(requests, stdout, stderr)

    def trust(self, folder):
        """Do what `qortex init` leaves to the person."""

    def command(self, folder, prompt):
        raise NotImplementedError

    @contextmanager
    def _isolated(self, folder, arguments, calls=()):
        self._runs += 1
        path = self.home / f"{self.name}{self._runs}.json"
        (self.home / "tmp").mkdir(exist_ok=True)
        basics = {"HOME": str(self.home), "TMPDIR": str(self.home / "tmp"), "PATH": self.path}
        job = {
            "command": [str(PROGRAMS / self.name), *arguments],
            "environment": basics | self.environment,
            "folder": str(folder),
            "calls": list(calls),
            "requests": str(self.home / "requests.json"),
        }
        path.write_text(json.dumps(job))
        # With a namespace of processes too, nothing that a client started outlives its run.
        unshare = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
        if os.getuid():
            unshare.append("--map-root-user")
        with subprocess.Popen(
            [*unshare, sys.executable, HERE / "model.py", path],
            env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                yield process
            finally:
                process.kill()


class Claude(Client):
    name = "claude"

    def __init__(self, home):
        super().__init__(home)
        self.allowed = ["Bash", "Read", "Write", "Edit"]
        self.environment = {
            "ANTHROPIC_BASE_URL": URL,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def command(self, folder, prompt):
        allowed = ",".join(self.allowed)
        return ["-p", prompt, "--permission-mode", "default", f"--allowedTools={allowed}"]

    def shell(self, command):
        return {"name": "Bash", "arguments": {"command": command}}

    def write(self, path, text):
        return {"name": "Write", "arguments": {"file_path": str(path), "content": text}}

    def mcp(self, tool, **arguments):
        return {"name": f"mcp__qortex__{tool}", "arguments": arguments}


class Codex(Client):
    name = "codex"
    SETTINGS = f"""
        model = "gpt-5.5"
        model_provider = "scripted"
        check_for_update_on_startup = false
        web_search = "disabled"
        analytics.enabled = false
        feedback.enabled = false
        otel = {{ exporter = "none", trace_exporter = "none", metrics_exporter = "none" }}

        [model_providers.scripted]
        name = "scripted"
        base_url = "{URL}/v1"
        env_key = "SCRIPTED_KEY"
        wire_api = "responses"

        [features]
        apps = false
        plugins = false
        remote_plugin = false
        daemon_auto_start = false
        daemon_updates = false
        in_app_updates = false
        api_key_model_discovery = false
        enable_request_compression = false
    """

    def __init__(self, home):
        super().__init__(home)
        self.environment = {"SCRIPTED_KEY": KEY}
        self.config = home / ".codex/config.toml"
        self.config.parent.mkdir(exist_ok=True)
        self.config.write_text(self.SETTINGS)

    def command(self, folder, prompt):
        return ["exec", "--sandbox", "workspace-write", prompt]

    def trust(self, folder):
        self._add(f'[projects.{json.dumps(str(folder))}]\ntrust_level = "trusted"')
        for hook in self.hooks(folder):
            key, digest = json.dumps(hook["key"]), json.dumps(hook["currentHash"])
            if key not in self.config.read_text():  # The person's own hooks are in every folder.
                self._add(f"[hooks.state.{key}]\ntrusted_hash = {digest}")

    def hooks(self, folder):
        """The hooks that Codex finds in a trusted folder, as its app server lists them."""
        hello = {"clientInfo": {"name": "test", "version": "1"}}
        with self._isolated(folder, ["app-server"]) as server:
            _ask(server, "initialize", hello)
            return _ask(server, "hooks/list", {"cwds": [str(folder)]})["data"][0]["hooks"]

    def _add(self, table):
        self.config.write_text(f"{self.config.read_text()}\n{table}\n")

    def shell(self, command):
        arguments = {"cmd": command, "login": False, "yield_time_ms": 30_000}
        return {"name": "exec_command", "arguments": arguments}

    def write(self, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch"
        return {"name": "apply_patch", "input": patch}

    def mcp(self, tool, **arguments):
        return {"namespace": "mcp__qortex", "name": tool, "arguments": arguments}


def _ask(server, method, params):
    print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin)
    server.stdin.flush()
    answers = (each for each in map(json.loads, server.stdout) if each.get("id") == method)
    return next(answers)["result"]


class Gemini(Client):
    name = "gemini"

    def __init__(self, home):
        super().__init__(home)
        self.allowed = ["run_shell_command", "write_file", "replace"]
        self.environment = {
            "GOOGLE_GEMINI_BASE_URL": URL,
            "GEMINI_API_KEY": KEY,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_TELEMETRY_ENABLED": "false",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        settings = {
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        (home / ".gemini").mkdir(exist_ok=True)
        (home / ".gemini/settings.json").write_text(json.dumps(settings))

    def command(self, folder, prompt):
        return ["-m", "gemini-2.5-pro", "-p", prompt, f"--allowed-tools={','.join(self.allowed)}"]

    def shell(self, command):
        return {"name": "run_shell_command", "arguments": {"command": command}}

    def write(self, path, text):
        return {"name": "write_file", "arguments": {"file_path": str(path), "content": text}}

    def mcp(self, tool, **arguments):
        return {"name": f"mcp_qortex_{tool}", "arguments": arguments}


CLIENTS = [Claude, Codex, Gemini]
