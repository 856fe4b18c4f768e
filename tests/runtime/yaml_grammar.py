"""Draws YAML texts from a grammar: as people and programs write it, and with odd parts and slips."""

import random

import yaml

WORDS = ["a", "Log", "once", "it's", "x:y", "C#", "a-b", "(so)", "é", "文", "🚀", "/x", "$1", "30s"]
NUMBERS = [
    "0",
    "7",
    "-12",
    "0.5",
    "1.0e-05",
    "-0.0",
    "null",
    "true",
    "False",
    "0.8.1",
    "2026-02-05",
]
# fmt: off
ODD = [
    "-", "- ", "--", "---", "...", "?", "? ", "?x", ":", ": ", ":x", ",", "[", "]", "{", "}", "#", " #",
    "&a", "&a ", "*a", "&a:b ", "!", "! ", "!!str ", "!x ", "<<", "|", ">", "|+", ">2", "%", "@", "`",
    "'", "''", '"', "\\", "\\\\", '\\"', "\\ ", "\\n", "\\x4", "\\u00e9", "\\ud83d", "\\ude00", "\\_",
    " ", "  ", "\t", "\n", "\n\n", "\n ", "\n   ", "\r", "\r\n", "\0", "\x7f", "\x85", "\xa0", "\u2028",
    "\ufeff", "\u3000", "~", "=", "0", "1", "9" * 20, "9" * 250, ".", "_", "+", "e", "E3", "e+99",
    "e999", "0x", "0X", "0o", "0b", "1F", ".inf", ".NaN", "NULL", "TRUE", "no", "1:30", "k" * 1100,
]
# fmt: on


class Grammar:
    def __init__(self, number):
        self.random = random.Random(number)
        self.oddness = self.pick(0, 0.01, 0.03, 0.1)

    def pick(self, *choices):
        return self.random.choice(choices)

    def some(self, make, most=3):
        return [make() for _ in range(self.random.randint(1, most))]

    def usually(self, usual, *others):
        if self.random.random() >= self.oddness:
            return usual
        return self.pick(*others) if others else "".join(self.some(lambda: self.pick(*ODD)))

    def document(self):
        if self.random.random() < 0.15:
            text = self.dumped()
        else:
            opening = self.pick("", "", "---\n", "# ours\n\n")
            text = self.usually(opening, "%YAML 1.2\n---\n", "--- ") + self.mapping(0, 0)
            text += self.usually("", "---\n", "...\n", "  ")
        for _ in range(self.pick(0, 0, 1, 2) if self.oddness else 0):
            at = self.random.randrange(len(text) + 1)
            text = text[:at] + self.pick("", *ODD) + text[at + self.pick(0, 0, 1, 2) :]
        text = text.replace("\n", self.pick("\n", "\n", "\n", "\r\n"))
        return text if text.endswith("\n") else text + "\n"

    def dumped(self):
        data = {"k": [{"a": self.words(9), "b": self.some(lambda: self.words(9))}]}
        return yaml.dump(
            data,
            Dumper=yaml.CSafeDumper,
            width=self.pick(10, 20, 80),
            allow_unicode=self.pick(True, False),
            default_flow_style=self.pick(False, False, None),
        )

    def words(self, most=3):
        word = lambda: self.usually("") + self.usually(self.pick(*WORDS)) + self.usually("")  # noqa: E731
        return " ".join(self.some(word, most))

    def key(self):
        return self.usually(self.pick(*"abcdefghkmnt") + self.pick("", "_id", "-x", "1", ".y"))

    def indent(self, columns):
        return " " * max(0, columns + self.usually(0, -2, -1, 1, 2, 30))

    def end(self):
        comment = self.pick("", "", "", " ", f" # {self.words()}")
        gap = self.pick("", "", "", "\n", " " * self.pick(0, 1, 3, 8) + self.pick("\n", "# c\n"))
        return f"{comment}\n{gap}"

    def mapping(self, columns, depth):
        def entry():
            return (
                f"{self.indent(columns)}{self.key()}:{self.value(columns, depth, self.pick(0, 2))}"
            )

        return "".join(self.some(entry))

    def sequence(self, columns, depth):
        def item():
            if self.pick(True, False):
                return f"{self.indent(columns)}- {self.mapping(columns + 2, depth).lstrip(' ')}"
            return f"{self.indent(columns)}-{self.value(columns, self.usually(9, depth), 2)}"

        return "".join(self.some(item))

    def value(self, columns, depth, dash_offset):
        kind = self.random.random()
        if depth < 3 and kind < 0.1:
            return self.end() + self.mapping(columns + self.pick(1, 2, 4), depth + 1)
        if depth < 3 and kind < 0.25:
            return self.end() + self.sequence(columns + dash_offset, depth + 1)
        make = self.pick(self.plain, self.plain, self.number, self.quoted, self.block, self.flow)
        return self.usually(" ") + make(columns + self.pick(1, 2)) + self.end()

    def plain(self, columns, line_end=""):
        text = self.words()
        while self.random.random() < 0.25:
            blank = self.pick("", "", "\n", self.usually("", " \n", "       \n"))
            text += f"{self.pick('', ' ', line_end)}\n{blank}{self.indent(columns)}{self.words()}"
        return text

    def number(self, _columns):
        return self.usually("") + self.usually(self.pick("", *NUMBERS)) + self.usually("")

    def quoted(self, columns):
        extra = self.pick("", "", ": #", " ", "- [", "&a *a")
        if self.pick(True, False):
            return "'" + (self.plain(columns) + extra).replace("'", "''") + "'"
        escape = self.pick("", "\\n", '\\"', "\\\\", "\\xE9", "\\U0001F680", "\\ ")
        return '"' + escape + self.plain(columns, "\\") + extra + escape + '"'

    def block(self, columns):
        def line():
            text = self.pick(self.words(), self.words(), "", "# c", 'k: "', "- *a")
            return self.indent(columns + self.pick(0, 0, 0, 2)) + text

        header = self.pick("|", ">") + self.usually(self.pick("", "-"), "+", "1", "2-", " # c")
        lines = [self.indent(columns) + self.words(), *self.some(line)[1:]]
        return "\n".join([header, *lines])

    def flow(self, columns):
        def member():
            word = self.usually(self.pick("a", "a b", "x:y", "a-b", "é", "/x"), *WORDS, *ODD)
            return self.pick(word, word, self.number(columns) or "1", f'"{word}"', f"'{word}'")

        comma = self.usually(self.pick(", ", ",", " , "), f",\n{self.indent(columns)}", ",,")
        if self.pick(True, False):
            return f"[{comma.join(self.some(member, 4)[1:])}{self.usually('', ',', ' ')}]"
        return "{" + comma.join(self.some(lambda: f"{self.key()}: {member()}")) + "}"
