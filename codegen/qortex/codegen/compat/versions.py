"""One version of the contracts, from a folder or from a git commit."""

import os
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import yaml

from qortex.codegen.reading import common_folder, read_sources, sources_from
from qortex.codegen.sources import ContractError, Sources, escaped


class Version:
    """`read` gives the content of a file, by its path from `folder`."""

    def __init__(
        self,
        sources: Sources,
        folder: Path = Path(),
        read: Callable[[str], bytes | None] = lambda _: None,
    ) -> None:
        self.sources, self.folder, self.read = sources, folder, read
        self._outline = cache(self._composed)

    def file_of(self, contract: str) -> str:
        """The user's file that holds a contract."""
        return self.sources.origin(contract, "").partition("#")[0]

    def line_of(self, origin: str) -> int | None:
        """The line of `origin`, or of the nearest value around it that its file spells out."""
        file, _, pointer = origin.partition(" (for ")[0].partition("#")
        node = self._outline(file)
        start = node
        for step in pointer.split("/")[1:]:
            if isinstance(node, yaml.MappingNode):
                inside = {escaped(key.value): (key, value) for key, value in node.value}
            elif isinstance(node, yaml.SequenceNode):
                inside = {str(at): (item, item) for at, item in enumerate(node.value)}
            else:
                break
            start, node = inside.get(step, (start, None))
        return start.start_mark.line + 1 if start else None

    def _composed(self, file: str) -> yaml.Node | None:
        # JSON is YAML, apart from a tab before the first value and the escapes of surrogates.
        text = (self.read(file) or b"").replace(b"\t", b" ").replace(b"\\u", b"uu")
        with suppress(yaml.YAMLError):
            node: yaml.Node | None = yaml.compose(text, yaml.CSafeLoader)
            return node
        return None


def read_version(path: Path, commit: str | None = None) -> Version:
    """A file or folder, as it is now or as it was at `commit`, which may not have had it yet."""
    folder = common_folder([path])
    if commit is not None:
        files = _Commit(path, commit)
        return Version(sources_from(files, lenient=True), folder, files.get)

    def read(file: str) -> bytes | None:
        with suppress(OSError):
            return (folder / file).read_bytes() if (folder / file).is_file() else None
        return None

    return Version(read_sources([path], lenient=True), folder, read)


class _Commit(Mapping[str, bytes]):
    """Lists the files at a path, and also gives the ones elsewhere that they refer to."""

    def __init__(self, path: Path, commit: str) -> None:
        self._commit = commit
        self._folder, only = (path, ".") if path.is_dir() else (path.parent, path.name)
        done = self._git("ls-tree", "-rz", "--name-only", "--end-of-options", commit, only)
        if done.returncode:
            raise ContractError(f"{path}: git: {done.stderr.decode(errors='replace').strip()}")
        self._names = os.fsdecode(done.stdout).split("\0")[:-1]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, name: str) -> bytes:
        wanted = os.fsencode(f"{self._commit}:./{name}\n")
        done = self._git("cat-file", "--batch=%(objecttype)", "--follow-symlinks", given=wanted)
        if not done.stdout.startswith(b"blob\n"):
            raise KeyError(name)
        return done.stdout.removeprefix(b"blob\n").removesuffix(b"\n")

    def _git(self, *words: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        # In a hook, git sets these so that they hold only at the top of the checkout.
        env = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE")}
        return subprocess.run(
            ["git", *words],
            cwd=self._folder,
            env=env,
            input=given,
            capture_output=True,
            check=False,
        )
