"""One connection to the server, for code that blocks. Its first trouble is its end."""

import asyncio
import concurrent.futures
import logging
import os
import re
import ssl
import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, Self, TypeVar

import nats.errors
import nats.js.errors
from nats.aio.client import Client

from qortex._system.text import printable
from qortex.interop import StopConsuming
from qortex.relay.server import Server

T = TypeVar("T")

PATIENCE = 20.0

_TOO_MANY_CONSUMERS = 10026
_THREAD = "qortex-relay"
# Each failure is raised as a `RelayError`, and asyncio would warn at every close of a TLS link.
for _library in ("asyncio", "nats.aio.client"):
    logging.getLogger(_library).addFilter(lambda record: record.threadName != _THREAD)

_LOST = (
    BrokenPipeError,
    ConnectionResetError,
    EOFError,
    ssl.SSLError,
    nats.errors.ConnectionClosedError,
    nats.errors.StaleConnectionError,
)


class RelayError(StopConsuming):
    """The server cannot be reached, or it refuses. Nothing is lost by trying again later."""


class Denied(RelayError):
    """The user may not publish or subscribe to a subject."""


class Stopped(Exception):
    """The caller's `stop` was set."""


class Connection:
    """nats-py runs in a thread of its own, where it answers pings while the caller sleeps."""

    def __init__(self, server: Server, address: str, job: str, inbox: str) -> None:
        self.server = server
        self.address = address
        self.job = job
        """What the connection is for, such as `send seeds`."""
        self.client = Client()
        self.jetstream = self.client.jetstream(timeout=PATIENCE)
        self._inbox = inbox
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._closing = asyncio.Event()
        self._trouble = concurrent.futures.Future[Exception]()
        self._thread = threading.Thread(target=self._serve, name=_THREAD, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        try:
            self.run(self._connect())
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def run(self, work: Coroutine[Any, Any, T], stop: threading.Event | None = None) -> T:
        """The result of `work`. Raises `RelayError`, or `Stopped` once `stop` is set."""
        result = asyncio.run_coroutine_threadsafe(work, self._loop)
        # A denied request gets no answer. It shows only as an error on the connection.
        either: list[concurrent.futures.Future[Any]] = [result, self._trouble]
        try:
            while not (stop and stop.is_set()):
                if concurrent.futures.wait(either, 0.1, "FIRST_COMPLETED").done:
                    break
            else:
                raise Stopped
            if self._trouble.done():
                raise self._trouble.result()
            return result.result()
        except RelayError:
            raise
        except (nats.errors.Error, OSError, EOFError) as error:
            raise self._explain(error) from error
        finally:
            result.cancel()

    def error(self, cause: str, kind: type[RelayError] = RelayError) -> RelayError:
        return kind(printable(f"cannot {self.job} through {self.address}: {cause}"))

    def _serve(self) -> None:
        async def close_when_asked() -> None:
            await self._closing.wait()
            with suppress(Exception):
                await asyncio.wait_for(self.client.close(), 1)

        # Every failure has reached `run` already; what is left are the tasks that it cut off.
        self._loop.set_exception_handler(lambda _loop, _context: None)
        with self._runner:
            self._runner.run(close_when_asked())

    async def _connect(self) -> None:
        async def on_error(error: Exception) -> None:
            if not self._trouble.done():
                self._trouble.set_result(error)

        async def on_close() -> None:
            await on_error(self.client.last_error or EOFError())

        credentials = self.server.credentials
        await self.client.connect(
            f"nats://{self.address}",
            name=f"qortex relay {self.job}",
            user=credentials.user,
            password=credentials.password,
            token=credentials.token,
            tls=self.server.tls,
            inbox_prefix=self._inbox,
            connect_timeout=int(PATIENCE),
            allow_reconnect=False,
            error_cb=on_error,
            closed_cb=on_close,
        )

    def _explain(self, error: Exception) -> RelayError:
        text = str(error).removeprefix("nats: ").strip("'")
        if "permissions violation" in text:
            return self.error(f"the server denies this user the right ({text})", Denied)
        if isinstance(error, _LOST) and not isinstance(error, ssl.SSLCertVerificationError):
            # This is all that a client learns when a server refuses it during TLS 1.3.
            is_early = self.server.tls and not self.client.stats["in_msgs"]
            hint = "; if the server asks for a certificate, check `cert`" if is_early else ""
            return self.error(f"the connection was lost{hint}")
        return self.error(_cause(error) or text)


def _cause(error: Exception) -> str | None:
    match error:
        case _ if "authorization violation" in str(error).lower():
            return "the server refuses the credentials, or none were given"
        case nats.errors.SecureConnWantedError():
            return "the server offers no TLS; on a network that you trust, pass --plaintext"
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted ({error.verify_message}); check `ca`"
        case nats.js.errors.APIError(description=None) | nats.js.errors.NoStreamResponseError():
            return "JetStream does not answer; check that the server has it turned on"
        case nats.js.errors.APIError(err_code=code) if code == _TOO_MANY_CONSUMERS:
            return "the server allows no more readers at once; raise `max_consumers`, or wait"
        case nats.js.errors.APIError(description=str(description)):
            is_full = re.search("maximum (bytes|messages)|resource", description)
            advice = "the stream is full; raise its limit or trim it"
            return f"{advice} ({description})" if is_full else description
        case TimeoutError():
            return "the server does not answer"
        case OSError(errno=int(number)) if number > 0:
            return f"the server is down or out of reach ({os.strerror(number)})"
        case OSError():
            return f"the server is down or out of reach ({error.strerror or error})"
    return None
