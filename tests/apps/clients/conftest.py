import subprocess

import pytest

from tests.apps.clients.harness import CLIENTS, PROGRAMS


@pytest.fixture(params=CLIENTS, ids=lambda client: client.name)
def client(request, home):
    """Each real client in turn. It shares the test's HOME, and so its stores."""
    assert PROGRAMS.exists(), "run `npm ci` in tests/apps/clients first"
    return request.param(home)


@pytest.fixture
def shop(tmp_path):
    """An empty repository."""
    subprocess.run(["git", "init", "-q", tmp_path / "shop"], check=True)
    return tmp_path / "shop"
