"""The tool calls in a client's transcript. The three clients' rows are told apart by their form."""

import json
import os
import re
from contextlib import suppress

from qortex.hooks.calls import Call, lesson_in, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Row = dict[str, Any]

# Most rows, and most bytes, are about something else.
_TELLING = rb'"(?:tool_use|tool_result|item_completed|toolCalls|projectHash|session_meta)"'
_LESSON = rb"(?:emember|EMEMBER):"


class Transcript:
    """The rows of a file from the byte `start` on. `end` is the byte after the last whole one.

    `lessons` are those of the prompts that start with `remember:`. Unknown rows are passed over.
    """

    def __init__(self, path: str, start: int = 0) -> None:
        self.calls: dict[str, Call] = {}
        self.lessons: list[str] = []
        self.path, self.end = path, start
        self._session = self._folder = ""
        with open(path, "rb") as file:
            first = file.readline()
            if first.strip() == b"{":  # Older releases of Gemini CLI wrote one document.
                self._read(first + file.read())
                return
            if start and re.search(b'"projectHash"|"session_meta"', first):
                self._read(first)
            file.seek(start)
            for line in file:
                if re.search(_TELLING, line) or re.search(_LESSON, line):
                    self._read(line)
                if line.endswith(b"\n"):
                    self.end += len(line)

    def _read(self, line: bytes) -> None:
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            row = json.loads(line)
            if "payload" in row:
                self._read_codex(row, row["payload"])
            elif "message" not in row:
                self._session = text_of(row.get("sessionId")) or self._session
                for message in row.get("messages", [row]):
                    self._read_gemini(message)
            elif row["type"] in ("assistant", "user"):
                self._read_claude(row, row["message"]["content"])

    def _read_claude(self, row: "Row", content: "Any") -> None:
        self._session, self._folder = text_of(row.get("sessionId")), text_of(row.get("cwd"))
        # A sub-agent's prompt comes from the model.
        if row["type"] == "user" and not (row.get("isSidechain") or row.get("isMeta")):
            self._hear(content)
        for block in content:
            if block["type"] == "tool_use":
                self._add(block["id"], Call(block["name"], block["input"]), row)
            elif block["type"] == "tool_result" and (call := self.calls.get(block["tool_use_id"])):
                call.end_as_claude(text_of(block.get("content")), bool(block.get("is_error")))

    def _read_codex(self, row: "Row", payload: "Row") -> None:
        if row["type"] == "session_meta":
            self._session, self._folder = text_of(payload["id"]), text_of(payload["cwd"])
        elif (item := payload["item"])["type"] == "UserMessage":
            self._hear(item["content"])
        elif item["type"] == "CommandExecution":
            call = Call("Bash", {"command": item["command"][-1]})
            call.status, call.output = int(item["exit_code"]), text_of(item["aggregated_output"])
            self._add(item["id"], call, row)
        elif item["type"] == "FileChange":
            call = Call("apply_patch", {})
            call.paths = [*item["changes"].keys()]
            self._add(item["id"], call, row)

    def _read_gemini(self, row: "Row") -> None:
        if row.get("type") == "user":
            self._hear(row["content"])
        for each in row.get("toolCalls", ()):
            call = self._add(each["id"], Call(each["name"], each["args"]), row)
            for part in each.get("result") or ():
                call.end_as_gemini(text_of(part["functionResponse"]["response"].get("output")))

    def _hear(self, prompt: object) -> None:
        if lesson := lesson_in(text_of(prompt)):
            self.lessons.append(lesson)

    def _add(self, call_id: str, call: Call, row: "Row") -> Call:
        """A call that is written several times keeps its first place."""
        call.session, call.folder, call.position = self._session, self._folder, self.end
        call.time = text_of(row.get("timestamp"))
        return self.calls.setdefault(call_id, call)


def folder_of(path: str) -> str:
    """Where the session of a transcript in its client's own folder ran, or nothing."""
    with suppress(OSError, ValueError):
        if os.path.basename(os.path.dirname(path)) == "chats":  # Gemini CLI notes it beside them.
            with open(f"{os.path.dirname(path)}/../.project_root", "rb") as note:
                return os.fsdecode(note.read()).strip()
        with open(path, "rb") as file:
            for line in file:
                if found := re.search(rb'"cwd": ?("(?:[^"\\]|\\.)*")', line):
                    return str(json.loads(found[1]))
    return ""
