"""Real sessions of Claude Code, which some projects publish on a branch of their repository."""

import json
import re
import subprocess
from contextlib import suppress

BRANCH = "entire/checkpoints/v1"
_SESSION = re.compile(rb'"sessionId": ?"([\w-]+)"')
_NOT_TYPED = ("<command-", "<local-command", "<bash-", "<task-notification", "[Request interrupted")


def git(clone, *arguments):
    return subprocess.run(["git", "-C", clone, *arguments], capture_output=True, check=True).stdout


def sessions_of(clone):
    """The rows of each session, oldest first. The branch has several stages of most."""
    listing = git(clone, "ls-tree", "-rl", BRANCH).decode().splitlines()
    blobs = [line.split()[2:4] for line in listing if line.endswith("full.jsonl")]
    longest = {}
    for _, name in sorted((int(size), name) for name, size in blobs if size.isdigit()):
        if found := _SESSION.search(content := git(clone, "cat-file", "blob", name)):
            longest[found[1]] = content
    sessions = [rows for content in longest.values() if (rows := _rows(content))]
    return sorted(sessions, key=lambda rows: rows[0]["timestamp"])


def _rows(content):
    rows = []
    for line in content.splitlines():
        with suppress(ValueError):
            rows.append(json.loads(line))
    kept = ("type", "timestamp", "sessionId", "cwd", "isMeta", "isCompactSummary", "message")
    return [
        {name: row[name] for name in kept if name in row}
        for row in rows
        if row.get("type") in ("user", "assistant") and not row.get("isSidechain")
    ]


def prompt_in(row):
    """What a person typed, or nothing."""
    if row["type"] != "user" or row.get("isMeta") or row.get("isCompactSummary"):
        return ""
    text = text_in(row["message"]["content"])
    return "" if text.startswith(_NOT_TYPED) else text


def text_in(content):
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content or () if block["type"] == "text")
