from dataclasses import fields
from pathlib import Path

import pytest

from qortex.contracts import ConsumersConfig, Folders, Logs
from qortex.interop import (
    ConfigError,
    EmissionsConfig,
    InteropConfig,
    SeedsConfig,
    SignalsConfig,
    get_interop_config,
    write_config,
)


@pytest.fixture
def file(home):
    (home / ".claude").mkdir()
    return home / ".claude/qortex-consumers.yaml"


@pytest.mark.parametrize("text", [None, "", "# nothing yet\n", "seeds:\n  # pending: /x\n"])
def test_defaults_hold_without_settings(file, home, text):
    if text is not None:
        file.write_text(text)
    config = get_interop_config()
    assert config == InteropConfig()
    assert config.seeds.pending == home / ".qortex/seeds/pending"
    assert config.signals.emissions == home / ".buildlog/emissions/signal.jsonl"


def test_paths_may_be_absolute_in_the_home_or_beside_the_file(file, home):
    file.write_text("seeds: {pending: /srv/in, processed: ~/done, failed: bad}\n")
    seeds = get_interop_config().seeds
    assert (seeds.pending, seeds.processed, seeds.failed) == (
        Path("/srv/in"),
        home / "done",
        file.parent / "bad",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds:\n  pendng: /x\n", ":2:11: seeds.pendng: unknown key; did you mean pending?"),
        ("seeds: [\n", ":2:1: not YAML"),
        ("seeds:\n  failed: ~\n", ":2:11: seeds.failed: expected text, found no value"),
        ("seeds: {pending: /x, failed: /x/}\n", ": pending, processed and failed must be three"),
        ('signals: {projections: "a\\0"}\n', ":1:24: signals.projections: a path cannot hold"),
        ("seeds:\n  pending: $HOME/q\n", ":2:12: seeds.pending: $HOME is not expanded"),
        ("seeds:\n  pending: /q-${USER}\n", ":2:12: seeds.pending: ${USER} is not expanded"),
        ("contracts: ['%APPDATA%/q']\n", ":1:13: contracts[0]: %APPDATA% is not expanded"),
        ("seeds:\n  pending: ~/Team #2/in\n", ":2:12: seeds.pending: # starts a comment"),
        ("seeds:\n  pending: ~no-such-user/q\n", ":2:12: seeds.pending: there is no such user"),
        ("seeds:\n  pending: C:\\q\n", ":2:12: seeds.pending: this is a Windows path"),
        ("seeds:\n  pending: “~/q”\n", ":2:12: seeds.pending: “ does not quote a path"),
        (
            "seeds:\n  pending: ~/q\xa0\n",
            ":2:12: seeds.pending: the path starts or ends with white",
        ),
        ("seeds:\n  pending:\n", ":2:11: seeds.pending: expected text, found no value"),
        ("contracts: [nowhere]\n", ": cannot use the contracts in"),
    ],
)
def test_malformed_config_is_an_error_that_names_the_place(file, text, message):
    file.write_text(text)
    with pytest.raises(ConfigError) as error:
        get_interop_config()
    assert str(error.value).startswith(f"{file}{message}")


def test_written_config_reads_back_and_creates_its_folders(tmp_path, home):
    config = InteropConfig(
        SeedsConfig(pending=str(tmp_path / "in")), SignalsConfig("~/log/é.jsonl")
    )
    assert get_interop_config(write_config(config, tmp_path / "new/config.yaml")) == config
    config.ensure_dirs()
    assert [path.is_dir() for path in (tmp_path / "in", config.seeds.failed, home / "log")] == [
        True
    ] * 3


def test_ordinary_comments_and_a_last_marker_change_no_path(file):
    file.write_text("seeds:  # ours\n  pending: /srv/My Seeds # shared\n  failed: '/a #2'\n---\n")
    seeds = get_interop_config().seeds
    assert (seeds.pending, seeds.failed) == (Path("/srv/My Seeds"), Path("/a #2"))


def test_config_that_would_not_read_back_is_not_written(file):
    with pytest.raises(ConfigError, match="is not expanded"):
        write_config(InteropConfig(SeedsConfig(pending="/srv/$team")))
    assert not file.exists()


def test_folders_of_contracts_are_resolved_added_and_written_back(file, home, monkeypatch):
    added = []
    monkeypatch.setattr("qortex.interop._config.add_contracts", added.append)
    file.write_text("contracts: [ours, ~/theirs]\n")
    config = get_interop_config()
    assert added == config.contracts == [file.parent / "ours", home / "theirs"]
    assert get_interop_config(write_config(config)) == config


@pytest.mark.parametrize(
    ("ours", "generated"),
    [
        (InteropConfig, ConsumersConfig),
        (SeedsConfig, Folders),
        (EmissionsConfig, Folders),
        (SignalsConfig, Logs),
    ],
)
def test_every_key_of_the_contract_has_a_default(ours, generated):
    assert {each.name for each in fields(ours)} == set(generated.__struct_fields__)


def test_root_variable_moves_the_config_and_every_default(file, tmp_path, monkeypatch):
    file.write_text("not: [a config")
    monkeypatch.setenv("QORTEX_ROOT", str(tmp_path))
    assert write_config(InteropConfig()).is_relative_to(tmp_path)
    paths = [
        path for section in get_interop_config().to_dict().values() for path in section.values()
    ]
    assert [path.startswith(str(tmp_path)) for path in paths] == [True] * 8


def test_root_stands_for_the_home_folder_in_the_file_its_settings_and_the_defaults(tmp_path):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/qortex-consumers.yaml").write_text("seeds: {pending: ~/inbox}")
    seeds = get_interop_config(root=tmp_path).seeds
    assert (seeds.pending, seeds.failed) == (tmp_path / "inbox", tmp_path / ".qortex/seeds/failed")
