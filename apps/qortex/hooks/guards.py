"""Denies a tool call that a guard forbids."""

from qortex._rulebase.checkouts import checkouts_at
from qortex._system.text import sanitize_rule_text, shorten
from qortex.agents.clients import CLIENTS
from qortex.agents.clients.base import Json
from qortex.agents.clients.calls import Call
from qortex.buildlog.guards import (
    catch_up,
    count_denials,
    guarded_rules,
    is_behind,
    place_of,
    reading,
)
from qortex.hooks.attempts import Attempt, attempts_of
from qortex.hooks.marks import Reach
from qortex.hooks.own_files import keep_failure
from qortex.hooks.shell import TooLarge

_FORBIDDEN = "A rule of this project forbids that. Do not work around it."
_TOO_LARGE = (
    "That line is too large to check against this project's guards. Split it up, and write long "
    "texts to files with your editing tool."
)
_LONGEST_REASON = 9_000


class Ruling:
    """`broken` has the rules that forbid a call, by their project and id."""

    def __init__(self, call: Call, folder: str, reach: Reach | None = None) -> None:
        """`folder` is the session's. Without `reach`, it is as if every checkout were set up."""
        self.broken: dict[tuple[str, str], Json] = {}
        self.is_too_large = False
        try:
            attempts: dict[str, Attempt | None] = {**attempts_of(call, folder)}
        except TooLarge:
            attempts = dict.fromkeys(checkouts_at(folder))
        for checkout, attempt in attempts.items():
            project, rules = guards_in(checkout, reach)
            self.is_too_large |= bool(rules) and not attempt
            for rule in rules:
                if attempt and attempt.breaks(rule["guard"]):
                    self.broken[project, rule["provenance"]["id"]] = rule

    def reason(self) -> str:
        """What the agent is told, or nothing if the call may go ahead."""
        if not self.broken:
            return f"qortex: {_TOO_LARGE}" if self.is_too_large else ""
        items = dict.fromkeys(map(_item, self.broken.values()))
        return shorten("\n".join([f"qortex: {_FORBIDDEN}", *items]), _LONGEST_REASON)


def check(reach: Reach, event: Json) -> Json | None:
    """The reply that denies the call of an event, if a guard forbids it."""
    call = reach.client.call_in(event)
    if not (call.command or call.is_edit):
        return None
    verdict = Ruling(call, event["cwd"], reach)
    if verdict.broken:
        try:
            count_denials([*verdict.broken])
        except Exception as error:  # Whatever is wrong with the store, the guard holds.
            keep_failure(reach.client.name, f"a denial was not counted: {error}")
    return reach.client.denial(event, reason) if (reason := verdict.reason()) else None


def guards_in(checkout: str, reach: Reach | None = None) -> tuple[str, list[Json]]:
    """A checkout's project, and its rules that have a guard."""
    with reading() as db:
        place = place_of(db, checkout)
        if reach and not reach.guards(db, place):
            return place.project, []
        if not (reach and is_behind(db, place)):
            return place.project, guarded_rules(db, place)
    catch_up(checkout)
    return guards_in(checkout)


def is_guarded(folder: str) -> bool:
    """Whether the hooks of any client would check a call in a folder."""
    checkouts = checkouts_at(folder)
    reaches = [Reach(each, checkouts, own) for each in CLIENTS.values() for own in (True, False)]
    with reading() as db:
        return any(each.guards(db, place_of(db, root)) for root in checkouts for each in reaches)


def _item(rule: Json) -> str:
    """A guard's reason, without the slow import that a `Skill` takes."""
    why = rule.get("rationale", "").strip()
    lines = [f"- [{rule['provenance']['id']}] {rule['rule']}"]
    lines += [f"  - Why: {why}"] if why and why != rule["rule"] else []
    return shorten(sanitize_rule_text("\n".join(lines)), 2_500)
