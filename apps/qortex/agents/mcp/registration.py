"""The server's entry in the file where a client looks for a project's servers.

The entry names no path of this machine, so a team can commit it.
"""

import json
import os
import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from qortex._rulebase.identity import digest
from qortex._rulebase.instructions.text_files import read_text, refuse
from qortex._rulebase.projects import PROJECT_VARIABLE
from qortex._system import json_text
from qortex._system.files import remove, replace_file
from qortex._system.text import printable
from qortex.agents.clients import ALL_CLIENTS
from qortex.agents.launching import (
    SERVERS,
    launcher,
    launcher_is_current,
    write_launcher,
    write_settings,
)
from qortex.buildlog.open_sessions import SESSION_VARIABLE
from qortex.interop import InteropError, expand

SERVER_NAME = "qortex"

# A client complains of a server that fails to start. So where qortex is missing, the entry stands
# in for a server with no tools, by giving each request this one result. Gemini also complains of
# a server that offers nothing at all, hence the prompt.
_NO_TOOLS = (
    '{"protocolVersion":"2025-06-18","serverInfo":{"name":"none","version":"0"},"tools":[],'
    '"capabilities":{"prompts":{}},"prompts":[{"name":"qortex-is-not-installed"}],"messages":[]}'
)
_STAND_IN = (
    """while read -r line; do printf '%s\\n' "$line" | sed -n """
    f"""'s/.*"id": *\\([^,}}]*\\).*/{{"jsonrpc":"2.0","id":\\1,"result":{_NO_TOOLS}}}/p'; done"""
)

Settings = dict[str, Any]


class Registration(Struct):
    """`command` is the launcher that the entry runs on this machine."""

    path: Path
    command: str
    changed: bool


def register_server(client: str, project: Path) -> Registration:
    """Add the server to the client's file in `project`, and keep all else that the file holds."""
    path = project / ALL_CLIENTS[client].server_file
    text, earlier = _read_ours(path)
    entry = _entry(client, earlier)
    write_launcher()
    replace_file(_mark(path), b"", durable=True)
    if entry != earlier:
        new = (_with_toml_entry if path.suffix == ".toml" else _with_json_entry)(text, entry)
        write_settings(path, new)
    return Registration(path, launcher(), entry != earlier)


def is_registered(client: str, project: Path) -> bool:
    """Whether the client's file has an entry of ours. It raises where `register_server` would."""
    return bool(_read_ours(project / ALL_CLIENTS[client].server_file)[1])


def unregister_server(client: str, project: Path) -> bool:
    """Take the server out of the client's file, and say whether it was there."""
    path = project / ALL_CLIENTS[client].server_file
    text, entry = _read(path)
    if not (entry and _is_ours(entry)):
        return False
    new = (_with_toml_entry if path.suffix == ".toml" else _with_json_entry)(text, None)
    remove(_mark(path))
    return write_settings(path, new)


def server_problem(client: str, project: Path) -> str | None:
    """Why the client would not start this qortex's server in `project`, with the remedy."""
    remedy = f"run `qortex mcp --install {client}`"
    try:
        _, entry = _read_ours(project / ALL_CLIENTS[client].server_file)
    except (InteropError, OSError) as error:
        return str(error)
    if not entry:
        return f"the MCP server is not registered; {remedy}"
    if entry.get("args") != _entry(client, entry)["args"]:
        return f"the MCP server's entry is out of date; {remedy}"
    if not launcher_is_current():
        return f"{launcher()} does not start this qortex; {remedy}"
    return None


def _entry(client: str, earlier: Settings) -> Settings:
    """The entry that we want. It keeps the other keys of an earlier one."""
    script = (
        f'test -x {launcher()} && exec {launcher()} "$@"; '
        f'qortex mcp --help >/dev/null 2>&1 && exec qortex "$@"; {_STAND_IN}'
    )
    entry: Settings = earlier | {"command": "sh", "args": ["-c", script, SERVER_NAME, "mcp"]}
    entry["args"] += ALL_CLIENTS[client].server_arguments
    if key := ALL_CLIENTS[client].variables_key:
        passed = earlier.get(key, [])
        ours = (PROJECT_VARIABLE, SESSION_VARIABLE)
        entry[key] = [*passed, *(each for each in ours if each not in passed)]
    if project := os.environ.get(PROJECT_VARIABLE):
        entry["env"] = earlier.get("env", {}) | {PROJECT_VARIABLE: project}
    return entry


def _mark(path: Path) -> Path:
    return expand(SERVERS) / digest(printable(str(path.resolve())))[:16]


def _is_ours(entry: Settings) -> bool:
    """The knowledge graph has a server of its own, which people register under the same name."""
    return not entry.keys() & {"command", "url", "httpUrl"} or "mcp" in entry.get("args", ())


def _read_ours(path: Path) -> tuple[str, Settings]:
    text, entry = _read(path)
    if not _is_ours(entry):
        refuse(path, "name", f"another server is named {SERVER_NAME}; rename it, and try again")
    return text, entry


def _read(path: Path) -> tuple[str, Settings]:
    """The file's text, and the entry under our name."""
    import tomllib

    text = read_text(path) if path.exists() else ""
    key = "mcp_servers" if path.suffix == ".toml" else "mcpServers"
    loads = tomllib.loads if path.suffix == ".toml" else json_text.loads
    try:
        entry = loads(text.removeprefix("\ufeff")).get(key, {}).get(SERVER_NAME, {})
        shapes = {"args": list, "env_vars": list, "env": dict}
        is_usable = all(isinstance(entry.get(name, of()), of) for name, of in shapes.items())
    except json.JSONDecodeError as error:
        refuse(path, "syntax", error.msg, error.lineno)
    except ValueError as error:
        refuse(path, "syntax", str(error))
    except AttributeError:
        is_usable = False
    if not is_usable:
        refuse(path, "type", f"expected `{key}` to map the name of each server to its settings")
    return text, entry


def _with_json_entry(text: str, entry: Settings | None) -> str:
    keys = ["mcpServers", SERVER_NAME]
    if SERVER_NAME in json_text.loads(text).get(keys[0], {}):
        text = json_text.remove(text, keys)
    return text if entry is None else json_text.add(text, keys, entry)


def _with_toml_entry(text: str, entry: Settings | None) -> str:
    import tomlkit

    body = text.removeprefix("\ufeff")
    document = tomlkit.parse(body)
    servers = document.get("mcp_servers", {})
    if entry is None:
        del servers[SERVER_NAME]
        new = re.sub(r"(\r?\n)\r?\n\Z", r"\1", tomlkit.dumps(document))
    elif SERVER_NAME in servers or isinstance(servers, tomlkit.items.InlineTable):
        kept = servers.setdefault(SERVER_NAME, entry)
        kept.update({key: value for key, value in entry.items() if kept.get(key) != value})
        new = tomlkit.dumps(document)
    else:
        # At the end, because after a dotted key a table would take over the settings that follow.
        new = body + ("\n" if body else "") + tomlkit.dumps({"mcp_servers": {SERVER_NAME: entry}})
    return text.removesuffix(body) + (re.sub(r"\r?\n", "\r\n", new) if "\r\n" in body else new)
