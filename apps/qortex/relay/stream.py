"""How artifacts lie in a JetStream stream. docs/teams.md gives the format."""

import asyncio
import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from threading import Event
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from nats.js import api
from nats.js.errors import NotFoundError

from qortex._system.files import random_id
from qortex.interop import MAX_DOCUMENT_BYTES
from qortex.relay.connection import PATIENCE, Connection, Denied, RelayError
from qortex.relay.reader import BATCH, Reader
from qortex.relay.server import Server

GRAPH_JOBS = ("send seeds", "receive emissions")

_ID, _NAME, _VERSION, _PARTS = "Nats-Msg-Id", "Qortex-Name", "Qortex-Version", "Qortex-Parts"
# Well under a server's default limit of 1 MiB a message. The object store would need members to
# read the stream that they send to, and so each other's emissions.
_PART_BYTES = 2**18
_MESSAGE_BYTES = _PART_BYTES + 2**12
_SLOWEST_BYTES_A_SECOND = 20_000
# For this long the server drops a message whose id it has seen, even if it no longer has the first.
# Receivers drop repeats themselves, so this is the least that the server allows.
_REPEAT_SECONDS = 0.1
# nats-py rounds the time of a message in two different ways.
_SAME_TIME_SECONDS = 1e-5


class Copy:
    """An artifact on its way. The same version, name and bytes are the same artifact."""

    def __init__(self, name: str, version: int, raw: bytes, fault: str | None = None) -> None:
        self.name = name.encode(errors="replace").decode()
        self.version = version
        self.raw = raw
        self.fault = fault
        """What was wrong with the message that brought it, or with its content."""
        self.described: dict[str, Any] | None = None
        """What its event will say of the document, once that is known to be valid."""

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.raw).hexdigest()[:32]

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(f"{self.version} {self.digest} {self.name}".encode()).hexdigest()[:32]


class Position(NamedTuple):
    """The last message that a receiver dealt with. Its time shows if the stream is the same."""

    sequence: int = 0
    stored_at: float = 0


class Receipt(NamedTuple):
    """An empty message that follows what a sender sent, on a subject of its own.

    A member may not read the stream that it sends to, but it may ask whether a subject is there.
    """

    subject: str
    sequence: int


class Group(NamedTuple):
    """What one call stored: the number of its first message, when it began, and its receipt."""

    first_sequence: int
    sent_at: float
    receipt: Receipt


@contextmanager
def open_stream(server: Server, verb: str, noun: str) -> Iterator["Stream"]:
    """The stream of seeds or emissions, through the first node that answers."""
    job = f"{verb} {noun}s"
    # Apart, so that a server can keep members from overhearing the emissions that the graph reads.
    inbox = "_INBOX.graph" if job in GRAPH_JOBS else "_INBOX.member"
    with ExitStack() as stack:
        for address in server.addresses:
            try:
                connection = stack.enter_context(Connection(server, address, job, inbox))
                break
            except RelayError:
                if address == server.addresses[-1]:
                    raise
        yield Stream(connection, f"{noun}s")


