"""`init`, `doctor` and `hook`."""

import click

from qortex import hooks
from qortex.cli.framework import Command, json_option
from qortex.cli.output import count, duration, say, say_json, say_table, warn


@click.command(
    cls=Command,
    epilog="""
    qortex init
    qortex init --client claude --client codex
    qortex init --remove
    """,
)
@click.option(
    "--client",
    "clients",
    type=click.Choice(hooks.CLIENT_NAMES),
    multiple=True,
    help="Set up this client. The default is each one that is found.",
)
@click.option("--remove", is_flag=True, help="Undo it. The rules and their evidence stay.")
@json_option
def init(clients: tuple[str, ...], remove: bool, as_json: bool) -> None:
    """Set up this repository, so that coding agents get its rules and teach it new ones.

    It adds hooks to each client's settings and keeps the rest of those files. It is safe to run
    again, and the files are safe to commit.
    """
    changes = hooks.take_down(clients) if remove else hooks.set_up(clients)
    if as_json:
        say_json(changes)
    elif not changes:
        warn("nothing is set up here")
    else:
        say_table((each.client, each.state, " ".join(each.files)) for each in changes)
        if steps := [each.left_to_do for each in changes if each.left_to_do]:
            say("\nOnly you can do the rest:")
            for step in steps:
                say(f"  - {step}")


@click.command(cls=Command, epilog="qortex doctor")
@json_option
@click.pass_context
def doctor(context: click.Context, as_json: bool) -> None:
    """Say what each coding agent is served here, and how to mend what is stale or broken.

    Exits with 1 if it finds a problem.
    """
    found = hooks.diagnose()
    if as_json:
        say_json(found)
    else:
        _say_diagnosis(found)
    context.exit(1 if found.problems else 0)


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
@click.argument("client", type=click.Choice([*hooks.CLIENTS]))
def hook(client: str) -> None:
    """Answer one event of a coding agent, given as JSON on stdin.

    The hooks that `init` adds run this. It exits with 0 whatever happens, and `doctor` shows any
    failure.
    """
    hooks.run_hook(client)
