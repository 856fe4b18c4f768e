"""What needs no server. Nothing here opens a connection."""

import ssl
import sys

import pytest
from click.testing import CliRunner

from qortex.cli.relay import relay as relay_command
from qortex.interop import ConfigError
from qortex.relay import Credentials, Server, read_credentials


def test_command_without_the_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "nats", None)
    done = CliRunner().invoke(relay_command, ["send", "seeds", "--server", "http://refused"])
    assert (done.exit_code, "qortex-interop[relay]" in done.stderr) == (1, True)


def test_there_is_no_default_server():
    done = CliRunner().invoke(
        relay_command, ["receive", "seeds"], env={"QORTEX_RELAY_SERVER": None}
    )
    assert (done.exit_code, "--server" in done.stderr) == (2, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_file_wins_over_the_environment_and_its_paths_start_at_its_folder(
    tmp_path, monkeypatch, encoding
):
    monkeypatch.setenv("QORTEX_RELAY_USER", "other")
    monkeypatch.setenv("QORTEX_RELAY_PASSWORD", "pw")
    (tmp_path / "c.toml").write_text("user = 'zoë'\r\nca = 'ca.pem'\r\n", encoding=encoding)
    expected = Credentials(user="zoë", password="pw", ca=str(tmp_path / "ca.pem"))
    assert read_credentials(tmp_path / "c.toml") == expected
    assert "pw" not in repr(expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"user = 'a'\npassword = hunter2\n", "c.toml:2: this is not TOML"),
        (b"hunter2", "this is not TOML"),
        (b"hunter2 = 'x'", "a key is not one of user, password"),
        (b"password = ['hunter2']", "password: expected text"),
        ("password = 'hunter2'".encode("utf-16"), "not UTF-8"),
        (b"password = 'hunter2'", "both a user and a password"),
        (b"ca = 'hunter2'", "cannot read the ca"),
        (b"cert = 'c.toml'", "must be in PEM form"),
    ],
)
def test_bad_credentials_are_explained_and_never_shown(tmp_path, content, cause):
    (tmp_path / "c.toml").write_bytes(content)
    with pytest.raises(ConfigError, match=cause) as error:
        Server("localhost", read_credentials(tmp_path / "c.toml"))
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    "url",
    [
        "nats://a:hunter2@host",
        "hunter2@host",
        "host:hunter2",
        "http://hunter2",
        "host/hunter2",
        "tls://",
        "a..hunter2",
    ],
)
def test_bad_url_is_refused_and_never_shown(url):
    with pytest.raises(ConfigError, match="URL") as error:
        Server(url)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("url", "plaintext", "needs_tls"),
    [
        ("nats://team.invalid", False, True),
        ("team.invalid:4222", False, True),
        ("nats://team.invalid", True, False),
        ("tls://team.invalid", True, True),
        ("tls://localhost", False, True),
        ("nats://127.0.0.1:4222", False, False),
        ("nats://[::1]", False, False),
    ],
)
def test_password_goes_to_another_machine_only_over_tls_unless_asked(url, plaintext, needs_tls):
    tls = Server(url, plaintext=plaintext).tls
    assert (tls is not None and tls.verify_mode == ssl.CERT_REQUIRED) == needs_tls
