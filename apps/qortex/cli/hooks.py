"""`init`, `doctor` and `hook`."""

import os

import click

from qortex import hooks
from qortex._system.text import printable
from qortex.agents.clients import ALL_CLIENTS, CLIENTS
from qortex.agents.clients.calls import Call
from qortex.cli.framework import Command, json_option
from qortex.cli.output import count, duration, say, say_json, say_table, warn


@click.command(
    cls=Command,
    epilog="""
    qortex init
    qortex init --client claude --client codex
    qortex init --renamed
    qortex init --remove
    """,
)
@click.option(
    "--client",
    "clients",
    type=click.Choice([*ALL_CLIENTS]),
    multiple=True,
    help="Set up this client. The default is each one that is found.",
)
@click.option("--renamed", is_flag=True, help="Its origin has changed, and it is the same project.")
@click.option("--remove", is_flag=True, help="Undo it. The rules and their evidence stay.")
@json_option
def init(clients: tuple[str, ...], renamed: bool, remove: bool, as_json: bool) -> None:
    """Set up this repository, so that coding agents get its rules and teach it new ones.

    It adds hooks to your own settings of each client, and keeps the rest of those files. They act
    only in repositories where you have run this. It is safe to run again.
    """
    if renamed and remove:
        raise click.UsageError("give --renamed or --remove, not both")
    changes = hooks.take_down(clients) if remove else hooks.set_up(clients, renamed=renamed)
    if as_json:
        say_json(changes)
    elif not changes:
        warn("nothing is set up here")
    else:
        say_table((each.client, each.state, " ".join(each.files)) for each in changes)
        if not remove and any(each.client in CLIENTS for each in changes):
            say("\nThe hooks are in your own settings, and act only where you have run init.")
        if steps := [each.left_to_do for each in changes if each.left_to_do]:
            say("\nOnly you can do the rest:")
            for step in steps:
                say(f"  - {step}")


@click.command(
    cls=Command,
    epilog="""
    qortex doctor
    qortex doctor --command 'git push -f'
    """,
)
@click.option("--command", "line", metavar="LINE", help="Say only which guards would deny LINE.")
@json_option
@click.pass_context
def doctor(context: click.Context, line: str | None, as_json: bool) -> None:
    """Say what each coding agent is served here, and how to mend what is stale or broken.

    Exits with 1 if it finds a problem, or if a guard would deny the line. The line is never run.
    """
    if line is not None:
        context.exit(_judge(line, as_json))
    found = hooks.diagnose()
    if as_json:
        say_json(found)
    else:
        _say_diagnosis(found)
    context.exit(1 if found.problems else 0)


def _judge(line: str, as_json: bool) -> int:
    call = Call(line)
    call.folder = os.getcwd()
    verdict = hooks.Ruling(call, call.folder)
    rules = [
        {"id": rule_id, "rule": rule["rule"], "guard": rule["guard"]}
        for (_, rule_id), rule in verdict.broken.items()
    ]
    if as_json:
        say_json({"denied": bool(verdict.reason()), "rules": rules})
    elif verdict.is_too_large:
        say("denied: the line is too large to check")
    else:
        for text in [f"denied by {x['id']}: {x['rule']}" for x in rules] or ["allowed"]:
            say(printable(text))
    if not hooks.is_guarded(call.folder):
        warn("this repository is not set up, so no guard holds here; run `qortex init`")
    return int(bool(verdict.reason()))


def _say_diagnosis(found: "hooks.Diagnosis") -> None:
    say(f"{found.folder}: {count(found.rules, 'rule')}, {count(found.proposals, 'proposal')}")
    if found.clients:
        heads = (
            "CLIENT",
            "THROUGH",
            "LOADS ITSELF",
            "PINNED",
            "SELECTED",
            "GUARDS",
            "LAST SESSION",
        )
        rows = [
            (
                *(each.client, each.through, each.loads_itself, each.pinned, each.selected),
                each.guards,
                "none" if each.idle_seconds is None else f"{duration(each.idle_seconds)} ago",
            )
            for each in found.clients
        ]
        say("")
        say_table([heads, *rows])
    for label, findings in (("note", found.notes), ("problem", found.problems)):
        for each in findings:
            say(f"\n{label}: {each.what}\n  remedy: {each.remedy}")


@click.command(cls=Command, epilog="qortex hook claude < event.json")
@click.argument("client", type=click.Choice([*CLIENTS]))
@click.option("--personal", is_flag=True, help="The line is in the person's own settings.")
def hook(client: str, personal: bool) -> None:
    """Answer one event of a coding agent, given as JSON on stdin.

    The hooks that `init` adds run this. It exits with 0 whatever happens, and `doctor` shows any
    failure.
    """
    hooks.run_hook(client, personal)
