"""`qortex interop init` and `config`."""

import click

from qortex.cli.framework import Command, json_option
from qortex.cli.output import say, say_json
from qortex.interop import (
    CONFIG_FILE,
    ConfigError,
    EmissionSpool,
    InteropConfig,
    SeedSpool,
    expand,
    get_interop_config,
    write_config,
    write_yaml,
)


@click.command(cls=Command, epilog="qortex interop init")
@json_option
def init(as_json: bool) -> None:
    """Create the folders and logs of both directions."""
    paths = []
    for spool in (SeedSpool(), EmissionSpool()):
        spool.create()
        paths += [spool.pending, spool.processed, spool.failed, spool.log]
    if as_json:
        say_json(paths)
    else:
        say("\n".join(map(str, paths)))


@click.command(cls=Command, epilog="qortex interop config --write-default")
@click.option("--write-default", is_flag=True, help="Write the defaults to the config file.")
@click.option("--force", is_flag=True, help="With --write-default, replace an existing file.")
@json_option
def config(write_default: bool, force: bool, as_json: bool) -> None:
    """Show where the folders and logs are."""
    path = expand(CONFIG_FILE)
    if write_default:
        if path.exists() and not force:
            raise ConfigError(f"{path} exists already; add --force to replace it")
        write_config(InteropConfig())
    settings = get_interop_config().to_dict()
    if as_json:
        say_json(settings)
    else:
        say(f"# {path}" + ("" if path.exists() else " does not exist; these are the defaults"))
        say(write_yaml(settings).decode().rstrip())
