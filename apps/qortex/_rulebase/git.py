"""The one way in which git is run."""

import os
import subprocess

# Under a git hook, these would point git at another repository.
_OF_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def run_git(folder: str | os.PathLike[str], *arguments: str) -> tuple[int, str]:
    """git's exit status, with its output if that is 0 and otherwise with the cause."""
    environment = {k: v for k, v in os.environ.items() if k not in _OF_ANOTHER_REPOSITORY}
    command = ["git", "-C", os.fspath(folder), *arguments]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, check=False
        )
    except OSError as error:
        return 127, f"cannot run git: {error.strerror}"
    return done.returncode, os.fsdecode(done.stderr.strip() if done.returncode else done.stdout)
