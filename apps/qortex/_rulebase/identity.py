"""When two texts are one rule, and the ids that rules get."""

from __future__ import annotations

import re
import unicodedata

from qortex._system.text import sanitize_rule_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

# The domain of what tools learn from their own work, and how the ids of those rules start.
EXPERIENCE = "experiential"
LESSON_PREFIX = "bl:"


def digest(text: str) -> str:
    import hashlib  # Slow to load, and most hooks hash nothing.

    return hashlib.sha256(text.encode()).hexdigest()


def plain_wording(text: str, *, keep_case_of_code: bool = False) -> str:
    """`text` without its letter case, Unicode form, spacing and final stop."""
    text = unicodedata.normalize("NFKC", sanitize_rule_text(text))
    # Prose, backticks, code and backticks take turns.
    parts = re.split("(`+)", text) if keep_case_of_code and "`" in text else [text]
    folded = "".join([part if n % 4 == 2 else part.casefold() for n, part in enumerate(parts)])
    return " ".join(folded.split()).rstrip(" .。")


def fingerprint(text: str) -> str:
    """What a seed names a withdrawn lesson by. The seed's contract fixes it."""
    return digest(plain_wording(text))[:16]


def wording_key(text: str) -> str:
    """The same for all ways to type one text. `-d` and `-D` in code are two texts."""
    return digest(plain_wording(text, keep_case_of_code=True))[:16]


def identity_key(rule: Mapping[str, Any]) -> str:
    """The same for two rules whose text, context and heading agree."""
    parts = (rule["rule"], rule.get("context", ""), rule["category"])
    return digest("\n".join([plain_wording(each, keep_case_of_code=True) for each in parts]))[:16]


def resolution_id(text: str) -> str:
    """The id that the words which mended a mistake have as a proposal, and keep as a rule."""
    return f"{LESSON_PREFIX}fix-{wording_key(text)[:10]}"
