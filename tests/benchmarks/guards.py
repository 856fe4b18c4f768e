"""Judges the commands of public sessions against ten usual guards, and prints each denial.

    python -m tests.benchmarks.guards CLONE...

No command is run.
"""

import os
import statistics
import sys
import tempfile
import time

from qortex.agents.clients.calls import Call
from qortex.hooks.attempts import attempts_of
from tests.benchmarks.public_sessions import sessions_of

GUARDS = [
    {"commands": ["git push *--force*", "!git push *--force-with-lease*"]},
    {"commands": ["git commit *--no-verify*"]},
    {"commands": ["git reset --hard"]},
    {"commands": ["git add --all", "git add ."]},
    {"commands": ["git branch -D", "git clean -f"]},
    {"commands": ["rm -rf"]},
    {"commands": ["pip install*", "npm install*"]},
    {"commands": ["terraform apply*", "prisma migrate reset*", "gh pr merge"]},
    {"paths": ["**/generated/**", "dist/"]},
    {"paths": ["*-lock.{json,yaml}", "go.sum", ".env", ".github/workflows/**"]},
]


def commands_of(clone):
    """Each different line, with the folder of its session's start and its own."""
    found = {}
    for rows in sessions_of(clone):
        for row in rows:
            blocks = row["message"]["content"] if row["type"] == "assistant" else ()
            for block in blocks:
                if isinstance(block, dict) and block.get("name") == "Bash":
                    found[block["input"].get("command", "")] = (rows[0]["cwd"], row["cwd"])
    return found


def replay(clones, top):
    os.mkdir(f"{top}/.git")
    times, denied = [], 0
    for clone in clones:
        for line, (start, folder) in commands_of(clone).items():
            call, started = Call(line.replace(start, top)), time.process_time()
            call.folder = folder.replace(start, top)
            attempts = attempts_of(call, top).values()
            broken = [guard for guard in GUARDS if any(each.breaks(guard) for each in attempts)]
            times.append(time.process_time() - started)
            denied += bool(broken)
            for guard in broken:
                print(GUARDS.index(guard), repr(line))
    median, most = statistics.median(times) * 1000, max(times) * 1000
    print(f"{denied} of {len(times)} denied; {median:.2f} ms each, and at most {most:.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        replay(sys.argv[1:], os.path.realpath(scratch))
