"""Gemini CLI."""

import os
import re
from collections.abc import Iterator, Mapping

from qortex.agents.clients.base import Has, HookedClient, Json, first_setting, read_bytes
from qortex.agents.clients.calls import Call, text_of
from qortex.agents.clients.transcripts import Transcript

_SYSTEM = ("/etc/gemini-cli", "/Library/Application Support/GeminiCli")


class Gemini(HookedClient):
    name, title = "gemini", "Gemini CLI"
    trust = "trust this folder if Gemini CLI asks"
    server_file = ".gemini/settings.json"
    settings_file = "settings.json"
    moments: Mapping[str, str] = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "before tool",
        "AfterTool": "after tool",
        "AfterAgent": "stop",
        "SessionEnd": "end",
    }
    tools: Mapping[str, str] = {
        "run_shell_command": "shell",
        "read_file": "read",
        "replace": "edit",
        "write_file": "edit",
    }
    transcripts = ("tmp/*/chats/*.json*",)
    telling = rb'"(?:toolCalls|projectHash)"'

    def home(self) -> str:
        return os.path.expanduser(f"{os.environ.get('GEMINI_CLI_HOME') or '~'}/.gemini")

    def switches(self, checkout: str, command: str) -> Iterator[tuple[str, str]]:
        files = [f"{folder}/settings.json" for folder in _SYSTEM]
        files += [self.settings(checkout), self.settings()]
        file, value = first_setting(files, "hooksConfig", "enabled")
        if value is False:
            yield file, "hooksConfig.enabled"
        for file in files:  # These lists add up.
            _, disabled = first_setting([file], "hooksConfig", "disabled")
            if isinstance(disabled, list) and command in disabled:
                yield file, "hooksConfig.disabled"

    def instruction_files(self, folder: str, above: list[str], has: Has) -> list[str]:
        """The project's settings may give other names."""
        settings = self.settings(above[0])
        if b'"fileName"' in read_bytes(settings):
            _, names = first_setting([settings], "context", "fileName")
            if isinstance(names, str | list):
                return [names] if isinstance(names, str) else [*map(str, names)]
        return ["GEMINI.md"]

    def call(self, tool: object, arguments: object) -> Call:
        call = super().call(tool, arguments)
        if call.command and isinstance(arguments, dict):
            call.folder = text_of(arguments.get("dir_path"))
        return call

    def end_call(self, call: Call, event: Json) -> None:
        if isinstance(response := event.get("tool_response"), dict):
            _end(call, text_of(response.get("llmContent")))

    def denial(self, event: Json, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}

    def read_row(self, transcript: Transcript, row: Json) -> None:
        transcript.session = text_of(row.get("sessionId")) or transcript.session
        for message in row.get("messages", [row]):
            if message.get("type") == "user":
                transcript.hear(message["content"])
            for each in message.get("toolCalls", ()):
                call = self.call(each["name"], each["args"])
                call = transcript.add(each["id"], call, message.get("timestamp"))
                for part in each.get("result") or ():
                    _end(call, text_of(part["functionResponse"]["response"].get("output")))

    def folder_of(self, path: str) -> str:
        """It notes that beside the transcripts."""
        return os.fsdecode(read_bytes(f"{os.path.dirname(path)}/../.project_root")).strip()


def _end(call: Call, output: str) -> None:
    """The exit code follows the output, and only if it is not 0."""
    _, ran, rest = output.partition("Output: ")
    if ran:
        code = re.search(r"\nExit Code: (\d{1,3})\n(?:[^\n]*\n?){0,4}\Z", rest[-300:] + "\n")
        call.status = int(code[1]) if code else 0
        call.output = rest.rpartition("\nExit Code: ")[0] if code else rest
