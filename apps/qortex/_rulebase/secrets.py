"""Removes the well-known forms of secrets from an agent's text.

A secret is known by its prefix or by what stands before it, and never by looking random, so
hashes and ids stay. Every repeat in a pattern is bounded or cannot backtrack.
"""

import re

from qortex._rulebase.identity import digest

REDACTED = "[redacted]"

# The start of each provider's tokens, and the fewest characters that follow it.
_PROVIDERS = {
    "gh[pousr]_|github_pat_|npm_|hf_|pypi-|rubygems_|dckr_pat_": 24,
    "gl(?:pat|dt|rt|ptt|cbt|oas|soat|agent)-|glc_|glsa_": 20,
    "sk-|pplx-|gsk_|xai-|r8_": 32,
    "[sr]k_(?:live|test)_|whsec_|shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-": 16,
    "xox[abeoprs]-|xapp-": 16,
    r"AIza|GOCSPX-|ya29\.|hv[sb]\.|SG\.|dp\.pt\.|sha256~": 28,
    "do[opr]_v1_|dapi|pscale_(?:tkn|pw|oauth)_|sbp_|sntry[su]_|lin_api_|ntn_|PMAK-": 32,
    "AGE-SECRET-KEY-1|ops_eyJ|ATATT|AKCp|HRKU-|fo1_|pul-": 40,
}
_SECRET_WORD = (
    r"(?:pass(?:word|wd|phrase)|secret|token|credentials?|[_-](?:pass|pwd)"
    r"|(?:api|access|account|auth|client|encryption|license|master|private|secret|signing)[_-]?key)"
)
_QUOTED = r"""(?P<quote>\\?["'])(?P<secret>(?:(?!(?P=quote)).){1,500})(?P=quote)"""
_BARE = r"""(?P<secret>[^\s"'`,;&)\\]++)"""
# After a colon or in prose a word may be only a word, so a secret there has a letter and a digit.
_RANDOM = r"(?=\S{0,40}[0-9])(?=\S{0,40}[A-Za-z])(?=\S{6})" + _BARE
_MENTION = "(?i)pass|pwd|secret|token|credential|key"
# What stands where a secret would, and is none: a variable, a placeholder or a piece of code.
_NOT_A_VALUE = (
    r"(?:\$[A-Za-z_{(]|%\w+%|%[s(]|[<{(\[=]).*|[*.xX_…-]*|[0-9]{1,5}|[0-9.]+e-[0-9]+|(?i:true|false|null|none|nil|undefined)|[\w.]+[(\[<].*"
    r"|[A-Za-z_]{1,24}(?:\.[A-Za-z_]{1,24})+|[A-Z]+(?:_[A-Z]+)+"
    r"|[a-z_]*(?:_key|_token|_secret|_password)"
)
_TOKENS = "|".join(rf"(?:{start})[\w.-]{{{n - 1},}}\w" for start, n in _PROVIDERS.items())
_NAME = rf"(?i:{_SECRET_WORD}(?:_?base)?)"
_SHOUTED_NAME = rf"{_SECRET_WORD.upper()}(?:_BASE)?"
# Each form, after a quick test for it. A hook has no time to compile them all.
_FORMS = (
    (
        "PRIVATE KEY",
        r"(?s)(?P<secret>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----"
        r"(?=[\s\\n]*+[\w+/:=-]{9}).*?(?:-----END [A-Z0-9 ]{1,50}-----|\Z))",
    ),
    # A token has a digit or a capital after its prefix, which a long hyphenated name has not.
    (r"[\w.~-]{20}", rf"(?<![^\W_])(?<!-)(?P<secret>(?=[\w.~-]{{4,40}}?[0-9A-Z])(?:{_TOKENS}))"),
    ("A[KS]IA", r"\b(?P<secret>A[KS]IA[A-Z0-9]{16})\b"),
    ("eyJ", r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*)"),
    ("://", r"://[^\s/:@]*+:(?P<secret>[^\s/]{1,500})@"),
    ("://", r"https?://(?P<secret>[\w-]{20,}+)@"),
    (
        "hook",
        r"(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{20,})",
    ),
    (
        "(?i)authorization",
        r"""(?i)authorization\\?["']?\s?[:=]\s?\\?["']?(?:bearer|basic|token) """ + _BARE,
    ),
    ("(?i)authorization|bearer", r"(?i)(?:authorization: |bearer )" + _RANDOM),
    ("(?i)cookie:", r"""(?i)\bcookie: (?P<secret>[\w.-]++=[^"'\n]+)"""),
    ("curl ", r"""(?:\s-u ?|--user[ =])["']?[^\s:"']++:(?![0-9]+\s)""" + _BARE),
    ("mysql|mariadb", r"""\b(?:mysql|mariadb)\w*+ [^\n|;&]{0,200}?(?<= )-p["']?""" + _BARE),
    ("login|sshpass", r"""(?:sshpass|docker login[^\n|;&]{0,200}?) -p ?["']?""" + _BARE),
    (_MENTION, rf"""{_NAME}\\?["']?\]? {{0,3}}(?::=|=>|[:=]) {{0,3}}{_QUOTED}"""),
    (
        _MENTION,
        rf"(?:{_NAME}=|{_SHOUTED_NAME}(?: =|:) |--[\w-]{{0,20}}{_NAME} (?=\S*[0-9])){_BARE}",
    ),
    (_MENTION, rf"""{_NAME}["']? ?(?:[:=]| is) {_RANDOM}"""),
)


def redact(text: str) -> str:
    """`text` with `[redacted]` in place of each secret."""
    for hint, form in _FORMS:
        if re.search(hint, text):
            text = re.sub(form, _without_secret, text)
    return text


def as_name(text: str) -> str:
    """An id that a caller chose or, if that holds a secret, one that stands for it every time."""
    return text if redact(text) == text else f"redacted-{digest(text)[:16]}"


def _without_secret(found: re.Match[str]) -> str:
    if re.fullmatch(_NOT_A_VALUE, found["secret"]):
        return found[0]
    start, end = found.span("secret")
    return found.string[found.start() : start] + REDACTED + found.string[end : found.end()]
