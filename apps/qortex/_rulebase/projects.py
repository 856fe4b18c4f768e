"""Which project a folder belongs to. All clones and worktrees of a repository are one.

A hook may have to ask, so this loads little.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import lru_cache

from qortex._rulebase.checkouts import PROJECT_VARIABLE as PROJECT_VARIABLE
from qortex._rulebase.checkouts import checkout_of, pointer, shared_folder
from qortex._rulebase.identity import digest
from qortex._system.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    from qortex._system.files import StrPath

_URL = r"(?!file:)[\w+.-]+://(?:[^/]*@)?([^/]+?)(?::[0-9]*)?/(.*)"
_SCP_FORM = r"(?:[^/]*@)?([^/:]+):(?!//)(.*)"
# Where a host's addresses differ between HTTPS and SSH, the one form that stands for them all.
_SAME_ADDRESSES = (
    (r"^(?:alt)?ssh\.(github\.com|gitlab\.com|bitbucket\.org)/", r"\1/"),
    (r"^(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.com/v3/", "dev.azure.com/"),
    (r"^([^./]+)\.visualstudio\.com/(?:defaultcollection/)?", r"dev.azure.com/\1/"),
    (r"^(dev\.azure\.com/[^/]+)/_git/([^/]+)$", r"\1/\2/\2"),
    (r"/_git/([^/]+)$", r"/\1"),
    # Bitbucket Server. On the hosts that are left out, `scm` can only be someone's group.
    (r"^(?!git(?:lab|hub)\.|dev\.azure\.)([^/]+)/(?:[^/]+/)?scm/([^/]+/[^/]+)$", r"\1/\2"),
)
_SIGNS_OF_THOSE = ("ssh.", "visualstudio.", "/_git/", "/scm/")
_NO_SUCH_REMOTE = 2


class Project:
    """A repository, and the checkout of it whose top folder is `root`.

    `address` is the host and path of its origin, or else its name. `aliases` are the ids that it
    had before it had an origin, in earlier releases, and in the real buildlog. `birth` tells this
    clone from others.
    """

    def __init__(
        self, id: str, address: str, top: str, aliases: Iterable[str] = (), birth: str | None = None
    ) -> None:
        self.id, self.address, self.top, self.birth = id, address, top, birth
        self.aliases = frozenset(aliases) - {id}

    @property
    def root(self) -> Path:
        from pathlib import Path

        return Path(self.top)

    @property
    def name(self) -> str:
        return self.address.rpartition("/")[2]


def find_project(folder: StrPath | None = None) -> Project:
    """The project of `folder`, or of the working directory. $QORTEX_PROJECT overrides its id."""
    here = os.path.realpath(folder or ".")
    root = checkout_of(here) or here
    if given := printable(os.environ.get(PROJECT_VARIABLE, "")):
        return Project(given, given, root)
    return project_at(root)


def address_of(url: str) -> str | None:
    """The host and path of a remote URL, whatever its scheme, user, token, port or `.git`."""
    address = _as_written(url) or ""
    if any(sign in address for sign in _SIGNS_OF_THOSE):  # Compiling them all takes a hook long.
        for pattern, replacement in _SAME_ADDRESSES:
            address = re.sub(pattern, replacement, address)
    return address or None


def _as_written(url: str) -> str | None:
    if found := re.fullmatch(_URL, url) or re.fullmatch(_SCP_FORM, url):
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
    from pathlib import Path

    # A linked file keeps its own name: two repositories may each link to one shared file.
    given = Path(path).absolute()
    whole = str(given.resolve() if given.is_dir() else given.parent.resolve() / given.name)
    names = [whole]
    if root := checkout_of(whole):
        project, inside = project_at(root), os.path.relpath(whole, root)
        names[:0] = (f"{each}:{inside}" for each in (project.id, *sorted(project.aliases)))
    return [*map(printable, names)]


def project_at(root: str) -> Project:
    """The project of a checkout, whatever $QORTEX_PROJECT says."""
    main, git = shared_folder(root)
    urls: tuple[str, ...] = ()
    places = [root, main]
    # With no config, there is no repository here.
    with suppress(OSError), open(f"{git}/config", "rb") as config:
        urls = _origin(root, config.read())
    with suppress(OSError):
        for name in os.listdir(f"{git}/worktrees"):
            places.append(os.path.dirname(pointer(f"{git}/worktrees/{name}/gitdir")))
    birth = _birth(git) or main
    aliases = {*map(id_from, [*urls, *places, birth])}
    for written in filter(None, map(_as_written, urls)):
        aliases |= ids_at(written)
    # `insteadOf` may send a real address to a mirror, or spell out a short one such as `gh:a/b`.
    addresses = [*filter(None, map(address_of, urls))]
    if addresses:
        address = addresses[0 if "." in addresses[0].partition("/")[0] else -1]
        return Project(id_from(address), address, root, aliases | ids_at(address), birth)
    place = urls[-1] if urls else main
    name = printable(os.path.basename(place.rstrip("/")).removesuffix(".git"))
    return Project(id_from(urls[-1] if urls else birth), name, root, aliases, birth)


def _birth(git: str) -> str:
    """What a repository keeps when it is moved, and another at its path does not share.

    git writes this file once. Its time alone may be another's, since a clock ticks, and so may its
    inode, which is used again. A time in whole seconds may be an archive's, and tells nothing.
    """
    with suppress(OSError):
        if (made := os.stat(f"{git}/description")).st_mtime_ns % 10**9:
            return f"made at {made.st_mtime_ns} as {made.st_ino}"
    return ""


@lru_cache(maxsize=64)
def _origin(root: str, config: bytes) -> tuple[str, ...]:
    """Its URL as it is written and after `insteadOf`. git is asked once for each config."""
    if b"remote" not in config.lower() and b"include" not in config.lower():
        return ()
    from qortex._rulebase.git import run_git

    status, answer = run_git(root, "remote", "get-url", "origin")
    if status == _NO_SUCH_REMOTE:
        return ()
    if status:
        from qortex._rulebase.errors import UnknownProject

        remedy = f"Mend that, or set ${PROJECT_VARIABLE}."
        raise UnknownProject(f"git cannot tell which project {root} is: {answer}\n{remedy}")
    if os.fsencode(url := answer.strip()) in config:
        return (url,)
    status, written = run_git(root, "config", "--get-all", "remote.origin.url")
    return (url,) if status else (written.partition("\n")[0], url)
