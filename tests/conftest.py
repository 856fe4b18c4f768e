import os
import signal
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from tests.support import DIRECTIONS

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# The tests start hundreds of processes, and each would otherwise compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# A background job ignores Ctrl-C, and nohup ignores SIGHUP. So would the tests' own processes.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(autouse=True, scope="session")
def home_of_shared_fixtures(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test, and each process that it starts, has an empty HOME of its own."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    for name in [name for name in os.environ if name.startswith("QORTEX_")]:
        monkeypatch.delenv(name)
    return folder


@pytest.fixture(params=DIRECTIONS, ids=lambda direction: direction.__name__.lower())
def direction(request, home):
    return request.param()


@pytest.fixture
def other_file_system(home):
    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == home.stat().st_dev:
        pytest.skip("needs a second file system at /dev/shm")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield folder
