"""Our hooks in a client's settings file, which keeps all else that it holds."""

from collections.abc import Iterator
from pathlib import Path

from qortex._system import json_text
from qortex.agents.clients.base import MCP_TOOLS, HookedClient, Json
from qortex.agents.launching import launcher
from qortex.hooks.marks import PERSONAL
from qortex.interop import InteropError


class SettingsError(InteropError):
    """A client's settings file cannot be read, so it is left as it is."""


def hook_command(client: HookedClient) -> str:
    return f"{launcher()} hook {client.name} {PERSONAL} 2>/dev/null || true"


class HookFile:
    """The person's own settings, or those of a `checkout`, where release 0.3.0 put the hooks."""

    def __init__(self, client: HookedClient, checkout: Path | None = None) -> None:
        self.client, self.path = client, Path(client.settings(checkout))
        self._is_personal = checkout is None
        try:
            self.text = self.path.read_bytes().decode() if self.path.exists() else ""
            settings = json_text.loads(self.text)
        except ValueError as error:
            raise SettingsError(f"{self.path}: this is not JSON in UTF-8: {error}") from None
        hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
        if not isinstance(hooks, dict):
            raise SettingsError(f"{self.path}: expected an object, whose `hooks` is an object too")
        self._events: Json = hooks

    def additions(self) -> dict[str, Json]:
        """For each event, what a person has added to our entry, such as a `timeout`."""
        return {
            event: {key: value for key, value in hook.items() if key not in ("type", "command")}
            for event in self._events
            for _, _, hook in self._ours(event)
        }

    def with_hooks(self, additions: dict[str, Json] | None = None) -> str:
        """The text with our hooks. An entry that is right stays where and as it is."""
        text, command, client = self.text, hook_command(self.client), self.client
        own, moved = self.additions(), additions or {}
        additions = {event: moved.get(event, {}) | own.get(event, {}) for event in client.moments}
        not_readers = [name for name, kind in client.tools.items() if kind != "read"]
        matchers = {
            "before tool": f"^({'|'.join(not_readers)}|.*{MCP_TOOLS}.*)$",
            "after tool": f"^({'|'.join(client.tools)})$",
        }
        for event, moment in client.moments.items():
            if not isinstance(self._events.get(event, []), list):
                raise SettingsError(f"{self.path}: expected a list as `hooks.{event}`")
            found = [
                (group.get("matcher"), hook["command"]) for _, group, hook in self._ours(event)
            ]
            is_new = additions[event] != own.get(event, {})
            if is_new or found != [(matchers.get(moment), command)]:
                matcher = matchers.get(moment)
                hook = {"type": "command", "command": command} | additions[event]
                group = ({"matcher": matcher} if matcher else {}) | {"hooks": [hook]}
                text = json_text.add(self._without(text, event), ["hooks", event, -1], group)
        return text

    def without_hooks(self) -> str:
        text = self.text
        for event in self._events:
            text = self._without(text, event)
        return text

    def _without(self, text: str, event: str) -> str:
        for keys, _, _ in reversed([*self._ours(event)]):
            text = json_text.remove(text, ["hooks", event, *keys])
        return text

    def _ours(self, event: str) -> Iterator[tuple[list[str | int], Json, Json]]:
        """Each of our hooks and its group, after the place of what goes when it is taken out."""
        groups = self._events.get(event)
        for number, group in enumerate(groups if isinstance(groups, list) else []):
            hooks = group.get("hooks") if isinstance(group, dict) else None
            for index, hook in enumerate(hooks if isinstance(hooks, list) else []):
                if isinstance(hook, dict) and self._is_ours(str(hook.get("command"))):
                    yield [number] if hooks == [hook] else [number, "hooks", index], group, hook

    def _is_ours(self, command: str) -> bool:
        # Another $QORTEX_ROOT has a launcher of its own, and its hooks stay beside ours.
        if self._is_personal:
            return command.startswith(f"{launcher()} hook {self.client.name} ")
        is_old = PERSONAL not in command  # A home folder may be a checkout too.
        return is_old and f".qortex/run hook {self.client.name} " in command.replace("'", "")
