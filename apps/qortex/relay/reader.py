"""Pulls the messages of a stream in order, and notices if one goes astray.

The `fetch` of nats-py would take a stored message that has a `Status` header for the server's own
word, so any sender could block every receiver with one.
"""

import asyncio
import json
from collections import deque

from nats.aio.msg import Msg
from nats.js import api

from qortex.relay.connection import PATIENCE, Connection

BATCH = 64

_KEPT_SECONDS = 120


class Reader:
    """It acknowledges nothing, because the receiver keeps its own place.

    If the server kept it, two machines made from one image would take artifacts from each other,
    and one restored from a backup would skip some.
    """

    def __init__(self, connection: Connection, consumer: api.ConsumerInfo, largest: int) -> None:
        self.connection = connection
        self.consumer = consumer
        self.has_more = bool(consumer.num_pending)
        self._inbox = connection.client.new_inbox()
        self._arrived = deque[Msg]()
        self._arrival = asyncio.Event()
        # The server drops a client that it cannot write to for 10 s, so few bytes are under way.
        self._request = json.dumps({"batch": BATCH, "max_bytes": 2 * largest}).encode()
        self._owed = self._taken = 0

    @classmethod
    async def open(
        cls, connection: Connection, stream: str, subject: str, start: int, largest: int
    ) -> "Reader":
        """Read from the sequence number `start`. No message has more than `largest` bytes."""
        consumer = await connection.jetstream.add_consumer(
            stream,
            filter_subject=subject,
            deliver_policy=api.DeliverPolicy.BY_START_SEQUENCE,
            opt_start_seq=start,
            ack_policy=api.AckPolicy.NONE,
            inactive_threshold=_KEPT_SECONDS,
            mem_storage=True,
        )
        reader = cls(connection, consumer, largest)
        await connection.client.subscribe(reader._inbox, cb=reader._receive)
        return reader

    async def wait(self) -> None:
        """Return once a message has arrived, or the server has confirmed that there is none."""
        stream, name = self.consumer.stream_name, self.consumer.name
        await self._ask()
        if self._arrived:
            return
        self._arrival.clear()
        try:
            await asyncio.wait_for(self._arrival.wait(), PATIENCE)
        except TimeoutError:
            info = await self.connection.jetstream.consumer_info(stream, name)
            sent = info.delivered.consumer_seq if info.delivered else 0
            if not self._arrived and sent != self._taken:
                raise self.connection.error("a message went astray") from None
            if not info.num_waiting:
                self._owed = 0  # A request that is filled to the last byte ends without a word.
            self.has_more = bool(self._arrived or info.num_pending)

    def take(self) -> Msg | None:
        if not self._arrived:
            return None
        message = self._arrived.popleft()
        if not message.reply:
            notice = (message.headers or {}).get("Description", "no cause given")
            raise self.connection.error(f"the server stopped sending ({notice})")
        self._taken += 1
        if message.metadata.sequence.consumer != self._taken:
            raise self.connection.error("a message went astray")
        self.has_more = bool(message.metadata.num_pending)
        return message

    async def _ask(self) -> None:
        """Stay one batch ahead, so that the next arrives while the last is being written."""
        if not self._owed and len(self._arrived) <= BATCH:
            self._owed = BATCH
            subject = f"$JS.API.CONSUMER.MSG.NEXT.{self.consumer.stream_name}.{self.consumer.name}"
            await self.connection.client.publish(subject, self._request, self._inbox)

    async def _receive(self, message: Msg) -> None:
        notice = None if message.reply else (message.headers or {}).get("Description")
        if notice == "Message Size Exceeds MaxBytes":
            self._owed = 0
        elif notice != "Batch Completed":
            self._owed = max(self._owed - 1, 0)
            self._arrived.append(message)
            self._arrival.set()
        await self._ask()