class Stream:
    def __init__(self, connection: Connection, kind: str) -> None:
        self.connection = connection
        self.name, self.subject = f"QORTEX_{kind.upper()}", f"qortex.{kind}"
        self.js = connection.jetstream
        if connection.client.max_payload < _MESSAGE_BYTES:
            raise connection.error(f"the server's max_payload must be at least {_MESSAGE_BYTES}")
        info = connection.run(self._info()) or self._create()
        self.config, self.first_sequence = info.config, info.state.first_seq
        wanted = self.config.evolve(
            duplicate_window=_REPEAT_SECONDS,
            num_replicas=connection.server.replicas or self.config.num_replicas,
        )
        if connection.job in GRAPH_JOBS and wanted != self.config:
            self.config = connection.run(self.js.update_stream(wanted)).config

    def put(self, copies: Iterable[Copy]) -> Group | None:
        """Send the copies in order, and return once the server has stored every one."""
        return self.connection.run(self._put(copies))

    def still_has(self, receipt: Receipt, first_since: Callable[[float], int | None]) -> bool:
        """Whether all that came before the receipt is there, or has passed the stream's limits.

        `first_since` gives the first sequence number that was sent after a time. A purge may spare
        the last receipt, and it moves the start of the stream just as `max_age` does.
        """
        info = self.connection.run(self.js.stream_info(self.name, receipt.subject))
        self.config, start = info.config, info.state.first_seq
        limits = (self.config.max_msgs or 0, self.config.max_bytes or 0)
        drops_old = self.config.discard == api.DiscardPolicy.OLD and max(limits) > 0
        if not drops_old and (first := first_since(self.oldest_time)) and first < start:
            return False
        has_passed = (self.config.max_age or drops_old) and receipt.sequence < start
        return bool(info.state.subjects or has_passed)

    @property
    def oldest_time(self) -> float:
        """What was sent before this may have aged out. The server's clock may run a little fast."""
        return time.time() - 0.99 * self.config.max_age if self.config.max_age else 0

    def read(
        self, after: Position, *, wait: bool, stop: Event | None
    ) -> Iterator[tuple[list[Copy], Position]]:
        """Groups of the later copies, each with its end. A stream that is new is read whole."""
        run = self.connection.run
        reader = run(self._open_reader(after))
        while wait or reader.has_more:
            if group := run(self._next_group(reader), stop):
                yield group

    async def _info(self) -> api.StreamInfo | None:
        with suppress(NotFoundError):
            return await self.js.stream_info(self.name)
        return None

    def _create(self) -> api.StreamInfo:
        creation = self.js.add_stream(
            name=self.name,
            subjects=[f"{self.subject}.*"],
            max_msg_size=_MESSAGE_BYTES,
            duplicate_window=_REPEAT_SECONDS,
            num_replicas=self.connection.server.replicas,
            # By default a full stream would drop what is old, whether it was received or not.
            discard=api.DiscardPolicy.NEW,
        )
        try:
            return self.connection.run(creation)
        except Denied:
            cause = f"there is no stream {self.name} yet; `qortex relay run graph` creates it"
            raise self.connection.error(cause) from None

    async def _put(self, copies: Iterable[Copy]) -> Group | None:
        async def store(token: str, body: bytes, headers: dict[str, str]) -> int:
            subject = f"{self.subject}.{token}"
            while (ack := await self.js.publish(subject, body, timeout, headers=headers)).duplicate:
                await asyncio.sleep(self.config.duplicate_window or _REPEAT_SECONDS)
            sequences.append(ack.seq)
            return ack.seq

        timeout, stored, sequences, began = PATIENCE, [], list[int](), time.time()
        for copy in copies:
            body = copy.raw
            timeout += len(body) / _SLOWEST_BYTES_A_SECOND
            headers = {_ID: copy.id, _NAME: quote(copy.name), _VERSION: str(copy.version)}
            if len(body) > _PART_BYTES:
                parts = (
                    store("part", body[start : start + _PART_BYTES], {_ID: f"{copy.id}-{start}"})
                    for start in range(0, len(body), _PART_BYTES)
                )
                body, headers[_PARTS] = b"", " ".join(map(str, await asyncio.gather(*parts)))
            stored.append(asyncio.create_task(store("artifact", body, headers)))
            await asyncio.sleep(0)  # The server syncs this one while `copies` makes the next.
        if not stored:
            return None
        await asyncio.gather(*stored)
        token = f"receipt-{random_id()}"
        receipt = Receipt(f"{self.subject}.{token}", await store(token, b"", {}))
        return Group(min(sequences), began, receipt)

    async def _open_reader(self, after: Position) -> Reader:
        last = await self._get(after.sequence) if after.sequence else None
        stored_at = last.time.timestamp() if last and last.time else 0
        start = after.sequence + 1 if abs(stored_at - after.stored_at) < _SAME_TIME_SECONDS else 1
        limit = self.config.max_msg_size or -1
        largest = limit if limit > 0 else self.connection.client.max_payload
        subject = f"{self.subject}.artifact"
        return await Reader.open(self.connection, self.name, subject, start, largest)

    async def _next_group(self, reader: Reader) -> tuple[list[Copy], Position] | None:
        await reader.wait()
        copies: list[Copy] = []
        size, end = 0, None
        while len(copies) < BATCH and size < MAX_DOCUMENT_BYTES and (message := reader.take()):
            copies.append(await self._assemble(message.headers or {}, message.data))
            size += len(copies[-1].raw)
            facts = message.metadata
            end = Position(facts.sequence.stream, facts.timestamp.timestamp())
        return (copies, end) if end else None

    async def _assemble(self, headers: Mapping[str, str], body: bytes) -> Copy:
        name = unquote(headers.get(_NAME, ""))
        try:
            version = int(headers.get(_VERSION, ""))
            parts = [*map(int, headers.get(_PARTS, "").split())]
        except ValueError:
            return Copy(name, 1, body, "the message does not have the headers of a relay")
        if len(parts) > MAX_DOCUMENT_BYTES // _PART_BYTES:
            return Copy(name, version, body, "the message has more parts than any artifact")
        chunks = [body]
        for sequence in parts:
            if not (0 < sequence < 2**63 and (part := await self._get(sequence))):
                return Copy(name, version, body, "a part of it is no longer on the server")
            chunks.append((part.data or b"")[:_PART_BYTES])
        copy = Copy(name, version, b"".join(chunks))
        if copy.id != headers.get(_ID):
            copy.fault = "its bytes are not those that were sent"
        return copy

    async def _get(self, sequence: int) -> api.RawStreamMsg | None:
        with suppress(NotFoundError):
            return await self.js.get_msg(self.name, sequence)
        return None
