"""The little that is kept of a fix: short, redacted, and with no path of this machine."""

import os
import re
from datetime import datetime
from difflib import SequenceMatcher

from qortex._rulebase.secrets import redact
from qortex._system.clock import as_utc
from qortex._system.text import sanitize_rule_text, shorten
from qortex.buildlog.failures import Failure
from qortex.hooks.calls import Call, paths_within
from qortex.hooks.fixes import Fix, find_fixes
from qortex.hooks.transcripts import Transcript

_LONGEST = 200
_MOST_WORDS = 300
_MOST_PATHS = 5
_HOME = re.compile(r"(?<![\w./-])(?:(?:/home/|/Users/)[^/\s'\"]+|/root\b)")


def failures_in(transcript: Transcript, checkout: str) -> dict[Call, Failure]:
    """What to keep of each call that failed and was mended."""
    fixes = find_fixes([*transcript.calls.values()])
    return {fix.failed: _summary(fix, checkout, transcript.path) for fix in fixes}


def _summary(fix: Fix, checkout: str, transcript: str) -> Failure:
    def words(text: str) -> list[str]:
        text = re.sub(rf"{re.escape(checkout)}(?![\w.-])", ".", sanitize_rule_text(text))
        return _HOME.sub("~", redact(text)).replace("\\\n", " ").split()[:_MOST_WORDS]

    command, mended = _contrast(words(fix.before), words(fix.after))
    paths = paths_within(checkout, fix.failed.folder or checkout, fix.paths)
    try:
        made = as_utc(datetime.fromisoformat(fix.failed.time)).timestamp()
    except (ValueError, OverflowError):
        made = os.path.getmtime(transcript)
    return Failure(
        session=sanitize_rule_text(fix.failed.session or os.path.basename(transcript)),
        made=made,
        program=" ".join(words(fix.program)),
        command=command,
        error=shorten(" ".join(words(fix.error)), _LONGEST),
        fix=mended,
        paths=[" ".join(words(path)) for path in paths[-_MOST_PATHS:]],
    )


def _contrast(old: list[str], new: list[str]) -> tuple[str, str]:
    """Both commands on one line each. If they are long, what they share is left out first."""
    if max(len(" ".join(old)), len(" ".join(new))) > _LONGEST:
        blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
        for first, second, size in reversed(blocks):
            if size > 8:
                old[first + 4 : first + size - 3] = new[second + 4 : second + size - 3] = ["..."]
    return shorten(" ".join(old), _LONGEST), shorten(" ".join(new), _LONGEST)
