"""Copies spools between machines through NATS JetStream. It needs the extra `[relay]`."""

from qortex.relay.connection import RelayError
from qortex.relay.receiving import receive
from qortex.relay.roles import Role, exchange
from qortex.relay.running import Counts
from qortex.relay.sending import send
from qortex.relay.server import Credentials, Server, read_credentials

__all__ = [
    "Counts",
    "Credentials",
    "RelayError",
    "Role",
    "Server",
    "exchange",
    "read_credentials",
    "receive",
    "send",
]
