"""`qortex review`."""

from contextlib import suppress
from typing import Any

import click
from msgspec.structs import replace

from qortex.cli.asking import agrees, ask
from qortex.cli.framework import Command, json_option
from qortex.cli.outcomes import reporter
from qortex.cli.output import progress, say, say_json, warn
from qortex.cli.showing import background, first_line, places, sightings, whole, wrapped
from qortex.contracts import Rule
from qortex.graph import Graph, InvalidArgument, RuleRecord, Sitting, UnknownProject, UnknownRule

_AT_ONE_SITTING = 500
_KEYS = {
    "a": "approve it for the projects that learned it",
    "v": "approve it for every project",
    "w": "approve it for projects or files that you name",
    "e": "approve it in other words",
    "p": "approve and pin it, so that every session starts with it",
    "g": "approve it with a guard, which stops a command or an edit",
    "x": "approve it in place of an older rule",
    "r": "reject it, however often it is learned again",
    "s": "skip it until the next review, as Enter alone does",
    "u": "undo the last decision",
    "q": "quit",
}
_APPROVING = {*"avwepgx"}


@click.command(
    cls=Command,
    epilog="""
    qortex review
    qortex review --json
    """,
)
@json_option
def review(as_json: bool) -> None:
    """Take in what agents have learned, and decide on each proposal with a key.

    The key ? explains the others. With --json it only lists the proposals.
    """
    graph = Graph()
    with progress("ingesting") as advance:
        graph.ingest_emissions(on_outcome=reporter(advance))
    proposals = graph.review_rules(limit=None if as_json else _AT_ONE_SITTING)
    if as_json:
        say_json(proposals)
    elif proposals:
        decide(graph, proposals)
        if len(proposals) == _AT_ONE_SITTING:
            warn(f"these were the first {_AT_ONE_SITTING}; run it again for any more")
    else:
        warn("no proposals are waiting")


def decide(graph: Graph, proposals: list[RuleRecord]) -> None:
    """Ask about one proposal after another."""
    with graph.sitting() as sitting, suppress(EOFError):
        dialogue = _Dialogue(graph, sitting, proposals)
        dialogue.run()
    if dialogue.decided:
        tell_next_step()


def tell_next_step() -> None:
    if not Graph().keeps_current():
        warn("agents see the change after `qortex project buildlog --pending`")


class _Dialogue:
    """`position` is the proposal at hand, and `decided` has that of each decision so far."""

    def __init__(self, graph: Graph, sitting: Sitting, proposals: list[RuleRecord]) -> None:
        self.graph, self.sitting, self.proposals = graph, sitting, proposals
        self.position = 0
        self.decided: list[int] = []

    def run(self) -> None:
        while self.position < len(self.proposals):
            if not self._settle(self.proposals[self.position]):
                return
            is_over = self.position == len(self.proposals)
            if is_over and self.decided and ask("\nThat was all. [u]ndo, or Enter to end:") == "u":
                self._undo()

    def _settle(self, proposal: RuleRecord) -> bool:
        """Ask until a key leads to another proposal. False if the person quits."""
        now = self.graph.show_rule(rule_id := proposal.rule.provenance.id)
        if now.rule.provenance.id != rule_id or proposal.state != now.state == "rejected":
            self.position += 1  # An earlier decision has replaced it, or taken it in.
            return True
        standing = (self.graph.show_rule(each.rule.provenance.id) for each in proposal.opposes)
        proposal = replace(
            proposal, opposes=[each for each in standing if each.state != "rejected"]
        )
        facts = [("id", rule_id), ("learned", sightings(proposal)), *background(proposal)]
        say(f"\n{whole(f'{self.position + 1} of {len(self.proposals)}', proposal.rule, facts)}")
        while (keys := ask("[a]pprove, [e]dit, [r]eject, [s]kip, or ? for more:").lower()) != "q":
            try:
                if keys == "?":
                    say("\n".join(wrapped(f"  {key}  {text}", 5) for key, text in _KEYS.items()))
                    say(wrapped("The keys that approve can be typed together, as in `eg`.", 0))
                    continue
                self._act(proposal, keys or "s")
                return True
            except (InvalidArgument, UnknownProject, UnknownRule) as error:
                warn(str(error))
        return False

    def _act(self, proposal: RuleRecord, keys: str) -> None:
        if keys == "u":
            self._undo()
            return
        if keys == "r":
            self.sitting.reject(proposal.rule.provenance.id)
            say("rejected")
        elif {*keys} <= _APPROVING:
            self._approve(proposal, keys)
        elif keys != "s":
            raise InvalidArgument(f"{keys!r} is not among the keys; ? lists them")
        if keys != "s":
            self.decided.append(self.position)
        self.position += 1

    def _undo(self) -> None:
        if not self.decided:
            raise InvalidArgument("there is no decision to undo")
        self.sitting.undo()
        self.position = self.decided.pop()
        say("undone")

    def _approve(self, proposal: RuleRecord, keys: str) -> None:
        rule = proposal.rule
        changes: dict[str, Any] = {"pinned": "p" in keys or None, "everywhere": "v" in keys}
        if "e" in keys:
            changes["text"] = ask("Wording:", rule.rule)
        if "w" in keys:
            changes["projects"] = ask("Only in these projects (or where it was learned):").split()
            changes["paths"] = ask("Only for these files (globs, or none):").split()
        if "g" in keys:
            changes["guard"] = _ask_for_guard(rule)
        replaced = [*filter(_gives_way, proposal.opposes)]
        if "x" in keys and not replaced:
            like = proposal.resembles.provenance.id if proposal.resembles else proposal.similar_to
            replaced = [self.graph.show_rule(ask("Id of the rule to retire:", like or ""))]
        older = [each.rule.provenance.id for each in replaced]
        approved = self.sitting.approve(rule.provenance.id, replaces=older, **changes)
        say(wrapped(f"approved for {places(self.graph.show_rule(approved.provenance.id))}"))
        for each in replaced:
            say(wrapped(f"retired: {first_line(each.rule)}"))


def _gives_way(older: RuleRecord) -> bool:
    say(wrapped(f"It contradicts this rule for {places(older)}: {older.rule.rule}"))
    return agrees("Retire that one?")


def _ask_for_guard(rule: Rule) -> dict[str, list[str]]:
    pair = (rule.failure.command, rule.failure.fix) if rule.failure else ("", "")
    failed, fix = (each.replace("...", "*") for each in pair)
    commands = [ask("Stop this command (* matches anything):", failed)]
    paths = ask("Stop edits to these files (globs, or none):").split()
    if not (commands[0] or paths):
        raise InvalidArgument("a guard needs a command or a file")
    # A fix that only adds words would match the guard too.
    if commands[0] and {*commands[0].split(), "*"} < {*fix.split(), "*"}:
        commands.append(f"!{fix}")
    return {"commands": commands, "paths": paths}
