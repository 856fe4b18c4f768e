"""Reads contracts as a git commit has them."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from qortex.codegen.reading import sources_from
from qortex.codegen.sources import ContractError, Sources


def read_at(path: Path, commit: str) -> Sources:
    """The file or folder as it was at `commit`. It holds no contract if it was added since."""
    return sources_from(_Commit(path, commit), lenient=True)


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
        if (done := self._git("cat-file", "blob", f"{self._commit}:./{name}")).returncode:
            raise KeyError(name)
        return done.stdout

    def _git(self, *words: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(["git", *words], cwd=self._folder, capture_output=True, check=False)
