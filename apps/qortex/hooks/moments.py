"""What a hook serves and learns at each moment of an agent's session.

A hook runs for every prompt and tool call, so each moment imports only what it turns out to need.
"""

from __future__ import annotations

import os
from contextlib import contextmanager

from qortex.agents.clients.calls import lesson_in, own_words, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from qortex.agents.clients.base import HookedClient
    from qortex.agents.clients.calls import Call
    from qortex.buildlog.records import Skill
    from qortex.buildlog.serving import HookedSession

    Reply = dict[str, Any]

_MOST_PATHS = 20
# Serving does without the lock, and all its waits together must end before the hook gives up.
_SECONDS_FOR_A_LOCK = 0.4


class Event:
    """What a client sent to a hook."""

    def __init__(self, client: HookedClient, fields: dict[str, Any]) -> None:
        self.client, self.fields = client, fields
        self.folder = os.path.realpath(fields["cwd"])

    def text(self, name: str) -> str:
        return text_of(self.fields.get(name))

    @contextmanager
    def session(self, files: Sequence[str] = ()) -> Iterator[HookedSession]:
        """The client's session, in which it has just opened these `files`."""
        from qortex.agents.loaded import Loaded
        from qortex.buildlog.serving import HookedSession
        from qortex.buildlog.visits import Visit
        from qortex.hooks.listing import room

        with Visit(self.folder, timeout=_SECONDS_FOR_A_LOCK) as here:
            folders = [self.folder, *map(os.path.dirname, files)]
            is_loaded = Loaded(self.client, here.checkout, folders).holds
            yield HookedSession(here, self.fields["session_id"], self.client.name, is_loaded, room)

    def context(self, heading: str, rules: list[Skill]) -> Reply:
        from qortex.hooks.listing import listed

        return self.client.context(self.fields, listed(heading, rules)) if rules else {}


def answer(client: HookedClient, fields: dict[str, Any]) -> Reply | None:
    """The reply to an event. Most get none, and so do those that we do not know."""
    moment = _MOMENTS.get(client.moments.get(fields["hook_event_name"], ""))
    return (moment(Event(client, fields)) or None) if moment else None


def _start(event: Event) -> Reply:
    from qortex.hooks.capture import catch_up

    catch_up()
    source = event.text("source")
    with event.session() as session:
        rules = session.start(has_forgotten=source in ("clear", "compact"))
    reply = event.context("Rules for work in this project:", rules)
    return reply if source in ("resume", "compact") else reply | _word_of_proposals(event)


def _word_of_proposals(event: Event) -> Reply:
    """It is for the person. A model that heard of them might go and approve them."""
    from qortex._rulebase.database import GraphStore
    from qortex.graph.waiting import count_waiting

    if not (count := count_waiting(GraphStore())):
        return {}
    waiting = "1 proposed rule waits" if count == 1 else f"{count:,} proposed rules wait"
    return event.client.message(f"qortex: {waiting} for you. Run `qortex review` in a terminal.")


def _sub_agent(event: Event) -> Reply:
    """It has seen nothing of what its parent was served."""
    with event.session() as session:
        return event.context("Rules for work in this project:", session.served())


def _prompt(event: Event) -> Reply:
    if lesson := lesson_in(event.text("prompt")):
        from qortex.hooks.capture import keep_lesson

        told = keep_lesson(event.client, event.folder, event.text("transcript_path"), lesson)
        return event.client.message(told)
    with event.session() as session:
        rules = session.for_task(own_words(event.text("prompt")))
    return event.context("Rules that may apply to this task:", rules)


def _before_tool(event: Event) -> Reply:
    """It comes here only for a call of our MCP server, which joins the session used last."""
    with event.session() as session:
        session.keep_open()
    return {}


def _after_tool(event: Event) -> Reply:
    call = event.client.call_in(event.fields)
    if call.has_failed:
        return _after_failure(event, call)
    if call.command and "read" not in event.client.tools.values():
        from qortex.hooks.shell import split_line, viewed_files

        call.paths += viewed_files(split_line(call.command), call.folder)
    if not call.paths:
        return {}
    from qortex._rulebase.checkouts import checkout_of
    from qortex.hooks.calls import paths_within

    checkout = checkout_of(event.folder) or event.folder
    paths = paths_within(checkout, call.folder, call.paths[:_MOST_PATHS])
    if not (files := [os.path.join(checkout, path) for path in paths]):
        return {}
    with event.session(files) as session:
        rules = session.for_files(files)
    return event.context("Rules for the files that you are working on:", rules)


def _after_failure(event: Event, call: Call) -> Reply:
    from qortex.hooks.errors import error_line

    if not (error := error_line(call.output)):
        return {}
    from qortex.hooks.outlines import outline_error, words_by_program
    from qortex.hooks.shell import split_line

    commands = split_line(call.command)
    with event.session() as session:
        rules = session.for_failure(words_by_program(commands), outline_error(error, commands))
    return event.context("Rules that may explain this failure:", rules)


def _stop(event: Event) -> Reply:
    from qortex.hooks.capture import capture

    path = event.text("agent_transcript_path") or event.text("transcript_path")
    capture(event.client, event.folder, path)
    return {}


def _end(event: Event) -> Reply:
    """A transcript may lag behind the hooks, so its last rows are read now.

    Clients allow this hook about a second, so that comes first.
    """
    _stop(event)
    with event.session() as session:
        session.end()
    return {}


_MOMENTS = {
    "start": _start,
    "sub-agent": _sub_agent,
    "prompt": _prompt,
    "before tool": _before_tool,
    "after tool": _after_tool,
    "stop": _stop,
    "end": _end,
}
