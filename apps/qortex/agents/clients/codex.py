"""Codex."""

import json
import os
import re
from collections.abc import Iterator, Mapping

from qortex._rulebase.instructions import OVERRIDE
from qortex.agents.clients.base import (
    COMMON_EVENTS,
    Has,
    HookedClient,
    Json,
    first_setting,
    read_bytes,
)
from qortex.agents.clients.calls import Call, text_of
from qortex.agents.clients.transcripts import Transcript

_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)"
_EXITED = r"(?s)^Process exited with code (\d{1,3})\n.*?^Output:\n?"


class Codex(HookedClient):
    name, title = "codex", "Codex"
    trust = "trust our hooks under /hooks in Codex; until then it skips them"
    server_file = ".codex/config.toml"
    variables_key = "env_vars"
    settings_file = "hooks.json"
    moments = COMMON_EVENTS | {"SubagentStart": "sub-agent"}
    tools: Mapping[str, str] = {"Bash": "shell", "apply_patch": "edit"}
    transcripts = ("sessions/*/*/*/*.jsonl", "archived_sessions/*.jsonl")
    telling = rb'"(?:item_completed|session_meta|function_call(?:_output)?|custom_tool_call)"'
    follows_imports = loads_on_its_way = False
    instruction_bytes = 32 * 1024

    def home(self) -> str:
        return os.path.expanduser(os.environ.get("CODEX_HOME") or super().home())

    def switches(self, checkout: str, command: str) -> Iterator[tuple[str, str]]:
        files = [f"{checkout}/{self.server_file}", f"{self.home()}/config.toml"]
        file, value = first_setting(files, "features", "hooks")
        if value is False:
            yield file, "features.hooks"
        # What a person switches off under /hooks is known by its file, its event and its place.
        file, states = first_setting(files[1:], "hooks", "state")
        _, events = first_setting([self.settings()], "hooks")
        for event in self.moments:
            for number, group in enumerate((events or {}).get(event, ())):
                name = re.sub(r"\B[A-Z]", r"_\g<0>", event).lower()
                key = f"{self.settings()}:{name}:{number}:0"
                if command in str(group) and (states or {}).get(key, {}).get("enabled") is False:
                    yield file, f'hooks.state."{key}".enabled'

    def instruction_files(self, folder: str, above: list[str], has: Has) -> list[str]:
        override = f"{folder}/{OVERRIDE}"
        return [OVERRIDE if has(override) and read_bytes(override).strip() else "AGENTS.md"]

    def call(self, tool: object, arguments: object) -> Call:
        """It also takes a patch through its shell."""
        text = super().call("Bash", arguments).command
        if tool == "apply_patch" or (tool == "Bash" and text.startswith("apply_patch")):
            return Call(text if tool == "Bash" else "", re.findall(_PATCHED, text), is_edit=True)
        return super().call(tool, arguments)

    def end_call(self, call: Call, event: Json) -> None:
        """Only the transcript has the exit code, in a row that was just written."""
        output, path = text_of(event.get("tool_response")), text_of(event.get("transcript_path"))
        if os.path.isfile(path):
            start = os.path.getsize(path) - 4 * (len(output) + len(call.command)) - 20_000
            calls = self.read_transcript(path, max(0, start)).calls
            if told := calls.get(text_of(event.get("tool_use_id"))):
                call.status, call.output = told.status, output

    def read_row(self, transcript: Transcript, row: Json) -> None:
        payload, time = row["payload"], row.get("timestamp")
        if row["type"] == "session_meta":
            transcript.session, transcript.folder = text_of(payload["id"]), text_of(payload["cwd"])
        elif payload["type"] == "item_completed":
            self._read_item(transcript, payload["item"], time)
        elif not transcript.is_precise:
            self._read_old_row(transcript, payload, time)

    def _read_item(self, transcript: Transcript, item: Json, time: object) -> None:
        if item["type"] in ("CommandExecution", "FileChange") and not transcript.is_precise:
            transcript.calls, transcript.is_precise = {}, True  # Those were the same calls.
        if item["type"] == "UserMessage":
            transcript.hear(item["content"])
        elif item["type"] == "CommandExecution":
            call = self.call("Bash", {"command": item["command"][-1]})
            call.status, call.output = int(item["exit_code"]), text_of(item["aggregated_output"])
            transcript.add(item["id"], call, time)
        elif item["type"] == "FileChange":
            transcript.add(item["id"], Call("", [*item["changes"].keys()], is_edit=True), time)

    def _read_old_row(self, transcript: Transcript, payload: Json, time: object) -> None:
        """Up to 0.142, only the model's own requests and their results tell of a call."""
        if payload["type"] == "user_message":
            transcript.hear(payload["message"])
        elif payload.get("name") == "exec_command":
            arguments = json.loads(payload["arguments"])
            call = self.call("Bash", {"command": arguments["cmd"]})
            call.folder = text_of(arguments.get("workdir"))
            transcript.add(payload["call_id"], call, time)
        elif payload.get("name") == "apply_patch":
            call = self.call("apply_patch", {"command": payload["input"]})
            transcript.add(payload["call_id"], call, time)
        elif ended := re.search(_EXITED, payload["output"], re.MULTILINE):
            call = transcript.calls[payload["call_id"]]
            call.status, call.output = int(ended[1]), payload["output"][ended.end() :]
