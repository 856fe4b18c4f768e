"""Agents that send a hook the events, and write the transcripts, that the real clients do."""

import json
import subprocess
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from qortex.agents.clients import CLIENTS
from qortex.hooks.running import reply_to
from tests.apps.rulebase.support import command

NUMBERS = count()


def repository(path):
    subprocess.run(["git", "init", "-q", path], check=True)
    return path


def import_rules(*rules):
    """Make these the rules of every project. A rule is a text or a dict."""
    rules = [{"rule": each} if isinstance(each, str) else each for each in rules]
    path = Path.home() / "team.json"
    path.write_text(json.dumps({"persona": "team", "version": 1, "rules": rules}))
    command("rules", "import", path)


class Agent:
    """One session. Each method gives the text that the hooks add for the model."""

    def __init__(self, folder, *, hooked=True):
        self.folder, self.hooked = folder, hooked
        self.session = f"{self.name}-{next(NUMBERS)}"
        self.transcript = Path.home() / self.TRANSCRIPT.format(self.session)
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        self.log(*self.first_rows())

    def event(self, moment, **fields):
        name = next(key for key, each in CLIENTS[self.name].moments.items() if each == moment)
        common = {"session_id": self.session, "transcript_path": str(self.transcript)}
        return common | {"cwd": str(self.folder), "hook_event_name": name} | fields

    def send(self, moment, **fields):
        return reply_to(CLIENTS[self.name], self.event(moment, **fields)) if self.hooked else None

    def context(self, moment, **fields):
        reply = self.send(moment, **fields) or {}
        return reply.get("hookSpecificOutput", {}).get("additionalContext", "")

    def start(self, source="startup"):
        return self.context("start", source=source)

    def prompt(self, text):
        self.log(self.prompt_row(text))
        return self.context("prompt", prompt=text)

    def denial(self, call):
        reply = self.send("before tool", **call) or {}
        return reply.get("reason") or reply.get("hookSpecificOutput", {}).get(
            "permissionDecisionReason"
        )

    def run(self, line, status=0, output=""):
        call, call_id = self.shell(line), f"call-{next(NUMBERS)}"
        self.log(*self.rows(call_id, call, status, output))
        return self.context(
            "after tool", **call, tool_use_id=call_id, **self.result(status, output)
        )

    def edit(self, path):
        call = self.editing(str(self.folder / path))
        self.log(*self.rows(f"call-{next(NUMBERS)}", call, 0, ""))
        return self.context("after tool", **call)

    def stop(self):
        return self.send("stop")

    def mend(self, failing, error, working):
        self.run(failing, 1, error)
        self.run(working)
        self.stop()
        return self

    def log(self, *rows):
        with self.transcript.open("a") as file:
            for row in rows:
                print(json.dumps({"timestamp": datetime.now(UTC).isoformat(), **row}), file=file)

    def shell(self, line):
        return {"tool_name": "Bash", "tool_input": {"command": line}}


class Claude(Agent):
    name, TRANSCRIPT = "claude", ".claude/projects/shop/{}.jsonl"

    def first_rows(self):
        return [{"type": "queue-operation"}]

    def row(self, kind, content):
        place = {"sessionId": self.session, "cwd": str(self.folder)}
        return {"type": kind, **place, "message": {"content": content}}

    def prompt_row(self, text):
        return self.row("user", text)

    def editing(self, path):
        return {"tool_name": "Edit", "tool_input": {"file_path": path}}

    def rows(self, call_id, call, status, output):
        use = {
            "type": "tool_use",
            "id": call_id,
            "name": call["tool_name"],
            "input": call["tool_input"],
        }
        text = f"Exit code {status}\n{output}" if status else output
        result = {
            "type": "tool_result",
            "tool_use_id": call_id,
            "content": text,
            "is_error": status > 0,
        }
        return [self.row("assistant", [use]), self.row("user", [result])]

    def result(self, status, output):
        if status:
            return {
                "hook_event_name": "PostToolUseFailure",
                "error": f"Exit code {status}\n{output}",
            }
        return {"tool_response": {"stdout": output, "stderr": ""}}


class Codex(Agent):
    name, TRANSCRIPT = "codex", ".codex/sessions/2027/01/02/{}.jsonl"

    def first_rows(self):
        return [{"type": "session_meta", "payload": {"id": self.session, "cwd": str(self.folder)}}]

    def row(self, **item):
        return {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}

    def prompt_row(self, text):
        return self.row(type="UserMessage", content=[{"type": "text", "text": text}])

    def editing(self, path):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-a\n+b\n*** End Patch"
        return {"tool_name": "apply_patch", "tool_input": {"command": patch}}

    def rows(self, call_id, call, status, output):
        text = call["tool_input"]["command"]
        if call["tool_name"] == "apply_patch":
            path = text.split("\n")[1].partition(": ")[2]
            return [self.row(type="FileChange", id=call_id, changes={path: {}})]
        ending = {"exit_code": status, "aggregated_output": output}
        return [
            self.row(type="CommandExecution", id=call_id, command=["bash", "-c", text], **ending)
        ]

    def result(self, status, output):
        return {"tool_response": output}


class Gemini(Agent):
    name, TRANSCRIPT = "gemini", ".gemini/tmp/shop/chats/{}.jsonl"

    def first_rows(self):
        (self.transcript.parent.parent / ".project_root").write_text(str(self.folder))
        return [{"sessionId": self.session, "projectHash": "0"}]

    def prompt_row(self, text):
        return {"type": "user", "content": [{"text": text}]}

    def shell(self, line):
        return {"tool_name": "run_shell_command", "tool_input": {"command": line}}

    def editing(self, path):
        return {"tool_name": "replace", "tool_input": {"file_path": path}}

    def rows(self, call_id, call, status, output):
        begun = {"id": call_id, "name": call["tool_name"], "args": call["tool_input"]}
        response = {"output": self.result(status, output)["tool_response"]["llmContent"]}
        ended = begun | {"result": [{"functionResponse": {"response": response}}]}
        return [{"type": "gemini", "toolCalls": [each]} for each in (begun, ended)]

    def result(self, status, output):
        code = f"Exit Code: {status}\n" if status else ""
        text = f"<untrusted_context>\nOutput: {output}\n{code}Process Group PGID: 7\n</untrusted_context>"
        return {"tool_response": {"llmContent": text}}


AGENTS = [Claude, Codex, Gemini]
