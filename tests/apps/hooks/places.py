"""Checkouts for the hooks to work in, and what `doctor` says of them."""

import json
import subprocess

from tests.apps.rulebase.support import command


def git(folder, *arguments):
    who = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
    subprocess.run(["git", "-C", folder, *who, *arguments], check=True, capture_output=True)


def worktree(main, path):
    """Commit all that `main` holds, and check it out at `path` too."""
    git(main, "add", "-A")
    git(main, "commit", "--allow-empty", "-m", "all")
    git(main, "worktree", "add", "--detach", path)
    return path


def doctor(status=0):
    return json.loads(command("doctor", "--json", status=status).stdout)


def problems():
    return "\n".join(f"{each['what']}: {each['remedy']}" for each in doctor(1)["problems"])


def told(agent, moment="start"):
    """What the person is shown, but for the reminder of proposals."""
    said = (agent.send(moment, source="startup", prompt="Go on") or {}).get("systemMessage", "")
    return "\n".join(line for line in said.splitlines() if "qortex review" not in line)
