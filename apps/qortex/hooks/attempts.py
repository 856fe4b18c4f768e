"""What a tool call would run and change, and whether a guard forbids that."""

from __future__ import annotations

import os

from qortex._rulebase.checkouts import checkouts_at
from qortex._rulebase.globs import covers, from_the_top, matches_text
from qortex.hooks.programs import RUNNERS, WRAPPERS, behind, edited_by, run_by_find
from qortex.hooks.shell import Command, Splitter, TooLarge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

    from qortex.agents.clients.calls import Call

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
        tops = [x for glob in globs if self.removed and glob[:1] != "!" for x in from_the_top(glob)]
        return any(top.startswith(f"{folder}/") for top in tops for folder in self.removed)


def attempts_of(call: Call, session: str) -> dict[str, Attempt]:
    """By checkout. A command also counts in that of the `session`'s folder, wherever it runs.

    It raises `TooLarge` for a line that is past the limits.
    """
    attempts: dict[str, Attempt] = {}
    known: dict[str, list[str]] = {}

    def checkouts(folder: str) -> list[str]:
        if folder not in known:
            known[folder] = checkouts_at(folder)
        return known[folder]

    edited = {os.path.join(call.folder, os.path.expanduser(x)): False for x in call.paths}
    edited = edited if call.is_edit else {}
    for chain in _chains(call.command, call.folder):
        command = chain[-1]
        program, *rest = command.bare() or [""]
        if program == "git" and rest[:1] == ["-C"] and rest[1:]:
            command = command.running(command.words)
            command.folder = command.path(rest[1])
        for root in {*checkouts(session), *checkouts(command.folder)} if chain[0].words else ():
            attempts.setdefault(root, Attempt()).commands.append([each.words for each in chain])
        edited |= {chain[0].path(word): False for word in chain[0].targets}
        words = [command.values.get(word, word) for word in [program, *rest]]
        edited |= {command.path(word): program in _REMOVERS for word in edited_by(words)}
    for given, is_removed in edited.items():
        for path in _real_paths(given):
            for root in checkouts(os.path.dirname(path)):
                attempt, inside = attempts.setdefault(root, Attempt()), path[len(root) + 1 :]
                attempt.paths.add(inside)
                attempt.removed |= {inside} if is_removed and os.path.isdir(path) else set()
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


def _real_paths(path: str) -> set[str]:
    """It and what its wildcards match, in real folders. A symbolic link also gives its target."""
    paths = [path]
    if "*" in path or "?" in path:
        from glob import iglob
        from itertools import islice

        paths += islice(iglob(path), _MOST_MATCHES)
    found = set()
    for each in paths:
        parent, name = os.path.split(each.rstrip("/"))
        linked = os.path.normpath(os.path.join(os.path.realpath(parent), name))
        found |= {linked, os.path.realpath(linked)}
    return found


def _matches(globs: list[str], texts: set[str]) -> bool:
    """More arguments may follow what a glob matches."""
    return any(
        matches_text(glob, text) or matches_text(f"{glob} *", text)
        for glob in globs
        for text in texts
    )
