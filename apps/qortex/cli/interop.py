"""`qortex interop` and `qortex emissions`."""

import click

from qortex.cli.framework import Group

_SPOOL_VERBS = ("status", "pending", "publish", "consume", "retry", "subscribers", "prune")


@click.group(
    cls=Group,
    lazy={
        "init": "setup:init",
        "config": "setup:config",
        **dict.fromkeys(_SPOOL_VERBS, "spool:SEED_COMMANDS"),
        "signals": "signals:seed_signals",
        "validate": "contracts:validate",
        "schema": "contracts:schema",
        "compat": "compat:compat",
    },
)
def interop() -> None:
    """Publish, consume and validate seeds, and export the contracts."""


@click.group(
    cls=Group,
    lazy={
        **dict.fromkeys(_SPOOL_VERBS, "spool:EMISSION_COMMANDS"),
        "signals": "signals:emission_signals",
    },
)
def emissions() -> None:
    """Publish and consume what the tools send back."""
