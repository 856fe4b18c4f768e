"""`qortex relay`."""

import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

import click

from qortex.cli.framework import Group, json_option
from qortex.cli.output import say_json, warn
from qortex.interop import EmissionSpool, InteropError, SeedSpool

if TYPE_CHECKING:
    from qortex.relay import Counts, Role, Server

F = TypeVar("F", bound=Callable[..., Any])

_SPOOLS: dict[str, type[SeedSpool | EmissionSpool]] = {
    "seeds": SeedSpool,
    "emissions": EmissionSpool,
}
_kind = click.argument("kind", type=click.Choice([*_SPOOLS]))
_PARAMETERS = (
    click.option(
        "--server",
        "url",
        required=True,
        metavar="URL",
        envvar="QORTEX_RELAY_SERVER",
        help="The team's NATS server, such as tls://HOST:4222, or the nodes of a cluster with "
        "commas between them. [env: QORTEX_RELAY_SERVER]",
    ),
    click.option(
        "--credentials",
        metavar="FILE",
        envvar="QORTEX_RELAY_CREDENTIALS",
        help="A TOML file with the keys user and password or token, and for TLS ca, cert and key. "
        "A key that it lacks comes from a variable such as QORTEX_RELAY_PASSWORD. "
        "[env: QORTEX_RELAY_CREDENTIALS]",
    ),
    click.option(
        "--plaintext",
        is_flag=True,
        help="Allow a connection to another machine without TLS, on a network that you trust.",
    ),
    click.option(
        "--watch",
        is_flag=True,
        help="Keep running and copy new files as they come. If the server fails, try again.",
    ),
    json_option,
)


def _shared_parameters(command: F) -> F:
    for parameter in reversed(_PARAMETERS):
        command = parameter(command)
    return command


@click.group(cls=Group)
def relay() -> None:
    """Share seeds and emissions between machines, through a NATS JetStream server.

    A team's graph sends seeds and receives emissions, and each member does the reverse.
    """


@relay.command(
    epilog="""
    qortex relay run member --server tls://nats.example.com --credentials member.toml --watch
    qortex relay run graph --server tls://a.example.com,tls://b.example.com --replicas 3 --watch
    """
)
@click.argument("role", type=click.Choice(["graph", "member"]))
@_shared_parameters
@click.option(
    "--replicas",
    type=click.IntRange(1, 5),
    help="As the graph, have a cluster keep this many copies of each stream.",
)
def run(
    *,
    role: "Role",
    url: str,
    credentials: str | None,
    plaintext: bool,
    watch: bool,
    as_json: bool,
    replicas: int | None,
) -> None:
    """Send and receive all that this machine's role calls for."""
    if replicas and role != "graph":
        raise click.UsageError("only the graph can set --replicas")
    server = _server(url, credentials, plaintext, replicas)
    from qortex.relay import exchange

    sent, received = exchange(role, server, watch=watch)
    if as_json:
        say_json({"sent": sent, "received": received})
    else:
        warn(f"{_summary('sent', sent)}\n{_summary('received', received)}")
    sys.exit(1 if sent.failed or received.failed else 0)


@relay.command(
    epilog="""
    qortex relay send seeds --server tls://nats.example.com --credentials graph.toml --watch
    qortex relay send emissions --server tls://nats.example.com --credentials member.toml
    """
)
@_kind
@_shared_parameters
@click.option(
    "--subscriber",
    metavar="NAME",
    help="The subscriber that remembers what was sent. The default is relay-HOST-PORT.",
)
def send(
    *,
    kind: str,
    url: str,
    credentials: str | None,
    plaintext: bool,
    watch: bool,
    as_json: bool,
    subscriber: str | None,
) -> None:
    """Copy this machine's seeds or emissions to the server.

    It takes nothing from other consumers, and its first run sends all that the folders still
    hold. An invalid file is not sent, and the command then exits with 1.
    """
    server = _server(url, credentials, plaintext)
    from qortex.relay import send

    _finish("sent", send(_SPOOLS[kind](), server, subscriber=subscriber, watch=watch), as_json)


@relay.command(
    epilog="""
    qortex relay receive seeds --server tls://nats.example.com --credentials member.toml --watch
    qortex relay receive emissions --server tls://nats.example.com --credentials graph.toml
    """
)
@_kind
@_shared_parameters
def receive(
    *, kind: str, url: str, credentials: str | None, plaintext: bool, watch: bool, as_json: bool
) -> None:
    """Copy the server's seeds or emissions into this machine's pending/, each one once.

    An invalid file goes to failed/, and the command then exits with 1.
    """
    server = _server(url, credentials, plaintext)
    from qortex.relay import receive

    _finish("received", receive(_SPOOLS[kind](), server, watch=watch), as_json)


def _server(
    url: str, credentials: str | None, plaintext: bool, replicas: int | None = None
) -> "Server":
    if find_spec("nats") is None:
        raise InteropError("the relay is not installed; run pip install 'qortex-interop[relay]'")
    from qortex.relay import Server, read_credentials

    return Server(url, read_credentials(credentials), plaintext=plaintext, replicas=replicas)


def _finish(verb: str, counts: "Counts", as_json: bool) -> None:
    if as_json:
        say_json(counts)
    else:
        warn(_summary(verb, counts))
    sys.exit(1 if counts.failed else 0)


def _summary(verb: str, counts: "Counts") -> str:
    return f"{counts.copied:,} {verb}, {counts.skipped:,} skipped, {counts.failed:,} failed"
