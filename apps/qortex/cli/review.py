"""`qortex review`, and how the commands show a rule to the person who decides on it."""

import sys
from typing import Any

import click
import msgspec

from qortex._system.text import printable, printable_lines
from qortex.cli.framework import Command, json_option
from qortex.cli.outcomes import reporter
from qortex.cli.output import count, progress, say, say_json, warn
from qortex.contracts import Rule
from qortex.graph import Graph, InvalidArgument, RuleRecord, UnknownProject
from qortex.graph.pruning import prune_own_traffic
from qortex.graph.publishing import keeps_current
from qortex.graph.review import approve_rules, reject_rules

_AT_ONE_SITTING = 500
_KEYS = "[a]pprove, [e]dit, [w]here, [p]in, [g]uard, [r]eject, [s]kip or [q]uit"
_LABELS = {"category": "topic", "context": "when", "antipattern": "avoid", "rationale": "why"}


@click.command(
    cls=Command,
    epilog="""
    qortex review
    qortex review --json
    """,
)
@json_option
def review(as_json: bool) -> None:
    """Take in what is new, decide on each proposal with a key, and publish the result.

    The keys e (new words), w (projects and files), p (pin) and g (guard) approve the proposal
    with that change, and can be typed together, as in `eg`. With --json it decides nothing.
    """
    graph = Graph()
    with progress("ingesting") as advance:
        graph.ingest_emissions(on_outcome=reporter(advance))
    proposals = graph.review_rules(limit=None if as_json else _AT_ONE_SITTING)
    try:
        if as_json:
            say_json(proposals)
        elif proposals:
            decide(graph, proposals)
            if len(proposals) == _AT_ONE_SITTING:
                warn(f"these were the first {_AT_ONE_SITTING}; run it again for any more")
        else:
            warn("no proposals are waiting")
    finally:
        if graph.publish_changes():
            warn("published the rules")
    if keeps_current(graph):
        prune_own_traffic(graph)


def decide(graph: Graph, proposals: list[RuleRecord]) -> None:
    """Ask about one proposal after another. It leaves publishing to the caller."""
    for number, each in enumerate(proposals, 1):
        say(f"\n{whole(f'{number} of {len(proposals)}', each.rule)}")
        say("\n".join(f"  {name}: {text}" for name, text in background(each)))
        while True:
            try:
                keys = _ask(_KEYS).lower() or "s"
                if keys == "q":
                    return
                _act(graph, each.rule.provenance.id, keys)
                break
            except EOFError:
                return
            except (InvalidArgument, UnknownProject) as error:
                warn(str(error))


def _act(graph: Graph, rule_id: str, keys: str) -> None:
    if keys == "r":
        reject_rules(graph, [rule_id])
        say("rejected")
    elif {*keys} <= {*"aewpg"}:
        changes: dict[str, Any] = {"pinned": "p" in keys or None}
        if "e" in keys:
            changes["text"] = _ask("the new wording")
        if "w" in keys:
            changes["projects"] = _ask("only in these projects (names, or none for all)").split()
            changes["everywhere"] = not changes["projects"]
            changes["paths"] = _ask("only for these files (globs, or none for all)").split()
        if "g" in keys:
            commands = _ask("stop this command (a glob such as `git push --force*`, or none)")
            paths = _ask("stop edits to these files (globs, or none)").split()
            if not (commands or paths):
                raise InvalidArgument("a guard needs a command or a file")
            changes["guard"] = {"commands": [commands], "paths": paths}
        approve_rules(graph, [rule_id], **changes)
        say("approved")
    elif keys != "s":
        raise InvalidArgument(f"{keys!r} is not among the keys")


def _ask(question: str) -> str:
    sys.stdout.flush()
    print(f"{question}: ", end="", file=sys.stderr, flush=True)
    return input().strip()


def details(rule: Rule) -> list[tuple[str, str]]:
    """All else of a rule that an agent is served, or that decides who is served it."""

    def spelled(value: Any) -> str:
        if isinstance(value, dict):
            return "; ".join(f"{name} {spelled(each)}" for name, each in value.items())
        return ", ".join(map(spelled, value)) if isinstance(value, list) else str(value)

    fields = msgspec.to_builtins(rule) | {"domain": rule.provenance.domain}
    return [
        (_LABELS.get(name, name), "yes" if value is True else spelled(value))
        for name, value in fields.items()
        if value and name not in ("rule", "provenance")
    ]


def background(record: RuleRecord) -> list[tuple[str, str]]:
    """What helps to judge a proposal, and is served to nobody."""
    lines = [("id", printable(record.rule.provenance.id)), ("learned", sightings(record))]
    lines += [("after the mistake", _indented(each)) for each in record.mistakes]
    if record.similar_to:
        lines.append(("much like the proposal", printable(record.similar_to)))
    if like := record.resembles:
        lines.append(("much like the rule", _indented(f"[{like.provenance.id}] {like.rule}")))
    return lines


def sightings(record: RuleRecord) -> str:
    where = f" in {', '.join(record.projects)}" if record.projects else ""
    return printable(f"{count(record.count, 'time')}{where} ({record.kind})")


def whole(label: str, rule: Rule) -> str:
    lines = (printable(f"  {name}: {text}") for name, text in details(rule))
    return "\n".join([_indented(f"{label}: {rule.rule}"), *lines])


def _indented(text: str) -> str:
    return printable_lines(text).replace("\n", "\n    ")
