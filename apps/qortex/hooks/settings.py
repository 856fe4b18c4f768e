"""Our hooks in a client's settings file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qortex._system import json_text
from qortex.agents import launcher
from qortex.hooks.clients import Client
from qortex.hooks.moments import MCP_TOOLS
from qortex.interop import InteropError


class SettingsError(InteropError):
    """A client's settings file cannot be read, so it is left as it is."""


def read_settings(path: Path) -> tuple[str, dict[str, Any]]:
    """A settings file's text, and its value. A missing file is empty."""
    try:
        text = path.read_bytes().decode() if path.exists() else ""
        settings = json_text.loads(text)
    except ValueError as error:
        raise SettingsError(f"{path}: this is not JSON in UTF-8: {error}") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict):
        raise SettingsError(f"{path}: expected an object, whose `hooks` is an object too")
    return text, settings


def has_hooks(client: Client, root: Path) -> bool:
    return without_hooks(client, root) != read_settings(root / client.settings)[0]


def with_hooks(client: Client, root: Path) -> str:
    """The text of the client's file with our hooks. An entry that is there stays as it is."""
    text, settings = read_settings(path := root / client.settings)
    for event, group in _groups(client).items():
        groups = settings.get("hooks", {}).get(event, [])
        if not isinstance(groups, list):
            raise SettingsError(f"{path}: expected a list as `hooks.{event}`")
        if group not in groups:
            text = json_text.add(_without(text, client, event), ["hooks", event, -1], group)
    return text


def without_hooks(client: Client, root: Path) -> str:
    text, settings = read_settings(root / client.settings)
    for event in settings.get("hooks", {}):
        text = _without(text, client, event)
    return text


def _groups(client: Client) -> dict[str, dict[str, Any]]:
    # Where the launcher is missing, as it is for a teammate without qortex, this does nothing.
    command = f"{launcher()} hook {client.name} 2>/dev/null || true"
    not_readers = [name for name, kind in client.tools.items() if kind != "read"]
    matchers = {
        "before tool": f"^({'|'.join(not_readers)}|.*{MCP_TOOLS}.*)$",
        "after tool": f"^({'|'.join(client.tools)})$",
    }
    return {
        event: ({"matcher": matchers[moment]} if moment in matchers else {})
        | {"hooks": [{"type": "command", "command": command}]}
        for event, moment in client.moments.items()
    }


def _without(text: str, client: Client, event: str) -> str:
    groups = json_text.loads(text).get("hooks", {}).get(event)
    for keys in reversed([*_ours(groups, client)]):
        text = json_text.remove(text, ["hooks", event, *keys])
    return text


def _ours(groups: object, client: Client) -> Iterator[list[str | int]]:
    """The place of each of our groups, or of our hook in a group that has others too."""
    for number, group in enumerate(groups if isinstance(groups, list) else []):
        hooks = group.get("hooks") if isinstance(group, dict) else None
        for index, hook in enumerate(hooks if isinstance(hooks, list) else []):
            command = str(hook.get("command")) if isinstance(hook, dict) else ""
            if f".qortex/run hook {client.name} " in command.replace("'", ""):
                yield [number] if hooks == [hook] else [number, "hooks", index]
