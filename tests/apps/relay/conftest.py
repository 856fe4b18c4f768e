import pytest

from tests.apps.relay.team import Machine, NatsServer


@pytest.fixture
def server(tmp_path):
    with NatsServer(tmp_path / "server") as started:
        yield started


@pytest.fixture
def graph(server, tmp_path):
    """The graph's machine, after the first run of its two commands."""
    machine = Machine(tmp_path / "graph", server, "graph")
    machine.send("seeds")
    machine.receive("emissions")
    return machine


@pytest.fixture
def member(server, tmp_path):
    return Machine(tmp_path / "member", server, "member")


@pytest.fixture
def processes():
    """A list of processes that are killed when the test ends."""
    started = []
    yield started
    for process in started:
        process.kill()
        process.wait()
