"""The simple commands of a shell line. Nothing is expanded or run, and no line is refused."""

import os
import re

_ESCAPE = r"(?P<escape>\\.?)|(?P<open>\$\(|`)"
_TOKEN = re.compile(
    rf"""{_ESCAPE}|(?P<single>'[^']*'?)|(?P<quote>")|(?P<space>[ \t\r]+)
    |(?P<redirect>&>>?|[0-9]{{0,2}}(?:<<[-<]?|>[>&|]?|<[&>]?))|(?P<end>[\n;&|()])
    |(?P<text>[^\\`'"\ \t\r\n;&|()<>$]+|.)""",
    re.VERBOSE | re.DOTALL,
)
_TOKEN_IN_QUOTES = re.compile(rf'{_ESCAPE}|(?P<quote>")|(?P<text>[^\\`"$]+|.)', re.DOTALL)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_KEYWORDS = {"!", "{", "}", "do", "done", "elif", "else", "fi", "if", "then", "until", "while"}
_SHELLS = {"bash", "dash", "sh", "zsh"}
_PAGERS = {"bat", "cat", "head", "nl", "sed", "tail"}
# Programs that run the rest of their words, with those of their options that take a value.
_WRAPPERS = {
    "command": (),
    "env": ("-u", "-C"),
    "exec": (),
    "nice": ("-n",),
    "nohup": (),
    "sudo": ("-u", "-g"),
    "time": (),
    "timeout": ("-k", "-s"),
    "xargs": ("-I", "-n", "-P"),
}


class Command:
    """A simple command. `words` have lost their quotes, and `targets` are where it redirects to.

    `text` is the command as it was written, from its first word to its last.
    """

    def __init__(self) -> None:
        self.text = ""
        self.words: list[str] = []
        self.targets: list[str] = []

    @property
    def program(self) -> str:
        return next(iter(self.bare()), "")

    def bare(self) -> list[str]:
        """The program's name and its arguments, without `X=1`, `sudo` and the like in front."""
        at, wrapper = 0, None
        while at < len(self.words):
            word = self.words[at]
            if os.path.basename(word) in _WRAPPERS:
                wrapper = os.path.basename(word)
            elif wrapper and (word.startswith("-") or word[:1].isdigit()):
                at += word in _WRAPPERS[wrapper]
            elif not _ASSIGNMENT.match(word):
                return [os.path.basename(word), *self.words[at + 1 :]]
            at += 1
        return []

    def edits(self) -> list[str]:
        """The words that may name a file which it overwrites or removes."""
        program, *arguments = self.bare() or [""]
        in_place = program in ("sed", "perl") and any(
            re.match(r"-[a-zA-Z]*i|--in-place", each) for each in arguments
        )
        operands = [each for each in arguments if not each.startswith("-")]
        if in_place:
            return self.targets + operands[1:]
        written = {"cp": operands[-1:], "mv": operands, "rm": operands, "tee": operands}
        return self.targets + written.get(program, [])


class _Level:
    """The state of reading the line itself, or one `$(...)` or `(...)` in it."""

    def __init__(self, line: str, closer: str = "") -> None:
        self.line, self.closer = line, closer
        self.word_start = self.command_start = self.command_end = 0
        self.command = Command()
        self.word: list[str] = []
        self.quoted = False
        self.redirect = ""
        self.delimiters: list[str] = []

    def end_word(self, at: int) -> None:
        if not self.word:
            return
        word, redirect = "".join(self.word), self.redirect
        self.word, self.redirect = [], ""
        if redirect in ("<<", "<<-"):
            self.delimiters.append(word)
        elif redirect in (">", ">>", ">|", "&>", "&>>") and not word.startswith("/dev/"):
            self.command.targets.append(word)
        elif not redirect and (self.command.words or word not in _KEYWORDS):
            if not self.command.words:
                self.command_start = self.word_start
            self.command.words.append(word)
            self.command_end = at

    def end_command(self, at: int) -> list[Command]:
        self.end_word(at)
        command, self.command, self.redirect = self.command, Command(), ""
        command.text = self.line[self.command_start : self.command_end] if command.words else ""
        program, *arguments = command.bare() or [""]
        if program in _SHELLS and len(arguments) > 1 and re.fullmatch("-[a-z]*c", arguments[0]):
            return [command, *split_line(arguments[1])]
        return [command] if command.words or command.targets else []


def split_line(line: str) -> list[Command]:
    """Also those in `$(...)` and `sh -c`. Comments and here-documents hold none."""
    commands: list[Command] = []
    levels, at = [_Level(line)], 0
    while token := (_TOKEN_IN_QUOTES if levels[-1].quoted else _TOKEN).match(line, at):
        level, kind, text, at = levels[-1], token.lastgroup, token[0], token.end()
        if not level.word:
            level.word_start = token.start()
        if text == level.closer and not level.quoted:
            commands += levels.pop().end_command(token.start())
        elif kind == "open":
            level.word.append("$()")
            levels.append(_Level(line, "`" if text == "`" else ")"))
        elif kind == "quote":
            level.word.append("")
            level.quoted = not level.quoted
        elif kind == "single":
            level.word.append(text.strip("'"))
        elif kind == "escape":
            if text != "\\\n":
                level.word.append(text[1:])
        elif kind == "text" and text.startswith("#") and not level.word:
            at = _end_of_line(line, at)
        elif kind == "text":
            level.word.append(text)
        elif kind == "end":
            commands += level.end_command(token.start())
            if text == "(":
                levels.append(_Level(line, ")"))
            while text == "\n" and level.delimiters:
                at = _after_document(line, at, level.delimiters.pop(0))
        else:
            level.end_word(token.start())
            if kind == "redirect":
                level.redirect = text.lstrip("0123456789")
    return commands + [command for level in levels for command in level.end_command(at)]


def edited_files(commands: list[Command], folder: str) -> list[str]:
    """The paths that the commands may overwrite, if they start in `folder`."""
    return [os.path.join(here, x) for each, here in _placed(commands, folder) for x in each.edits()]


def viewed_files(commands: list[Command], folder: str) -> list[str]:
    """The files that the commands print, if they start in `folder`."""
    return [
        path
        for each, here in _placed(commands, folder)
        if each.program in _PAGERS
        for word in each.bare()[1:]
        if os.path.isfile(path := os.path.join(here, word))
    ]


def _placed(commands: list[Command], folder: str) -> list[tuple[Command, str]]:
    """Each command with the folder that it runs in."""
    placed = []
    for command in commands:
        if command.program == "cd":
            folder = os.path.join(folder, os.path.expanduser(command.words[-1]))
        placed.append((command, folder))
    return placed


def _end_of_line(line: str, at: int) -> int:
    end = line.find("\n", at)
    return len(line) if end < 0 else end


def _after_document(line: str, at: int, delimiter: str) -> int:
    while at < len(line):
        end = _end_of_line(line, at)
        row, at = line[at:end], end + 1
        if row.strip() == delimiter:
            break
    return at
