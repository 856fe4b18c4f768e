"""`qortex scan`."""

import click

from qortex import hooks
from qortex.cli.framework import Command, json_option
from qortex.cli.output import count, counted, progress, say, say_json, warn


@click.command(
    cls=Command,
    epilog="""
    qortex scan
    qortex scan exported/*.jsonl
    """,
)
@click.argument(
    "paths", metavar="[TRANSCRIPT]...", nargs=-1, type=click.Path(exists=True, dir_okay=False)
)
@json_option
def scan(paths: tuple[str, ...], as_json: bool) -> None:
    """Propose rules from past sessions of Claude Code, Codex and Gemini CLI.

    It finds the commands that failed and were mended in two sessions, and the prompts that start
    with `remember:`. Without files, it reads the transcripts of this project on this machine.
    Nothing counts twice, however often it is scanned.
    """
    transcripts = paths or hooks.find_transcripts()
    with progress("transcripts", len(transcripts)) as advance:
        found = hooks.scan(counted(transcripts, advance))
    if as_json:
        say_json(found)
        return
    for path in found.without_calls if paths else ():
        warn(f"{path}: no tool call was found; is it a transcript, with one JSON object a line?")
    for path, rows in found.damaged.items():
        if path not in found.without_calls or not paths:
            warn(f"{path}: passed over {count(rows, 'damaged row')}")
    for proposal in found.proposals:
        say(f"in {proposal.sessions} sessions: {proposal.rule}")
        for rule in proposal.prescribed_by:
            say(f"  the failing command is in the rule {rule}")
    for lesson in found.lessons:
        say(f"remembered: {lesson}")
    news = [count(len(found.proposals), "proposal"), count(len(found.lessons), "lesson")]
    read = f"{count(found.fixes, 'mended command')} in {count(found.transcripts, 'transcript')}"
    say(f"{read}: {', '.join(news)}")
    if found.proposals or found.lessons:
        warn("`qortex review` lets you approve them")
