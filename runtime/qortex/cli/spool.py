"""The verbs that `qortex interop` and `qortex emissions` share."""

import click

from qortex.cli.consuming import consume_command, retry_command
from qortex.cli.directions import EMISSIONS, SEEDS, Direction
from qortex.cli.publishing import publish_command
from qortex.cli.status import pending_command, status_command
from qortex.cli.subscribers import prune_command, subscribers_command

_VERBS = (
    status_command,
    pending_command,
    publish_command,
    consume_command,
    retry_command,
    subscribers_command,
    prune_command,
)


def _commands(direction: Direction) -> dict[str, click.Command]:
    commands = (verb(direction) for verb in _VERBS)
    return {str(command.name): command for command in commands}


SEED_COMMANDS = _commands(SEEDS)
EMISSION_COMMANDS = _commands(EMISSIONS)
