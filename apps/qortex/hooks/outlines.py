"""A command without its arguments, such as `gh pr diff ... --stat`, and its error without them.

An argument may be a password or a customer's file, and it differs each time that one mistake is
made. So a word is dropped unless there is a reason to keep it.
"""

import os
import re
from collections.abc import Sequence

from qortex.hooks.shell import Command

DROPPED = "..."

_PLAIN = r"[a-z][a-z:_-]{0,30}|[a-z:_-]*(?:e2e|ec2|i18n|s3)[a-z:_-]*"
# Nothing tells a sub-command from an argument, but for what is known of the program.
_WITHOUT_SUB_COMMANDS = """
    awk bash cat cd chmod chown cp curl diff echo find grep head jq kill ln ls mkdir mv mysql node
    ping psql pytest rg rm rsync scp sed sh ssh sshpass su tail tar touch unzip wc wget zip
"""
_WITH_TWO_LEVELS = {"aws", "az", "gcloud", "gh", "glab"}
# Another sub-command follows these, or the name of a script or a program.
_GROUPS = "bun compose dlx exec migrate mod npm pip pnpm run stash tool worktree yarn"
# For other programs, what follows a short option may be its value, as in `mysql -psecret`.
_WITH_WORDS_FOR_OPTIONS = {
    "clang",
    "ffmpeg",
    "find",
    "gcc",
    "go",
    "java",
    "terraform",
    "xcodebuild",
}
_INTERPRETER = r"(?:ba|z)?sh|python[\d.]*|node|perl|php|ruby|tsx"
_LOCAL_SCRIPT = r"(?!/|\.\.)[\w./-]+\.[a-z]{2,4}"
_SHELL = r"^(?:\(eval\)|\S*\b(?:ba|da|z)?sh)(?::\w+)*: (?:(?:line )?\d+: )?"
_PARTICULAR = r"[/\\@]|\w\.\w|\d{4}|\b(?=[a-f]*\d)[0-9a-f]{7}"


def outline_fix(
    before: Sequence[Command], after: Sequence[Command], output: str
) -> tuple[str, str]:
    """Both sides of a fix. `output` is that of the failure."""
    kept = {word for command in (*before, *after) for word in names_in(command)}
    kept |= _added(before, after, output)
    old, new = (
        _tidy(" && ".join(" ".join(_outlined(command, kept)) for command in side))
        for side in (before, after)
    )
    return old, new


def words_by_program(commands: Sequence[Command]) -> dict[str, list[str]]:
    """For each program that a line runs, the words of its commands without their arguments."""
    found: dict[str, list[str]] = {}
    for command in commands:
        found.setdefault(command.program, []).extend(_outlined(command, names_in(command)))
    return found


def outline_error(error: str, commands: Sequence[Command]) -> str:
    """The error without the arguments of the commands that gave it, and without paths and ids."""
    arguments = set()
    for command in commands:
        for word, shown in zip(command.words, _outlined(command, names_in(command)), strict=True):
            if shown.endswith(DROPPED):
                argument = word.removeprefix(shown.removesuffix(DROPPED))
                # An error may quote only a part, such as the password in `user:password`.
                arguments |= {argument, *re.split("[:=,@]", argument)}
    error = re.sub(_SHELL, "", error[:1000])
    for argument in sorted((x for x in arguments if x.strip(". ") and x in error), key=len)[::-1]:
        error = re.sub(rf"(?<![^\W_]){re.escape(argument)}(?![^\W_])", DROPPED, error)
        error = error.replace(argument, DROPPED) if len(argument) > 5 else error
    return _tidy(" ".join(DROPPED if re.search(_PARTICULAR, x) else x for x in error.split()))


def names_in(command: Command) -> set[str]:
    """Its program with its sub-commands or script, and any program in front, such as `sudo`."""
    program, *rest = command.bare() or [""]
    front = command.words[: len(command.words) - len(rest) - 1]
    names = {program, *(word for word in _not_values(front) if re.fullmatch(_PLAIN, word))}
    if re.fullmatch(_INTERPRETER, program) and rest and re.fullmatch(_LOCAL_SCRIPT, rest[0]):
        return names | {rest[0]}
    if program.startswith("python"):
        rest = rest[1:] if rest[:1] == ["-m"] else []
    while program == "git" and rest[:1] in (["-C"], ["-c"]):
        rest = rest[2:]
    levels = 0 if program in _WITHOUT_SUB_COMMANDS.split() else 1 + (program in _WITH_TWO_LEVELS)
    for word in rest[:3]:
        if not (levels and re.fullmatch(_PLAIN, word)):
            break
        names.add(word)
        levels -= program in _WITH_TWO_LEVELS or word not in _GROUPS.split()
    return names - {""}


def _outlined(command: Command, kept: set[str]) -> list[str]:
    """What is shown for each of its words."""
    program = len(command.words) - len(command.bare())
    most = 30 if command.program in _WITH_WORDS_FOR_OPTIONS else 3
    option = rf"--(?:[A-Za-z][\w.-]{{0,50}})?|-[A-Za-z][A-Za-z-]{{0,{most - 1}}}"
    shown = []
    for place, word in enumerate(command.words):
        name, equals, _ = word.partition("=")
        if place == program:
            is_local = not re.match(r"[/~$]|\.\.", word)
            shown.append(word if is_local else f"{DROPPED}/{os.path.basename(word)}")
        elif re.fullmatch(option, name) or (equals and place < program and name.isidentifier()):
            shown.append(name + f"={DROPPED}" * bool(equals))
        elif re.match("-[A-Za-z]", word):
            shown.append(word[:2] + DROPPED)
        else:
            shown.append(word if word in kept else DROPPED if word else "''")
    return shown


def _added(before: Sequence[Command], after: Sequence[Command], output: str) -> set[str]:
    """The plain words that a fix added, unless they may stand for an argument that it dropped.

    An option's value may be a password, so it counts only if the failure itself suggested it.
    """
    old = {word for command in before for word in command.words}
    new = {word for command in after for word in command.words}
    names = {word for command in before for word in names_in(command)}
    if any(not word.startswith("-") for word in old - new - names):
        return set()
    free = {word for command in after for word in _not_values(command.words)}
    suggested = re.findall(r"[\w:-]+", output[-2000:])
    return {x for x in (new - old) & {*free, *suggested} if re.fullmatch(_PLAIN, x)}


def _not_values(words: list[str]) -> list[str]:
    return [word for last, word in zip(["", *words], words, strict=False) if last[:1] != "-"]


def _tidy(text: str) -> str:
    return re.sub(r"(?<!\S)\.\.\.(?: \.\.\.(?!\S))+", DROPPED, text)
