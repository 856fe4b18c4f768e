"""Which project a folder belongs to. All clones and worktrees of a repository are one."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from qortex._rulebase.checkouts import PROJECT_VARIABLE as PROJECT_VARIABLE
from qortex._rulebase.checkouts import checkout_of
from qortex._rulebase.errors import UnknownProject
from qortex._rulebase.identity import digest
from qortex._system.files import StrPath
from qortex._system.text import printable

_URL = re.compile(r"(?!file:)[\w+.-]+://(?:[^/]*@)?([^/]+?)(?::[0-9]*)?/(.*)")
_SCP_FORM = re.compile(r"(?:[^/]*@)?([^/:]+):(?!//)(.*)")
_NO_SUCH_REMOTE = 2


class Project(msgspec.Struct, frozen=True):
    """A repository, and the checkout of it whose top folder is `root`.

    `address` is the host and path of its origin, or else its name. `aliases` are the ids that it
    had before it had an origin, in earlier releases, and in the real buildlog.
    """

    id: str
    address: str
    root: Path
    aliases: frozenset[str] = frozenset()

    @property
    def name(self) -> str:
        return self.address.rpartition("/")[2]


def find_project(folder: StrPath | None = None) -> Project:
    """The project of `folder`, or of the working directory. $QORTEX_PROJECT overrides its id."""
    here = os.path.realpath(folder or ".")
    root = checkout_of(here) or here
    if given := printable(os.environ.get(PROJECT_VARIABLE, "")):
        return Project(given, given, Path(root))
    return _project_at(root)


def address_of(url: str) -> str | None:
    """The host and path of a remote URL, whatever its scheme, user, token, port or `.git`."""
    if found := _URL.fullmatch(url) or _SCP_FORM.fullmatch(url):
        return printable(f"{found[1]}/{found[2].strip('/').removesuffix('.git')}".lower())
    return None


def id_from(address: StrPath) -> str:
    return digest(printable(str(address)))[:12]


def ids_at(address: str) -> set[str]:
    """The id of an address, and the real buildlog's ids for the usual URLs that lead there."""
    host, _, path = address.partition("/")
    urls = (f"https://{address}", f"ssh://git@{address}", f"git@{host}:{path}")
    return {id_from(address), *(id_from(url + end) for url in urls for end in ("", ".git"))}


def names_at(address: str) -> list[str]:
    """What a person may call a project: `api`, `acme/api` or `example.org/acme/api`."""
    steps = address.split("/")
    return ["/".join(steps[start:]) for start in range(len(steps))]


def source_names(path: StrPath) -> list[str]:
    """What a file or folder is known by, which is the same in every checkout of its repository.

    After that come the names that it had under the repository's other ids, and before git.
    """
    # A linked file keeps its own name: two repositories may each link to one shared file.
    given = Path(path).absolute()
    whole = str(given.resolve() if given.is_dir() else given.parent.resolve() / given.name)
    names = [whole]
    if root := checkout_of(whole):
        project, inside = _project_at(root), os.path.relpath(whole, root)
        names[:0] = (f"{each}:{inside}" for each in (project.id, *sorted(project.aliases)))
    return [*map(printable, names)]


def git_config(project: Project) -> str:
    """The file that a change of the project's origin changes. It need not exist."""
    return f"{_repository(str(project.root))[1]}/config"


def _project_at(root: str) -> Project:
    main, git = _repository(root)
    url, places = "", [root, main]
    with suppress(OSError):  # There is no repository here.
        url = _origin(root, Path(git, "config").read_bytes())
    with suppress(OSError):
        for name in os.listdir(f"{git}/worktrees"):
            places.append(os.path.dirname(_pointer(f"{git}/worktrees/{name}/gitdir")))
    aliases = {*map(id_from, filter(None, [url, *places]))}
    if address := address_of(url):
        own = id_from(address)
        aliases |= ids_at(address)
    else:
        own = id_from(url or main)
        address = printable(os.path.basename((url or main).rstrip("/")).removesuffix(".git"))
    return Project(own, address, Path(root), frozenset(aliases - {own}))


def _repository(root: str) -> tuple[str, str]:
    """The main checkout, and the folder in which git keeps what all the checkouts share."""
    git = f"{root}/.git"
    with suppress(OSError):
        git = _pointer(git)  # Only a worktree or a submodule has a file here.
        git = _pointer(f"{git}/commondir")  # Only a worktree has this one.
        root = git.removesuffix("/.git")
    return root, git


def _pointer(file: str) -> str:
    """The path that one of git's small files holds."""
    with open(file, "rb") as stream:
        target = os.fsdecode(stream.read()).removeprefix("gitdir:").strip()
    return os.path.realpath(os.path.join(os.path.dirname(file), target))


@lru_cache(maxsize=64)
def _origin(root: str, config: bytes) -> str:
    """Asks git, which applies includes and `insteadOf`, once for each state of its config."""
    if not re.search(rb"(?i)\[\s*(remote|include)", config):
        return ""
    from qortex._rulebase.git import run_git

    status, answer = run_git(root, "remote", "get-url", "origin")
    if status in (0, _NO_SUCH_REMOTE):
        return "" if status else answer.strip()
    remedy = f"Mend that, or set ${PROJECT_VARIABLE}."
    raise UnknownProject(f"git cannot tell which project {root} is: {answer}\n{remedy}")
