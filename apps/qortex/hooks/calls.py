"""An agent's call of a tool, in the same form whichever client made it."""

import os
import re

from qortex.hooks.clients import TOOLS

WINDOW = 10
"""How many calls after a failure its fix may come."""
REMEMBERED = "general"
"""The category of a lesson that a person typed, which is the one that is served with no label."""

_REFUSAL = (
    r"(?:[\w./():-]+: ){0,3}(?:line \d+: \S+ )?"
    r"(?:(?:unknown|unrecognized|invalid) (?:option|flag|argument|(?:sub)?command)"
    r"|command not found)"
)


class Call:
    """`command` is a shell line, or empty. `paths` are the files that it reads, or edits.

    `status` is a command's exit status. It is None until that is known, and if it never ran.
    """

    def __init__(self, tool: object, arguments: object) -> None:
        given = arguments if isinstance(arguments, dict) else {}
        kind = TOOLS.get(text_of(tool))
        self.command = text_of(given.get("command")) if kind == "shell" else ""
        if self.command.startswith("apply_patch"):  # Codex also takes a patch through its shell.
            kind = "patch"
        self.is_edit = kind in ("edit", "patch")
        self.paths: list[str] = []
        if kind == "patch":
            header = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)"
            self.paths = re.findall(header, text_of(given.get("command")))
        elif kind in ("edit", "read"):
            path = text_of(given.get("file_path") or given.get("notebook_path"))
            self.paths = [path] if path else []
        self.status: int | None = None
        self.output = ""
        # A transcript also tells these. `position` is the byte at which the call's row starts.
        self.session = self.time = self.folder = ""
        self.position = 0

    @property
    def has_failed(self) -> bool:
        """A status above 129 means that a signal ended it. 129 is also git's for wrong usage."""
        if self.status == 0 and "|" in self.command:  # `| tail` hides the status.
            return bool(re.match(_REFUSAL, self.output[:200].lstrip().lower()))
        return 0 < (self.status or 0) <= 129

    def end_as_claude(self, output: str, is_error: bool) -> None:
        """An error with no exit code is a refusal, or an interruption."""
        if not is_error:
            self.status, self.output = 0, output if self.command else ""
        elif code := re.match(r"Exit code (\d{1,3})\n?", output):
            self.status, self.output = int(code[1]), output[code.end() :]

    def end_as_gemini(self, output: str) -> None:
        """The exit code follows the output, and only if it is not 0."""
        _, ran, rest = output.partition("Output: ")
        if ran:
            code = re.search(r"\nExit Code: (\d{1,3})\n(?:[^\n]*\n?){0,4}\Z", rest[-300:] + "\n")
            self.status = int(code[1]) if code else 0
            self.output = rest.rpartition("\nExit Code: ")[0] if code else rest


def paths_within(checkout: str, folder: str, paths: list[str]) -> list[str]:
    """Those that are in the checkout, from its top. A symbolic link also gives its target."""
    found = []
    for path in paths:
        parent, name = os.path.split(os.path.join(folder, os.path.expanduser(path)))
        linked = os.path.join(os.path.realpath(parent), name)
        found += [linked, os.path.realpath(linked)]
    top = os.path.join(checkout, "")
    return [path.removeprefix(top) for path in dict.fromkeys(found) if path.startswith(top)]


def own_words(prompt: str) -> str:
    """What the person wrote. Gemini CLI puts the context of earlier hooks into the prompt."""
    return re.sub(r"(?s)<hook_context>.*?(</hook_context>|\Z)", "", prompt).strip()


def lesson_in(prompt: str) -> str:
    """What follows `remember:` at the start of a prompt, or nothing."""
    opening, _, lesson = own_words(prompt).partition(":")
    return lesson.strip() if opening.lower() == "remember" else ""


def text_of(value: object) -> str:
    """A text, or the texts of a list of content blocks. Anything else is empty."""
    if isinstance(value, list):
        return "\n".join(text_of(each.get("text")) for each in value if isinstance(each, dict))
    return value if isinstance(value, str) else ""
