"""Both directions at once, for the graph's machine or for a member."""

from concurrent.futures import ALL_COMPLETED, FIRST_EXCEPTION, ThreadPoolExecutor, wait
from threading import Event
from typing import Literal

from qortex.interop import EmissionSpool, SeedSpool
from qortex.relay.receiving import receive
from qortex.relay.running import Counts
from qortex.relay.sending import send
from qortex.relay.server import Server

Role = Literal["graph", "member"]


def exchange(
    role: Role, server: Server, *, watch: bool = False, stop: Event | None = None
) -> tuple[Counts, Counts]:
    """Send and receive as the role does, and return what was sent and what was received.

    Under `watch`, an error that ends one direction sets `stop`, and so ends the other.
    """
    seeds, emissions = SeedSpool(), EmissionSpool()
    outgoing, incoming = {"graph": (seeds, emissions), "member": (emissions, seeds)}[role]
    stop = stop or Event()
    with ThreadPoolExecutor(2) as pool:
        sent = pool.submit(send, outgoing, server, watch=watch, stop=stop)
        received = pool.submit(receive, incoming, server, watch=watch, stop=stop)
        try:
            wait([sent, received], return_when=FIRST_EXCEPTION if watch else ALL_COMPLETED)
        finally:
            if not (sent.done() and received.done()):
                stop.set()
    return sent.result(), received.result()
