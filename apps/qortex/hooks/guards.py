"""What a rule's guard is matched against, and whether it forbids a call."""

from collections.abc import Mapping, Sequence

from qortex._rulebase.globs import covers, matches_text
from qortex.hooks.calls import Call, paths_within
from qortex.hooks.shell import Command, edited_files, split_line


class Attempt:
    """The commands that a call would run in `folder`, and the files that it would edit."""

    def __init__(self, call: Call, folder: str, checkout: str) -> None:
        commands = split_line(call.command)
        edited = edited_files(commands, folder) + (call.paths if call.is_edit else [])
        self.commands = {" ".join(form) for each in commands for form in _forms(each)}
        self.paths = paths_within(checkout, folder, edited)

    def breaks(self, guard: Mapping[str, Sequence[str]]) -> bool:
        globs, paths = guard.get("commands", ()), guard.get("paths")
        return any(matches_text(glob, each) for glob in globs for each in self.commands) or any(
            paths and covers(paths, each) for each in self.paths
        )


def _forms(command: Command) -> list[list[str]]:
    """As it was written, without `X=1` in front, and as the program itself would be called."""
    words, bare = command.words, command.bare()
    # Agents use `git -C FOLDER` in place of `cd`.
    while bare[:1] == ["git"] and bare[1:2] in (["-C"], ["-c"], ["--no-pager"]):
        del bare[1 : 2 if bare[1] == "--no-pager" else 3]
    starts = range(len(words) - len(command.bare()) + 1)
    return [bare, *(words[start:] for start in starts[:10])]
