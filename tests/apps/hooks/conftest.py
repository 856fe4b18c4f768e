import pytest

from qortex import hooks
from tests.apps.hooks.support import AGENTS, repository


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """An empty repository, which is the working directory."""
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.chdir(repository(tmp_path / "shop"))
    return tmp_path / "shop"


@pytest.fixture
def shop(checkout):
    """That repository after `init`."""
    hooks.set_up([*hooks.CLIENTS])
    return checkout


@pytest.fixture(params=AGENTS, ids=lambda kind: kind.name)
def new_agent(request, shop):
    """Starts a session of each client in turn."""
    return lambda folder=shop, **options: request.param(folder, **options)
