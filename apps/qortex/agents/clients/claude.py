"""Claude Code."""

import os
import re
from collections.abc import Iterator

from qortex.agents.clients.base import COMMON_EVENTS, Has, HookedClient, Json, first_setting
from qortex.agents.clients.calls import Call, text_of
from qortex.agents.clients.transcripts import Transcript

_OWN_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")


class Claude(HookedClient):
    name, title = "claude", "Claude Code"
    trust = "trust this folder if Claude Code asks"
    server_file = ".mcp.json"
    settings_file = "settings.json"
    moments = COMMON_EVENTS | {
        "PostToolUseFailure": "after tool",
        "SubagentStart": "sub-agent",
        "SubagentStop": "stop",
    }
    tools = (
        dict.fromkeys(["Bash", "Monitor", "PowerShell"], "shell")
        | dict.fromkeys(["Edit", "MultiEdit", "NotebookEdit", "Write"], "edit")
        | {"Read": "read"}
    )
    transcripts = ("projects/*/*.jsonl", "projects/*/*/subagents/*.jsonl")
    telling = rb'"tool_(?:use|result)"'

    def home(self) -> str:
        return os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or super().home())

    def switches(self, checkout: str, command: str) -> Iterator[tuple[str, str]]:
        managed = [f"{folder}/managed-settings.json" for folder in _MANAGED]
        own = [f"{checkout}/.claude/settings.local.json", self.settings(checkout), self.settings()]
        for files, key in ((managed + own, "disableAllHooks"), (managed, "allowManagedHooksOnly")):
            file, value = first_setting(files, key)
            if value is True:
                yield file, key

    def instruction_files(self, folder: str, above: list[str], has: Has) -> list[str]:
        has_own = any(has(f"{each}/{name}") for each in above for name in _OWN_FILES)
        names = [*_OWN_FILES] if has_own else ["AGENTS.md"]
        for top, _, inside in os.walk(f"{folder}/.claude/rules"):
            names += [os.path.join(top, name) for name in inside if name.endswith(".md")]
        return names

    def end_call(self, call: Call, event: Json) -> None:
        if "error" in event:
            _end(call, text_of(event["error"]), is_error=True)
        elif isinstance(response := event.get("tool_response"), dict):
            _end(call, text_of(response.get("stdout")), is_error=False)

    def read_row(self, transcript: Transcript, row: Json) -> None:
        if row["type"] not in ("assistant", "user"):
            return
        content = row["message"]["content"]
        transcript.session = text_of(row.get("sessionId"))
        transcript.folder = text_of(row.get("cwd"))
        # A sub-agent's prompt comes from the model.
        if row["type"] == "user" and not (row.get("isSidechain") or row.get("isMeta")):
            transcript.hear(content)
        for block in content:
            if block["type"] == "tool_use":
                call = self.call(block["name"], block["input"])
                transcript.add(block["id"], call, row.get("timestamp"))
            elif block["type"] == "tool_result" and block["tool_use_id"] in transcript.calls:
                call = transcript.calls[block["tool_use_id"]]
                _end(call, text_of(block.get("content")), bool(block.get("is_error")))


def _end(call: Call, output: str, is_error: bool) -> None:
    """An error with no exit code is a refusal, or an interruption."""
    if not is_error:
        call.status, call.output = 0, output if call.command else ""
    elif code := re.match(r"Exit code (\d{1,3})\n?", output):
        call.status, call.output = int(code[1]), output[code.end() :]
