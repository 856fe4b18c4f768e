"""What each client's module states, and what most clients have in common."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping

from qortex.agents.clients.calls import Call, text_of
from qortex.agents.clients.transcripts import Transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Json = dict[str, "Any"]
Has = Callable[[str], bool]
MCP_TOOLS = "buildlog_"
"""What the name of each of our MCP tools holds, whatever a client puts before it."""
COMMON_EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before tool",
    "PostToolUse": "after tool",
    "Stop": "stop",
    "SessionEnd": "end",
}
# Most rows, and most bytes, are about something else than a call or a lesson.
_LESSON = rb"(?:emember|EMEMBER):"


class Client:
    """A coding agent that can start our MCP server."""

    name: str
    title: str
    trust: str
    """What only the person can do after `init`, or nothing."""
    server_file: str
    """The file of a repository in which it looks for MCP servers."""
    server_arguments: tuple[str, ...] = ()
    """What `qortex mcp` needs to find the project, if it is not started there."""
    variables_key = ""
    """The key of a server's entry that names the variables to pass on, if it drops the others."""

    def home(self) -> str:
        """The folder of its own settings and transcripts."""
        return os.path.expanduser(f"~/.{self.name}")


class HookedClient(Client):
    """A client that also runs hooks, and keeps transcripts that we can read."""

    settings_file: str
    """The name of the file that has its hooks, in its home or in a repository's folder for it."""
    moments: Mapping[str, str]
    """What each of its events is to us."""
    tools: Mapping[str, str]
    """The kind of each tool that runs commands or touches files: shell, edit or read."""
    transcripts: tuple[str, ...]
    """Globs in its home."""
    telling: bytes
    """A pattern that each row has which tells of a call or of the session."""
    follows_imports = True
    """Whether it loads what an instruction file names as `@path`."""
    loads_on_its_way = True
    """Whether it loads the instructions of each folder that it works in, and not only the first."""
    instruction_bytes: int | None = None
    """How much it reads of all its instruction files together."""

    def settings(self, checkout: str | os.PathLike[str] | None = None) -> str:
        """The path of the person's own file of hooks, or of a checkout's."""
        folder = os.path.join(checkout, f".{self.name}") if checkout else self.home()
        return os.path.join(folder, self.settings_file)

    def switches(self, checkout: str, command: str) -> Iterator[tuple[str, str]]:
        """Each file and setting that keeps it from running our `command` in a checkout."""
        raise NotImplementedError

    def instruction_files(self, folder: str, above: list[str], has: Has) -> list[str]:
        """The names of the files that it loads in a folder, of those that `has` says are there.

        `above` are the folders from the top of the checkout down to that one.
        """
        raise NotImplementedError

    def call(self, tool: object, arguments: object) -> Call:
        given = arguments if isinstance(arguments, dict) else {}
        kind = self.tools.get(text_of(tool))
        if kind == "shell":
            return Call(text_of(given.get("command")))
        path = text_of(given.get("file_path") or given.get("notebook_path"))
        return Call("", [path] if kind and path else [], kind == "edit")

    def call_in(self, event: Json) -> Call:
        """The call that an event is about, and how it ended if the event comes after it."""
        call = self.call(event.get("tool_name"), event.get("tool_input"))
        call.folder = os.path.realpath(os.path.join(event["cwd"], call.folder))
        if call.command and self.moments.get(event["hook_event_name"]) == "after tool":
            self.end_call(call, event)
        return call

    def end_call(self, call: Call, event: Json) -> None:
        """Fill in the status and the output of a command."""
        raise NotImplementedError

    def context(self, event: Json, text: str) -> Json:
        """The reply that gives a text to the model."""
        name = event["hook_event_name"]
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}

    def message(self, text: str) -> Json:
        """The reply that shows a text to the person. It can be joined with another by `|`."""
        return {"systemMessage": text}

    def denial(self, event: Json, reason: str) -> Json:
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], **decision}}

    def read_transcript(self, path: str, start: int = 0) -> Transcript:
        """The rows of a file from the byte `start` on. Unknown rows are passed over."""
        transcript = Transcript(path, start)
        with open(path, "rb") as file:
            first = file.readline()
            if first.strip() == b"{":  # Older releases of Gemini CLI wrote one document.
                self._read(transcript, first + file.read())
                return transcript
            if start:  # It may be the only one that names the session.
                self._read(transcript, first)
                transcript.calls, transcript.lessons = {}, []
            file.seek(start)
            for line in file:
                is_object = line.startswith(b"{") and line.rstrip().endswith(b"}")
                if not is_object or re.search(self.telling, line) or re.search(_LESSON, line):
                    self._read(transcript, line)
                if line.endswith(b"\n"):
                    transcript.end += len(line)
        return transcript

    def _read(self, transcript: Transcript, line: bytes) -> None:
        try:
            self.read_row(transcript, json.loads(line))
        except (json.JSONDecodeError, UnicodeDecodeError):
            # A last line with no end is still being written.
            transcript.damaged += line.endswith(b"\n") and not line.isspace()
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return  # It has a form that we do not know.

    def read_row(self, transcript: Transcript, row: Json) -> None:
        raise NotImplementedError

    def folder_of(self, path: str) -> str:
        """Where the session of a transcript in its home ran, or nothing."""
        try:
            with open(path, "rb") as file:
                for line in file:
                    if found := re.search(rb'"cwd": ?("(?:[^"\\]|\\.)*")', line):
                        return str(json.loads(found[1]))
        except (OSError, ValueError):
            pass
        return ""


def read_bytes(path: str) -> bytes:
    """The first megabyte of a file. A missing one is empty."""
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read(2**20)


def first_setting(files: list[str], *keys: str) -> tuple[str, "Any"]:
    """The first of these JSON or TOML files that has a setting, and its value there."""
    import tomllib

    from qortex._system import json_text

    for file in files:
        loads = tomllib.loads if file.endswith(".toml") else json_text.loads
        try:
            value = loads(read_bytes(file).decode("utf-8-sig"))
            for key in keys:
                value = value[key]
        except (OSError, ValueError, LookupError, TypeError):  # The client reports a broken one.
            continue
        return file, value
    return "", None
