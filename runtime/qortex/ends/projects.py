"""Which project a folder belongs to. All clones and worktrees of a repository are one."""

import os
import re
from functools import lru_cache
from pathlib import Path

import msgspec

from qortex.ends.identity import digest
from qortex.interop.system import StrPath, printable

PROJECT_VARIABLE = "QORTEX_PROJECT"


class Project(msgspec.Struct, frozen=True):
    """`name` is the repository's name, and `root` is the top folder of this checkout."""

    id: str
    name: str
    root: Path


def find_project(folder: StrPath | None = None) -> Project:
    """The project of `folder`, or of the working directory. $QORTEX_PROJECT overrides its id.

    The id is the real buildlog's: a hash of the URL of `origin`, or else of the path.
    """
    here = Path(folder or ".").resolve()
    root = _checkout_of(here) or here
    if given := printable(os.environ.get(PROJECT_VARIABLE, "")):
        return Project(given, given, root)
    address = _address(root)
    name = re.split("[/:]", address.rstrip("/"))[-1].removesuffix(".git")
    return Project(id_from(address), printable(name), root)


def id_from(address: StrPath) -> str:
    return digest(printable(str(address)))[:12]


def source_name(path: StrPath) -> str:
    """What a file or folder is known by: the same in every checkout of its repository."""
    # A linked file keeps its own name: two repositories may each link to one shared file.
    given = Path(path).absolute()
    whole = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
    if root := _checkout_of(whole):
        return printable(f"{id_from(_address(root))}:{whole.relative_to(root).as_posix()}")
    return printable(str(whole))


def _checkout_of(path: Path) -> Path | None:
    return next((each for each in (path, *path.parents) if os.path.exists(each / ".git")), None)


def _address(root: Path) -> str:
    """The URL of the repository's origin, or else the path of its main checkout."""
    git = root / ".git"
    try:
        if git.is_file():  # A worktree or a submodule.
            git = root / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
            if (link := git / "commondir").exists():
                git = (git / os.fsdecode(link.read_bytes()).strip()).resolve()
                root = git.parent if git.name == ".git" else git
        return _origin(root, (git / "config").read_bytes()) or str(root)
    except OSError:  # There is no repository here, or git is not installed.
        return str(root)


@lru_cache(maxsize=64)
def _origin(root: Path, _config: bytes) -> str:
    """Asks git, which applies includes and `insteadOf`, once for each state of its config."""
    import subprocess

    # Under a git hook, these would point git at another repository.
    environment = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE")}
    command = ["git", "-C", str(root), "remote", "get-url", "origin"]
    answer = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, check=False
    )
    return os.fsdecode(answer.stdout).strip()
