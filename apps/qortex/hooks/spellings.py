"""The ways to write one command, against which a guard's globs are matched."""

import re
from itertools import permutations

from qortex.hooks.programs import after_options, name_of

# The short options that agents use, with their long forms. One that ends in `=` takes a value.
_OPTIONS = {
    "git add": {"A": "--all", "f": "--force"},
    "git branch": {"d": "--delete", "f": "--force"},
    "git checkout": {"f": "--force", "b": "="},
    "git clean": {"f": "--force", "n": "--dry-run", "e": "--exclude="},
    "git commit": {"a": "--all", "n": "--no-verify", "m": "--message=", "F": "--file="}
    | dict.fromkeys("cCt", "="),
    "git push": {"d": "--delete", "f": "--force", "n": "--dry-run", "o": "--push-option="},
    "git rm": {"f": "--force"},
    "rm": {"f": "--force", "r": "--recursive"},
}
_MOST_OPTIONS = 30
_MOST_LETTERS = 4
# Stands for the dash in a quoted text, so that no option is found there.
_NO_OPTION = "\N{HYPHEN}"


def spellings(words: list[str]) -> set[str]:
    """A command as it was written, by its program's usual name, and without global options.

    For git and rm, also with each option in its short and long form, right after the sub-command.
    """
    written = [_as_text(each) for each in words]
    name, *arguments = plain = [name_of(words[0]), *written[1:]]
    rests = after_options(plain)
    if name == "git" and rests[0]:
        return _of_known(written[0], f"git {rests[0][0]}", written[1:], rests[0][1:])
    if name == "rm":
        return _of_known(written[0], name, written[1:], arguments)
    return {" ".join(each) for each in (written, plain, *([name, *rest] for rest in rests))}


def _of_known(program: str, head: str, written: list[str], arguments: list[str]) -> set[str]:
    known = _OPTIONS.get(head, {})
    letters, names, operands, values = _read_options(head, known, arguments)
    letters += [letter for letter, name in known.items() if name in names]
    names = [*dict.fromkeys([*filter(None, map(known.get, letters)), *names])][:_MOST_OPTIONS]
    letters = [*dict.fromkeys(letters)][:_MOST_OPTIONS]
    clusters = [each for n in (2, 3) for each in permutations(letters[:_MOST_LETTERS], n)]
    options = [*names, " ".join(names), *(f"-{''.join(each)}" for each in [*letters, *clusters])]
    whole = [*arguments]
    for at in values:
        whole[at] = re.sub("^-", _NO_OPTION, whole[at])
    before = written[: len(written) - len(arguments)]
    return {
        " ".join([program, *before, *whole]),
        " ".join([head, *whole]),
        *(" ".join([head, option, *operands]) for option in options if option),
    }


def _read_options(
    head: str, known: dict[str, str], arguments: list[str]
) -> tuple[list[str], list[str], list[str], list[int]]:
    """The short options, the long ones, the operands, and the places of the options' values."""
    letters, names, operands = [], [], []
    values: list[int] = []
    for at, word in enumerate(arguments):
        if values[-1:] == [at]:
            continue
        if word == "--":
            operands += arguments[at:]
            break
        if word.startswith("--"):
            if f"{word}=" in known.values():
                values.append(at + 1)
            names.append(word)
        elif word.startswith("-"):
            for place, letter in enumerate(word[1:_MOST_OPTIONS], 2):
                if known.get(letter, "").endswith("="):
                    if place == len(word):
                        values.append(at + 1)
                    break
                letters.append(letter.lower() if (head, letter) == ("rm", "R") else letter)
                if head == "git commit" and letter in "uS":  # What follows is its value.
                    break
        elif head == "git push" and word.startswith(("+", ":")):
            names.append("--force" if word[0] == "+" else "--delete")
            operands.append(word[1:])
        else:
            operands.append(word)
    if head == "git branch" and "D" in letters:
        names += ["--delete", "--force"]
    return letters, names, operands, [at for at in values if at < len(arguments)]


def _as_text(word: str) -> str:
    """A word with a space in it was quoted, and is an option only as `--name=text` or `-mtext`."""
    if "-" not in word or len(word.split(None, 1)) == 1:
        return word
    return re.sub(r"(?<![\w-])(?!\A(?:--[\w-]+=|-\w))-+", _NO_OPTION, word)
