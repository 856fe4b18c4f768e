"""What a hook does at each moment of an agent's session.

A hook runs for every prompt and tool call, so each moment imports only what it turns out to need.
"""

from __future__ import annotations

import os
import time

from qortex.hooks.calls import REMEMBERED, Call, lesson_in, own_words, paths_within, text_of
from qortex.hooks.running import SYNC_MARK, keep_failure, own_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from qortex.buildlog import Skill
    from qortex.buildlog.serving import Serving
    from qortex.hooks.clients import Client

    Reply = dict[str, Any] | None

GENERAL_RULES = 5
MATCHING_RULES = 3
MCP_TOOLS = "buildlog_"

# The clients pass on 10,000 characters whole, and cut or hide what is longer.
_MOST_CONTEXT = 9_000
_LONGEST_RULE = 2_500
_MOST_PATHS = 20
_SYNC_SECONDS = 3600


class Event:
    """What a client sent to a hook."""

    def __init__(self, client: Client, fields: dict[str, Any]) -> None:
        self.client, self.fields = client, fields
        self.name, self.session = fields["hook_event_name"], fields["session_id"]
        self.folder = os.path.realpath(fields["cwd"])
        self.call = Call(fields.get("tool_name"), fields.get("tool_input"))

    def text(self, name: str) -> str:
        return text_of(self.fields.get(name))

    def serving(self) -> Serving:
        from qortex.buildlog.serving import Serving

        return Serving(self.folder)

    def is_loaded(self, checkout: str, paths: Sequence[str] = ()) -> Callable[[Skill], bool]:
        from qortex._rulebase.instructions.loaded import Loaded

        folders = [self.folder, *(os.path.dirname(f"{checkout}/{path}") for path in paths)]
        loaded = Loaded(self.client.name, checkout, folders)
        return lambda rule: loaded.holds(rule.rule)

    def context(self, heading: str, rules: Sequence[Skill]) -> Reply:
        if not rules:
            return None
        context = {"hookEventName": self.name, "additionalContext": _listed(heading, rules)}
        return {"hookSpecificOutput": context}


def answer(client: Client, fields: dict[str, Any]) -> Reply:
    """The reply to an event. Most get none, and so do those that we do not know."""
    moment = client.moments.get(fields["hook_event_name"])
    return _MOMENTS[moment](Event(client, fields)) if moment else None


def _start(event: Event) -> Reply:
    with event.serving() as serving:
        is_loaded = event.is_loaded(serving.checkout)
        rules = serving.begin(
            event.session,
            GENERAL_RULES,
            # Until its review, a lesson waits for a match unless its category is the general one.
            skip=lambda rule: not (rule.approved or rule.category == REMEMBERED) or is_loaded(rule),
            client=event.client.name,
            again=event.text("source") in ("clear", "compact"),
        )
    return event.context("Rules for work in this project:", rules)


def _sub_agent(event: Event) -> Reply:
    """It has seen nothing of what its parent was served."""
    with event.serving() as serving:
        rules = serving.served(event.session)
    return event.context("Rules for work in this project:", rules)


def _prompt(event: Event) -> Reply:
    if lesson := lesson_in(event.text("prompt")):
        from qortex.hooks.capture import hand_over, remember

        remember([lesson], event.folder)
        hand_over()
        return {"systemMessage": "qortex kept that for this project. `qortex review` can share it."}
    with event.serving() as serving:
        rules = serving.serve(
            event.session,
            own_words(event.text("prompt")),
            k=MATCHING_RULES,
            skip=event.is_loaded(serving.checkout),
            client=event.client.name,
        )
    return event.context("Rules that may apply to this task:", rules)


def _before_tool(event: Event) -> Reply:
    if MCP_TOOLS in event.text("tool_name"):
        with event.serving() as serving:  # The MCP server joins the session that was active last.
            serving.serve(event.session, k=0, client=event.client.name)
    if not (event.call.command or event.call.is_edit):
        return None
    with event.serving() as serving:
        if not (guarded := serving.guards()):
            return None
        from qortex.hooks.guards import Attempt

        attempt = Attempt(event.call, event.folder, serving.checkout)
        if not (broken := [rule for rule in guarded if attempt.breaks(rule.guard)]):
            return None
        _count_denials(event, serving, broken)
    reason = _listed("A rule of this project forbids that. Do not work around it.", broken)
    if event.client.denies_in_place:
        return {"decision": "deny", "reason": reason}
    decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": event.name, **decision}}


