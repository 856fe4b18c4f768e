"""The simple commands of a shell line, each with the folder that it runs in. Nothing is run."""

import os
import re

from qortex._rulebase.checkouts import checkout_of
from qortex.hooks.programs import WRAPPERS, behind, edited_by

MOST_CHARACTERS = 2_000_000
MOST_TOKENS = 30_000
MOST_LEVELS = 40

_TOP = "$(git rev-parse --show-toplevel)"
_ANYWHERE = (
    r"(?P<escape>\\.?)|(?P<known>\$\(pwd\)|\$\(git\ rev-parse\ --show-toplevel\)"
    r"|\$\{[^{}$`]*\}|\$?\(\([^()$`;]*\)\))|(?P<open>\$\(|`)"
)
_TOKEN = rf"""(?sx){_ANYWHERE}|(?P<single>'[^']*'?|\$'(?:[^'\\]|\\.)*+'?)|(?P<quote>")
    |(?P<space>[ \t\r]+)|(?P<redirect>&>>?|[0-9]{{0,2}}(?:<<[-<]?|>[>&|]?|<[&>]?))
    |(?P<end>[\n;&|()])|(?P<text>[^\\`'"\ \t\r\n;&|()<>$]+|.)"""
_TOKEN_IN_QUOTES = rf'(?s){_ANYWHERE}|(?P<quote>")|(?P<text>(?:[^\\`"$]|\\[^\n"$`\\])++|.)'
_VARIABLE = r"\$(?:(\w+)|\{(\w+)[^}]*\}|\(pwd\)|\(git rev-parse --show-toplevel\))"
_KEYWORDS = {"!", "{", "}", "do", "done", "elif", "else", "fi", "if", "then", "until", "while"}
_SHELLS = {"bash", "dash", "ksh", "sh", "zsh"}
_PAGERS = {"bat", "cat", "head", "nl", "sed", "tail"}
# Stands for a folder that only running the line would tell, and is in no checkout.
_UNKNOWN = os.devnull
_LONGEST_PATH = 512


class TooLarge(Exception):
    """A line is past one of the limits."""


class Command:
    """A simple command. `words` have lost their quotes, and `targets` are where it redirects to.

    `text` is the command as it was written, from its first word to its last. `fed` is its
    here-document. `values` has what each word with a variable stands for, as far as the line tells.
    """

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.text = self.fed = ""
        self.words: list[str] = []
        self.targets: list[str] = []
        self.values: dict[str, str] = {}

    @property
    def program(self) -> str:
        return next(iter(self.bare()), "")

    def bare(self) -> list[str]:
        """The program's name and its arguments, without `X=1`, `sudo` and the like in front."""
        words = self.words
        while rest := behind(words, WRAPPERS):
            words = rest
        return [] if rest == [] or not words else [os.path.basename(words[0]), *words[1:]]

    def edits(self) -> list[str]:
        """The words that may name a file which it overwrites or removes."""
        return self.targets + edited_by(self.bare())

    def path(self, word: str) -> str:
        """The path that one of its words names."""
        value = os.path.expanduser(self.values.get(word, word))
        is_unknown = value.startswith("$") or len(self.folder + value) > _LONGEST_PATH
        return _UNKNOWN if is_unknown else os.path.join(self.folder, value)

    def running(self, words: list[str]) -> "Command":
        """Another command, which this one starts."""
        inner = Command(self.folder)
        inner.words, inner.fed, inner.values = words, self.fed, self.values
        return inner

    def script(self) -> str:
        """The line that it has a shell run, or nothing."""
        program, *arguments = self.bare() or [""]
        if program == "eval":
            return " ".join(arguments)
        has_line = is_value = False
        for word in arguments if program in _SHELLS else ():
            if word.startswith(("-", "+")):
                is_short = not word.startswith("--")
                has_line |= is_short and "c" in word
                is_value = is_short and word.endswith(("o", "O"))
            elif is_value:
                is_value = False
            else:
                return word if has_line else ""
        return self.fed if program in _SHELLS else ""


class _Level:
    """The state of reading a line, or one `$(...)` or `(...)` in it, which has its own folder."""

    def __init__(self, folder: str, closer: str = "", *, runs: bool = True) -> None:
        self.closer, self.runs = closer, runs
        self.command = Command(folder)
        self.last_folder = folder
        self.pushed: list[str] = []
        self.word: list[str] = []
        self.word_start = self.command_start = self.command_end = 0
        self.quoted = False
        self.redirect = ""
        self.documents: list[tuple[Command, str, bool]] = []

    def token(self, line: str, at: int) -> re.Match[str] | None:
        # Compiling a pattern takes a twentieth of a hook's time, and many lines have no quotes.
        return re.compile(_TOKEN_IN_QUOTES if self.quoted else _TOKEN).match(line, at)

    def end_word(self, line: str, at: int) -> None:
        if not self.word:
            return
        word, redirect, command = "".join(self.word), self.redirect, self.command
        self.word, self.redirect = [], ""
        if redirect in ("<<", "<<-"):
            self.documents.append((command, word, word == line[self.word_start : at]))
        elif redirect == "<<<":
            command.fed = word
        elif redirect in (">", ">>", ">|", "&>", "&>>") and not word.startswith("/dev/"):
            command.targets += [] if command.words[:1] == ["[["] else [word]
        elif not redirect and (command.words or word not in _KEYWORDS):
            if not command.words:
                self.command_start = self.word_start
            command.words.append(word)
            self.command_end = at

    def folder_after(self, command: Command) -> str:
        program, *arguments = command.bare() or [""]
        if program == "popd" and self.pushed:
            return self.pushed.pop()
        if program not in ("cd", "pushd"):
            return command.folder
        target = ["~", *(each for each in arguments if each not in ("-L", "-P", "--"))][-1]
        folder = self.last_folder if target == "-" else os.path.normpath(command.path(target))
        self.last_folder = command.folder
        self.pushed += [command.folder] if program == "pushd" else []
        return folder


