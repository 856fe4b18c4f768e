"""Questions for the person at the terminal, or for a script that pipes its answers in."""

import sys
from collections.abc import Callable
from typing import TypeVar

import click

from qortex._system.text import sanitize_rule_text
from qortex.cli.output import warn
from qortex.graph import NeedsConsent

T = TypeVar("T")

yes_option = click.option(
    "-y", "--yes", is_flag=True, help="Go ahead where it would ask before other rules are lost."
)


def ask(question: str, start: str = "") -> str:
    """One answer, which a person edits from `start`. From a pipe, an empty line means `start`.

    Raises `EOFError` if there are no more answers.
    """
    sys.stdout.flush()
    if sys.stdin.isatty() and sys.stderr.isatty():
        from prompt_toolkit import PromptSession
        from prompt_toolkit.output import create_output

        session = PromptSession[str](output=create_output(sys.stderr))
        return session.prompt(f"{question} ", default=sanitize_rule_text(start)).strip()
    print(f"{question} ", end="", file=sys.stderr, flush=True)
    return input().strip() or start


def agrees(question: str) -> bool:
    while (answer := ask(f"{question} [y/n]").lower()) not in ("y", "yes", "n", "no"):
        warn("answer y or n")
    return answer.startswith("y")


def with_consent(change: Callable[..., T], is_given: bool) -> T:
    """Make a change that takes `force`. If it needs consent, ask for that at a terminal."""
    try:
        return change(force=is_given)
    except NeedsConsent as error:
        warn(str(error))
    try:
        if sys.stdin.isatty() and agrees("Go ahead?"):
            return change(force=True)
    except EOFError:
        pass
    warn("nothing was changed; add --yes to go ahead")
    sys.exit(1)