def _count_denials(event: Event, serving: Serving, rules: Sequence[Skill]) -> None:
    import sqlite3

    try:
        serving.db.executemany(
            "INSERT INTO denials (project, rule, made) VALUES (:project, :rule, :made)",
            [{"project": serving.project, "rule": rule.id, "made": time.time()} for rule in rules],
        )
    except sqlite3.Error as error:  # A guard holds even while the store is locked.
        keep_failure(event.client.name, f"a denial was not counted: {error}")


def _after_tool(event: Event) -> Reply:
    call = event.call
    if call.command:
        _end_call(event)
    if call.has_failed:
        return _after_failure(event)
    if call.command and "read" not in event.client.tools.values():
        from qortex.hooks.shell import split_line, viewed_files

        call.paths = viewed_files(split_line(call.command), event.folder)
    if not call.paths:
        return None
    with event.serving() as serving:
        if not (paths := paths_within(serving.checkout, event.folder, call.paths[:_MOST_PATHS])):
            return None
        skip = event.is_loaded(serving.checkout, paths)
        rules = serving.serve(
            event.session, "", paths, MATCHING_RULES, skip=skip, client=event.client.name
        )
    return event.context("Rules for the files that you are working on:", rules)


def _after_failure(event: Event) -> Reply:
    """Even a rule that the client has loaded is worth a reminder now."""
    from qortex.hooks.errors import error_line

    if not (error := error_line(event.call.output)):
        return None
    with event.serving() as serving:
        task = f"{error} {event.call.command[:300]}"
        rules = serving.serve(event.session, task, k=MATCHING_RULES, client=event.client.name)
    return event.context("Rules that may explain this failure:", rules)


def _end_call(event: Event) -> None:
    """Fill in how a command ended, which each client tells in its own way."""
    call, response = event.call, event.fields.get("tool_response")
    if "error" in event.fields:
        call.end_as_claude(event.text("error"), is_error=True)
    elif isinstance(response, dict) and "stdout" in response:
        call.end_as_claude(text_of(response["stdout"]), is_error=False)
    elif isinstance(response, dict):
        call.end_as_gemini(text_of(response.get("llmContent")))
    elif isinstance(response, str) and os.path.isfile(path := event.text("transcript_path")):
        from qortex.hooks.transcripts import Transcript

        # Only Codex's transcript has the exit code, in a row that it has just written.
        start = os.path.getsize(path) - 4 * (len(response) + len(call.command)) - 20_000
        if told := Transcript(path, max(0, start)).calls.get(event.text("tool_use_id")):
            call.status, call.output = told.status, response


def _stop(event: Event) -> Reply:
    path = event.text("agent_transcript_path") or event.text("transcript_path")
    if os.path.isfile(path):
        from qortex.hooks.capture import capture

        with event.serving() as serving:
            capture(serving, path)
    return None


def _end(event: Event) -> Reply:
    """A transcript may lag behind the hooks, so its last rows are read now. Nobody waits for us."""
    with event.serving() as serving:
        serving.end(event.session)
    _stop(event)
    mark = own_file(SYNC_MARK)
    if not os.path.exists(mark) or abs(time.time() - os.path.getmtime(mark)) > _SYNC_SECONDS:
        from qortex.hooks.capture import hand_over

        hand_over()
    return None


def _listed(heading: str, rules: Sequence[Skill]) -> str:
    from qortex._system.text import shorten
    from qortex.buildlog.markdown import markdown_item

    longest = max(_MOST_CONTEXT // len(rules), 200)
    items = [shorten(markdown_item(rule), min(longest, _LONGEST_RULE)) for rule in rules]
    return shorten("\n".join([f"qortex: {heading}", *items]), _MOST_CONTEXT)


_MOMENTS = {
    "start": _start,
    "sub-agent": _sub_agent,
    "prompt": _prompt,
    "before tool": _before_tool,
    "after tool": _after_tool,
    "stop": _stop,
    "end": _end,
}
