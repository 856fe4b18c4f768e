import pytest

from tests.apps.agents.support import repository


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    """Every test runs in a new repository."""
    monkeypatch.chdir(repository(tmp_path / "shop"))
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    monkeypatch.delenv("QORTEX_SESSION", raising=False)
    return tmp_path / "shop"


@pytest.fixture
def blog(tmp_path):
    return repository(tmp_path / "blog")
