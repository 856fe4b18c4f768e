"""An agent's call of a tool, and a person's prompt, in the same form whichever client sent it."""

import re

_REFUSAL = (
    r"(?:[\w./():-]+: ){0,3}(?:line \d+: \S+ )?"
    r"(?:(?:unknown|unrecognized|invalid) (?:option|flag|argument|(?:sub)?command)"
    r"|command not found)"
)
# Gemini CLI puts the context of earlier hooks into the prompt, and an editor what is on screen.
_ADDED = r"(?s)<(hook_context|ide_\w+)>.*?(?:</\1>|\Z)"


class Call:
    """`command` is a shell line, or empty. `paths` are the files that it reads, or edits.

    `folder` is where it runs. `status` is a command's exit status, which is None until that is
    known, and if it never ran.
    """

    def __init__(
        self, command: str = "", paths: list[str] | None = None, is_edit: bool = False
    ) -> None:
        self.command, self.paths, self.is_edit = command, paths or [], is_edit
        self.folder = self.output = ""
        self.status: int | None = None
        # A transcript also tells these. `position` is the byte at which the call's row starts.
        self.session = self.time = ""
        self.position = 0

    @property
    def has_failed(self) -> bool:
        """A status above 129 means that a signal ended it. 129 is also git's for wrong usage."""
        if self.status == 0 and "|" in self.command:  # `| tail` hides the status.
            return bool(re.match(_REFUSAL, self.output[:200].lstrip().lower()))
        return 0 < (self.status or 0) <= 129


def own_words(prompt: str) -> str:
    """What the person wrote, without the blocks that their client or editor added."""
    return (re.sub(_ADDED, "", prompt) if "<" in prompt else prompt).strip()


def lesson_in(prompt: str) -> str:
    """What follows `remember:` at the start of a prompt, or nothing."""
    opening, _, lesson = own_words(prompt).partition(":")
    return lesson.strip() if opening.lower() == "remember" else ""


def text_of(value: object) -> str:
    """A text, or the texts of a list of content blocks. Anything else is empty."""
    if isinstance(value, list):
        return "\n".join(text_of(each.get("text")) for each in value if isinstance(each, dict))
    return value if isinstance(value, str) else ""
