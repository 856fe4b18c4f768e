"""What differs between the clients that have hooks."""

import os
from collections import namedtuple

# Not typing's NamedTuple or a dataclass: importing either would add a third to an idle hook.
Client = namedtuple(
    "Client",
    [
        "name",
        "title",
        "settings",  # Its file in a repository.
        "moments",  # What each of its events is to us.
        "tools",  # The kind of each tool that runs commands or touches files.
        "denies_in_place",  # Whether a denial is the whole answer, and not a part of it.
        "home",  # The variable that may name its own folder, and the default.
        "transcripts",  # Globs in that folder.
        "off",  # The keys of the setting that turns hooks off, and then the value that does so.
        "trust",  # What only the person can do.
    ],
)

_EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before tool",
    "PostToolUse": "after tool",
    "Stop": "stop",
    "SessionEnd": "end",
}

CLAUDE = Client(
    name="claude",
    title="Claude Code",
    settings=".claude/settings.json",
    moments={
        **_EVENTS,
        "PostToolUseFailure": "after tool",
        "SubagentStart": "sub-agent",
        "SubagentStop": "stop",
    },
    tools={"Bash": "shell", "Read": "read"}
    | dict.fromkeys(["Edit", "MultiEdit", "NotebookEdit", "Write"], "edit"),
    denies_in_place=False,
    home=("CLAUDE_CONFIG_DIR", "~/.claude"),
    transcripts=("projects/*/*.jsonl", "projects/*/*/subagents/*.jsonl"),
    off=("disableAllHooks", True),
    trust="trust this folder and its MCP server if Claude Code asks",
)
CODEX = Client(
    name="codex",
    title="Codex",
    settings=".codex/hooks.json",
    moments=_EVENTS,
    tools={"Bash": "shell", "apply_patch": "patch"},
    denies_in_place=False,
    home=("CODEX_HOME", "~/.codex"),
    transcripts=("sessions/*/*/*/*.jsonl",),
    off=(),
    trust="trust this folder in Codex, and then our hooks under /hooks; until then it skips them",
)
GEMINI = Client(
    name="gemini",
    title="Gemini CLI",
    settings=".gemini/settings.json",
    moments={
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "before tool",
        "AfterTool": "after tool",
        "AfterAgent": "stop",
        "SessionEnd": "end",
    },
    tools={
        "run_shell_command": "shell",
        "read_file": "read",
        "replace": "edit",
        "write_file": "edit",
    },
    denies_in_place=True,
    home=("", "~/.gemini"),
    transcripts=("tmp/*/chats/*.json*",),
    off=("hooksConfig", "enabled", False),
    trust="trust this folder and its MCP server's tools if Gemini CLI asks",
)
CLIENTS = {client.name: client for client in (CLAUDE, CODEX, GEMINI)}
TOOLS = CLAUDE.tools | CODEX.tools | GEMINI.tools
# Cursor is served through MCP alone.
CLIENT_NAMES = [*CLIENTS, "cursor"]


def home_of(client: Client) -> str:
    """The folder of the client's own settings and transcripts."""
    variable, default = client.home
    return os.path.expanduser(os.environ.get(variable) or str(default))
