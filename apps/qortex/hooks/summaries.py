"""The little that is kept of a fix: short, without arguments, and redacted all the same."""

import os
from datetime import datetime

from qortex._rulebase.secrets import as_name, redact
from qortex._system.clock import as_utc
from qortex._system.text import sanitize_rule_text, shorten
from qortex.agents.clients.calls import Call
from qortex.agents.clients.transcripts import Transcript
from qortex.buildlog.failures import Failure
from qortex.hooks.calls import paths_within
from qortex.hooks.fixes import Fix, find_fixes

_LONGEST = 200
_MOST_PATHS = 5


def failures_in(transcript: Transcript, checkout: str) -> dict[Call, Failure]:
    """What to keep of each call that failed and was mended."""
    fixes = find_fixes([*transcript.calls.values()])
    return {fix.failed: _summary(fix, checkout, transcript.path) for fix in fixes}


def _summary(fix: Fix, checkout: str, transcript: str) -> Failure:
    paths = paths_within(checkout, fix.failed.folder or checkout, fix.paths)
    try:
        made = as_utc(datetime.fromisoformat(fix.failed.time)).timestamp()
    except (ValueError, OverflowError):
        made = os.path.getmtime(transcript)
    return Failure(
        session=as_name(sanitize_rule_text(fix.failed.session or os.path.basename(transcript))),
        made=made,
        program=_line(fix.program),
        command=_line(fix.before),
        error=_line(fix.error),
        fix=_line(fix.after),
        paths=[*map(_line, paths[-_MOST_PATHS:])],
    )


def _line(text: str) -> str:
    return shorten(" ".join(redact(sanitize_rule_text(text)).split()), _LONGEST)
