"""Finds the commands that failed and then worked in a changed form."""

import os
import re
from datetime import datetime
from difflib import SequenceMatcher
from itertools import takewhile

from qortex._rulebase.secrets import as_name, redact
from qortex._system.clock import as_utc
from qortex._system.text import printable, sanitize_rule_text, shorten
from qortex.agents.clients.calls import Call
from qortex.agents.clients.transcripts import Transcript
from qortex.buildlog.failures import Failure
from qortex.hooks.calls import WINDOW, paths_within
from qortex.hooks.errors import error_line
from qortex.hooks.outlines import DROPPED, names_in, outline_error, outline_fix
from qortex.hooks.shell import Command, split_line

_SIMILAR = 0.6
_MOST_WORDS = 300
_MOST_COMMANDS = 12
_MOST_PATHS = 5
_LONGEST_LINE = 200
# These look around, or trim another command's output. Only using one wrongly teaches anything.
_VIEWERS = {"cat", "echo", "find", "grep", "head", "ls", "rg", "sleep", "tail", "true", "wc"}
_WRONG_USAGE = re.compile(
    r"(?i)\b(?:(?:unknown|unrecogni[sz]ed|invalid|illegal|missing|no such|no|not an?) (?:\w+ )?"
    r"(?:option|flag|argument|(?:sub)?command|task|script|target|rule|primary|choice)|not found)"
)
# These pass by themselves or lie in a source file, whatever the next command looks like.
_NOT_THE_COMMANDS_FAULT = re.compile(
    r"(?i)^\S+\.\w+:\d+:\d+|timed? ?out|deadline exceeded|\bin use\b|already allocated"
    r"|EADDRINUSE|ECONN|connection (?:refused|reset)|rate.limit"
    r"|\.lock\b.*exists|temporar(?:y failure|ily)|HTTP (?:429|5\d\d)"
)
_TIMED_OUT = 124

Correction = tuple[list[Command], list[Command]]


def failures_in(transcript: Transcript, checkout: str) -> dict[Call, Failure]:
    """What to keep of each call that failed, and that a similar command soon mended."""
    calls, found = [*transcript.calls.values()], {}
    for number, failed in enumerate(calls):
        if not (error := _own_error(failed)):
            continue
        if not (change := _fix_for(failed, error, calls[number + 1 : number + 1 + WINDOW])):
            continue
        old, new = outline_fix(*change, failed.output)
        if _telling(old) != _telling(new):
            nearby = [path for call in calls[:number][-WINDOW:] for path in call.paths]
            paths = paths_within(checkout, failed.folder or checkout, nearby)[-_MOST_PATHS:]
            found[failed] = Failure(
                session=as_name(printable(failed.session or os.path.basename(transcript.path))),
                made=_time_of(failed, transcript),
                program=_line(change[0][-1].program),
                command=_line(old),
                error=_line(outline_error(error, split_line(failed.command))),
                fix=_line(new),
                paths=[*map(_line, paths)],
            )
    return found


def _own_error(call: Call) -> str:
    """The error line of a call that failed by its own fault, or nothing."""
    error = error_line(call.output) if call.has_failed else ""
    is_excused = call.status == _TIMED_OUT or _NOT_THE_COMMANDS_FAULT.search(error)
    return "" if is_excused and not _WRONG_USAGE.search(error) else error


def _fix_for(failed: Call, error: str, later_calls: list[Call]) -> Correction | None:
    """The commands that failed, and those that worked. With an edit between, the edit did that."""
    before = _work(split_line(failed.command), error)
    for later in later_calls:
        commands = split_line(later.command)
        after = _work(commands, error)
        # A pipe hides the exit code, so the error must be gone too.
        if later.status == 0 and not later.has_failed and error not in later.output:
            if [each.text for each in before] == [each.text for each in after]:
                break
            if change := _replacement(before, after, error) or _preparation(before, after):
                return change
        if later.is_edit or any(each.edits() for each in commands):
            break
    return None


def _time_of(call: Call, transcript: Transcript) -> float:
    try:
        return as_utc(datetime.fromisoformat(call.time)).timestamp()
    except (ValueError, OverflowError):
        return os.path.getmtime(transcript.path)


def _line(text: str) -> str:
    return shorten(" ".join(redact(sanitize_rule_text(text)).split()), _LONGEST_LINE)


def _telling(outline: str) -> list[str]:
    return [word for word in outline.split() if word != DROPPED]


def _work(commands: list[Command], error: str) -> list[Command]:
    blamed = error.partition(":")[0].rpartition("/")[2] if _WRONG_USAGE.search(error) else ""
    ignored = (_VIEWERS - {blamed}) | {""}
    return [each for each in commands if each.program not in ignored][:_MOST_COMMANDS]


def _replacement(before: list[Command], after: list[Command], error: str) -> Correction | None:
    """The two forms of the command that was most plainly rewritten."""
    kept = {each.text for each in before} & {each.text for each in after}
    pairs = [
        (_similarity(old, new), old, new)
        for old in before
        for new in after
        if kept.isdisjoint((old.text, new.text)) and _is_same_job(old, new, error)
    ]
    best = max(pairs, key=lambda pair: pair[0], default=None)
    least = 0.5 if _WRONG_USAGE.search(error) else _SIMILAR
    return ([best[1]], [best[2]]) if best and best[0] >= least else None


def _preparation(before: list[Command], after: list[Command]) -> Correction | None:
    """As `_replacement`, if the same commands ran after a new step such as `mise trust`."""
    old, new = [each.text for each in before], [each.text for each in after]
    edits = any(each.edits() for each in after[: -len(old)])
    if old and len(new) > len(old) and _ends_with(new, old) and not edits:
        return before, after
    return None


def _is_same_job(old: Command, new: Command, error: str) -> bool:
    """`make lint` is not mended by `make test`, however alike they look."""
    ours, theirs = old.bare(), new.bare()
    if old.program == "cd":
        return False
    if old.program != new.program:
        return old.program in theirs or _ends_with(ours, theirs) or ours[1:] == theirs[1:] != []
    only_adds = theirs[: len(ours)] == ours and names_in(old) == names_in(new)
    if only_adds or _subcommand(ours) == _subcommand(theirs) or _WRONG_USAGE.search(error):
        return True
    rest = ours[1 + len(_subcommand(ours)) :]
    return len(rest) > 1 and set(rest) <= set(theirs)


def _ends_with(words: list[str], ending: list[str]) -> bool:
    return words[-len(ending) :] == ending


def _subcommand(words: list[str]) -> list[str]:
    return [*takewhile(re.compile(r"[a-z][a-z:_-]*").fullmatch, words[1:3])]


def _similarity(old: Command, new: Command) -> float:
    """From 0 to 1. Adding words, dropping a prefix or swapping the program leaves it similar."""
    ours, theirs = (" ".join(each.words).split()[:_MOST_WORDS] for each in (old, new))
    ratio = SequenceMatcher(None, ours, theirs, autojunk=False).ratio()
    is_plain = set(ours) <= set(theirs) or _ends_with(ours, theirs) or ours[1:] == theirs[1:]
    return max(ratio, _SIMILAR) if is_plain else ratio
