import asyncio
import contextlib
import contextvars

import pytest

from qortex import interop
from tests.support import refuse


def consume(direction, handler, **options):
    return getattr(interop, f"consume_{direction.section}_async")(handler, **options)


def test_handler_and_callback_run_in_the_calling_task(direction):
    variable, seen, outcomes = contextvars.ContextVar("variable"), [], []

    async def handle(delivery):
        await asyncio.sleep(0)
        seen.append((delivery.data["n"], variable.get()))
        if delivery.data["n"] == 2:
            refuse(delivery)

    async def report(outcome):
        outcomes.append(outcome.error)

    async def main():
        variable.set("mine")
        return await consume(direction, handle, on_outcome=report)

    direction.publish_many([1, 2])
    assert asyncio.run(main()) == interop.Tally(processed=1, failed=1)
    assert (seen, outcomes) == ([(1, "mine"), (2, "mine")], [None, "ValueError: no 2"])


@pytest.mark.parametrize("turns_it_into", [asyncio.CancelledError, ValueError])
def test_cancelling_reaches_the_handler_and_returns_its_artifact(direction, turns_it_into):
    async def main():
        async def handle(delivery):
            if delivery.data["n"] == 2:
                task.cancel()
                try:
                    await asyncio.sleep(60)
                except asyncio.CancelledError:
                    raise turns_it_into from None

        task = asyncio.create_task(consume(direction, handle, watch=True))
        with pytest.raises(asyncio.CancelledError):
            await task
        assert (direction.numbers("processed"), direction.numbers("pending")) == ([1], [2, 3])
        assert direction.leftovers() == direction.names("failed") == []

    direction.publish_many([1, 2, 3])
    asyncio.run(main())


def test_watching_leaves_the_loop_free_and_ends_at_a_timeout(direction):
    async def main():
        arrived = asyncio.Queue()
        task = asyncio.create_task(consume(direction, arrived.put, watch=True, subscriber="tool"))
        await asyncio.sleep(0.05)
        direction.publish(1)
        assert (await arrived.get()).data["n"] == 1
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(task, 0.05)

    asyncio.run(main())
    assert direction.subscribed("tool").numbers("processed") == [1]


def test_stop_event_ends_the_call_with_its_tally(direction):
    async def main():
        stop = asyncio.Event()
        return await consume(direction, lambda _: stop.set(), watch=True, stop=stop)

    direction.publish_many([1, 2])
    assert asyncio.run(main()) == interop.Tally(processed=1)


def test_handlers_own_timeout_fails_its_artifact_and_no_more(direction):
    async def handle(delivery):
        async with asyncio.timeout(0 if delivery.data["n"] == 1 else None):
            await asyncio.sleep(0.01)

    direction.publish_many([1, 2])
    assert asyncio.run(consume(direction, handle)) == interop.Tally(processed=1, failed=1)


def test_leave_pending_reaches_the_caller(direction):
    async def handle(_):
        raise interop.LeavePending("the database is down")

    direction.publish(1)
    with pytest.raises(interop.LeavePending, match="database"):
        asyncio.run(consume(direction, handle))
    assert direction.numbers("pending") == [1]


def test_handler_that_yields_is_an_error_and_not_a_silent_success(direction):
    async def handle(_):
        yield

    direction.publish(1)
    with contextlib.suppress(interop.LeavePending):
        asyncio.run(consume(direction, handle))
    assert direction.numbers("pending") == [1]