class Splitter:
    """Reads a line, and any lines that its commands run, under one budget. It takes linear time."""

    def __init__(self) -> None:
        self._tokens = self._characters = 0
        self._variables: dict[str, str] = {}

    def split(
        self, line: str, folder: str, depth: int = 0, *, quoted: bool = False
    ) -> list[Command]:
        """Also the commands in `$(...)` and `sh -c`. With `quoted`, the line is only text."""
        self._characters += len(line)
        if self._characters > MOST_CHARACTERS:
            raise TooLarge
        commands: list[Command] = []
        levels, at = [_Level(folder, runs=not quoted)], 0
        levels[0].quoted = quoted
        while token := levels[-1].token(line, at):
            level, kind, text, at = levels[-1], token.lastgroup, token[0], token.end()
            self._tokens += 1
            if self._tokens > MOST_TOKENS or depth + len(levels) > MOST_LEVELS:
                raise TooLarge
            if not level.word:
                level.word_start = token.start()
            if text == level.closer and not level.quoted:
                commands += self._end_command(levels.pop(), line, token.start())
            elif kind == "open" or (text == "(" and kind == "end"):
                is_array = text == "(" and level.word[-1:] and level.word[-1].endswith("=")
                level.word += [] if text == "(" else ["$()"]
                closer = "`" if text == "`" else ")"
                levels.append(_Level(level.command.folder, closer, runs=not is_array))
            elif kind == "quote":
                level.word.append("")
                level.quoted = not level.quoted or not (level.runs or level.closer)
            elif kind == "single":
                level.word.append(text.removeprefix("$")[1:].removesuffix("'"))
            elif kind == "escape":
                level.word += [] if text == "\\\n" else [text[1:]]
            elif kind == "text" and text.startswith("#") and not (level.word or level.quoted):
                at = _end_of_line(line, at)
            elif kind in ("text", "known"):
                level.word.append(text)
            elif kind == "end":
                commands += self._end_command(level, line, token.start())
                for command, delimiter, expands in level.documents if text == "\n" else ():
                    command.fed, at = _document(line, at, delimiter)
                    if expands and ("$(" in command.fed or "`" in command.fed):
                        commands += self.split(command.fed, command.folder, depth + 1, quoted=True)
                level.documents = [] if text == "\n" else level.documents
            else:
                level.end_word(line, token.start())
                if kind == "redirect":
                    level.redirect = text.lstrip("0123456789")
        for level in levels:
            commands += self._end_command(level, line, at)
        return [each for command in commands for each in self.with_script(command, depth)]

    def with_script(self, command: Command, depth: int = 0) -> list[Command]:
        """A command, and then those that it has a shell run."""
        script = command.script()
        return [command, *(self.split(script, command.folder, depth + 1) if script else ())]

    def _end_command(self, level: _Level, line: str, at: int) -> list[Command]:
        level.end_word(line, at)
        command, level.redirect = level.command, ""
        if not (level.runs and (command.words or command.targets)):
            level.command = Command(command.folder)
            return []
        command.text = line[level.command_start : level.command_end] if command.words else ""
        for word in command.words + command.targets:
            if "$" in word and len(word) < _LONGEST_PATH:
                command.values[word] = self._value(word, command.folder)
        words = [command.values.get(each, each) for each in command.words]
        if words[:1] == ["for"] and len(words) > 3:  # The first item stands for them all.
            self._variables[words[1]] = words[3]
        elif command.program in ("", "export", "local"):
            self._variables |= dict(each.split("=", 1) for each in words if "=" in each)
        level.command = Command(level.folder_after(command))
        return [command]

    def _value(self, word: str, folder: str) -> str:
        def expand(found: re.Match[str]) -> str:
            name = found[1] or found[2]
            if found[0] == _TOP:
                return checkout_of(os.path.abspath(folder)) or found[0]
            if name in (None, "PWD"):
                return folder
            return self._variables.get(name) or os.environ.get(name) or found[0]

        return re.sub(_VARIABLE, expand, word)[: _LONGEST_PATH + 1]


def split_line(line: str, folder: str = "") -> list[Command]:
    """The commands of a line that starts in `folder`, or none if it is too large."""
    try:
        return Splitter().split(line, folder)
    except TooLarge:
        return []


def viewed_files(commands: list[Command], folder: str) -> list[str]:
    """The files that the commands print, if they start in `folder`."""
    words = [(each, word) for each in commands if each.program in _PAGERS for word in each.bare()]
    return [*filter(os.path.isfile, (os.path.join(folder, x.path(word)) for x, word in words))]


def _end_of_line(line: str, at: int) -> int:
    end = line.find("\n", at)
    return len(line) if end < 0 else end


def _document(line: str, start: int, delimiter: str) -> tuple[str, int]:
    """A here-document, and the place after the row that ends it."""
    at = start
    while at < len(line):
        end = _end_of_line(line, at)
        if line[at:end].strip() == delimiter:
            return line[start:at], end + 1
        at = end + 1
    return line[start:], len(line)
