"""What a tool call would run and change, and whether a guard forbids that."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice

from qortex._rulebase.checkouts import checkouts_at
from qortex._rulebase.globs import covers, from_the_top, matches_text
from qortex.agents.clients.calls import Call
from qortex.hooks.calls import real_paths
from qortex.hooks.programs import RUNNERS, WRAPPERS, behind, edited_by, run_by_find
from qortex.hooks.shell import Command, Splitter, TooLarge

_MOST_RUNNERS = 12
_MOST_MATCHES = 200
_REMOVERS = {"git", "mv", "rm"}


class Attempt:
    """What a call would do in one checkout. `paths` start at its top.

    Each of `commands` is one as it was written, and then as each runner in front passes it on.
    `removed` are the folders that would go with all that is in them.
    """

    def __init__(self) -> None:
        self.commands: list[list[list[str]]] = []
        self.paths: set[str] = set()
        self.removed: set[str] = set()
        self._spellings: list[set[str]] | None = None

    def breaks(self, guard: Mapping[str, Sequence[str]]) -> bool:
        return self._runs(guard.get("commands") or ()) or self._changes(guard.get("paths") or ())

    def _runs(self, globs: Sequence[str]) -> bool:
        if globs and self._spellings is None:
            from qortex.hooks.spellings import spellings

            self._spellings = [set().union(*map(spellings, each)) for each in self.commands]
        forbidden = [each for each in globs if not each.startswith("!")]
        allowed = [each[1:] for each in globs if each.startswith("!")]
        return any(
            _matches(forbidden, texts) and not _matches(allowed, texts)
            for texts in self._spellings or ()
        )

    def _changes(self, globs: Sequence[str]) -> bool:
        if globs and any(covers(globs, path) for path in self.paths):
            return True
        folders = tuple(f"{folder}/" for folder in self.removed)
        return bool(folders) and any(
            top.startswith(folders) for glob in globs for top in from_the_top(glob)
        )


def attempts_of(call: Call, session: str) -> dict[str, Attempt]:
    """By checkout. A command also counts in that of the `session`'s folder, wherever it runs.

    It raises `TooLarge` for a line that is past the limits.
    """
    attempts: dict[str, Attempt] = defaultdict(Attempt)
    checkouts = cache(checkouts_at)
    paths = call.paths if call.is_edit else []
    edited = {(os.path.join(call.folder, os.path.expanduser(path)), False) for path in paths}
    for chain in _chains(call.command, call.folder):
        written, command = chain[0], chain[-1]
        program, *rest = command.bare() or [""]
        if program == "git" and rest[:1] == ["-C"] and rest[1:]:
            command = command.running(command.words)
            command.folder = command.path(rest[1])
        for root in {*checkouts(session), *checkouts(command.folder)} if written.words else ():
            attempts[root].commands.append([each.words for each in chain])
        words = [command.values.get(word, word) for word in [program, *rest]]
        kept = words[-1] if "mv" in words else None  # A folder that files are moved into stays.
        for word in edited_by(words):
            edited.add((command.path(word), program in _REMOVERS and word != kept))
        edited |= {(written.path(word), False) for word in written.targets}
    for given, is_removed in edited:
        for path in {real for each in _with_matches(given) for real in real_paths(each)}:
            for root in checkouts(os.path.dirname(path)):
                attempts[root].paths.add(inside := path[len(root) + 1 :])
                if is_removed and os.path.isdir(path):
                    attempts[root].removed.add(inside)
    return attempts


def _chains(line: str, folder: str) -> Iterator[list[Command]]:
    """Each command that would run, after those that only pass it on."""
    splitter, runners = Splitter(), WRAPPERS | RUNNERS
    commands = splitter.split(line, folder) if line else []
    for command in commands:  # The list grows with what they start.
        chain = [command]
        while rest := behind(chain[-1].words, runners):
            chain.append(command.running(rest))
            if len(chain) > _MOST_RUNNERS:
                raise TooLarge
        if not command.script():
            commands += splitter.with_script(chain[-1])[1:]
        for words in run_by_find(chain[-1].bare()):
            commands += splitter.with_script(command.running(words))
        yield chain


def _with_matches(path: str) -> list[str]:
    """A path, and the files that its wildcards match."""
    if "*" not in path and "?" not in path:
        return [path]
    from glob import iglob

    return [path, *islice(iglob(path), _MOST_MATCHES)]


def _matches(globs: list[str], texts: set[str]) -> bool:
    """More arguments may follow what a glob matches."""
    return any(
        matches_text(glob, text) or matches_text(f"{glob} *", text)
        for glob in globs
        for text in texts
    )
