"""Removes the well-known forms of secrets from an agent's text.

A secret is known by its prefix, by what stands before it, or by a long run of random letters in
both cases. So hashes, UUIDs and short ids stay. Every repeat is bounded or cannot backtrack.
"""

import re

from qortex._rulebase.identity import digest

REDACTED = "[redacted]"

# The start of each provider's tokens, and the fewest characters that follow it.
_PROVIDERS = {
    "[sr]k_(?:live|test|prod)_|xox[abeoprs]-|FLWSECK(?:_TEST)?-": 10,
    "whsec_|shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-|xapp-|sm_[aps]at_": 16,
    "gl(?:pat|dt|rt|ptt|cbt|oas|soat|agent|ft|ffct|imt)-|glsa_|GR1348941": 20,
    "gh[pousr]_|github_pat_|npm_|hf_|api_org_|pypi-|rubygems_|dckr_pat_": 24,
    r"(?i:nr(?:ak|aa|ii|iq|ra)-)|px-(?:api|dep)-|aio_|da2-|hawk\.|hv[sbr]\.|[0-9]{8,15}:AA": 24,
    r"AIza|GOCSPX-|ya29\.|SG\.|dp\.(?:pt|st|ct|sa)\.|sha256~": 28,
    "sk-|pplx-|gsk_|xai-|r8_|p8e-|dapi|pscale_(?:tkn|pw|oauth)_|do[opr]_v1_|sbp_|sgp_": 32,
    "sntryu_|PMAK-|tk-us-|ntn_|lin_api_|CLOJARS_|shippo_(?:live|test)_": 32,
    r"AGE-SECRET-KEY-1|ATATT|AKCp|HRKU-|fo1_|oy2|pul-|dt0c01\.": 40,
    r"EAA[ACM]|EZ[AT]K|xkeysib-|duffel_(?:live|test)_|fio-u-|\w{14}\.atlasv1\.|pat\w{14}\.": 40,
}
_TOKENS = "|".join(rf"(?:{start})[\w.+=-]{{{n - 1}}}" for start, n in _PROVIDERS.items())
_IN_BASE64 = r"(?:ops_eyJ|eyJrIjoi|sntrys_|glc_|fm[12][ar]?_|ABSK)[\w+/]{31}"
_KEYS = "api|access|account|auth|client|encryption|license|master|private|secret|signing"
_PASS = r"(?<!first)(?<!second)(?<!single)(?<!multi)(?<!should)(?<!must)[_-](?:pass|pwd)"
_STAGE = r"(?:_?base|[_-](?:prod|production|live|dev|test|staging|ci|local|old|new|v?[0-9]+))"
_SECRET_WORD = rf"pass(?:word|wd|phrase)|secret|token|credentials?|{_PASS}|(?:{_KEYS})[_-]?key"
_NAME = rf"(?i:(?:{_SECRET_WORD}){_STAGE}?)"
# These may name anything, so what they name is a secret only if it is long and random.
_VAGUE_NAME = (
    r"(?i:(?:(?<!idempotency_)(?<!cache_)(?<!session_)(?<!public_)(?<!public)key|auth|sig|signature"
    r"|(?:password|secret|token|key)_(?!id|hash|sha|file|path|name|ur[il])[a-z0-9]{1,20}))"
)
_ASSIGNED = r"""\\?["']?\]? {0,3}(?::=|=>|:|=(?!= ))"""
_IN_QUOTES = r"(?! )(?:(?!(?P=quote))\\?.){1,500}+(?=(?P=quote))"
_WORD = r"""[^\s"'`,;&)\\]++"""
_QUOTE = r"""(?P<quote>\\?["'])"""
_VALUE = rf"{_QUOTE}?(?P<secret>(?(quote){_IN_QUOTES}|{_WORD}))"
# After a colon or in prose a word may be only a word, so a secret there has a letter and a digit.
_MIXED = rf"(?=\S{{0,40}}[0-9])(?=\S{{0,40}}[A-Za-z])(?=\S{{6}})(?P<secret>{_WORD})"
_MENTION = "(?i)pass|pwd|secret|token|credential|key"
# What stands where a secret would, and is none: a variable, a placeholder or a setting.
_PLACEHOLDER = (
    r"\$\w+(?:[/.:].*)?|[$#]\{.*|\$\(.*|%\w+%|%[sqv]|%\(.*|\{.*\}.*|<.*>|\[.*\]|[0-9]{1,5}"
    r"|.{1,3}|[*.xX_…-]*|[\w-]*(?:\.\.\.|…|[xX*]{4})|[A-Z]+(?:_[A-Z]+)+|[A-Z][a-z]+ .*"
    r"|(?i:true|false|null|none|nil|undefined|yes|no|on|off|include|omit|same-origin|string"
    r"|(?:your|my|test|mock|fake|dummy|example|invalid|valid)[_-][a-z_-]+)"
)
_CODE = (
    r"[<{(\[].*|[0-9.]+e-[0-9]+|[\w.:]+!?[(\[<].*|[A-Za-z_]{1,24}(?:\.[A-Za-z_]{1,24})+"
    r"|[a-z_]*(?:_key|_token|_secret|_password)|(?:Uint|Int|Float)[0-9]+Array"
)
# Each form, after a quick test for it. A hook has no time to compile them all.
_FORMS = (
    (
        "PRIVATE KEY",
        r"(?s)(?P<secret>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----"
        r"(?=[\s\\n]*+[\w+/:=-]{9}).*?(?:-----END [A-Z0-9 ]{1,50}-----|\Z))",
    ),
    # A token has a digit or a capital after its prefix, which a long hyphenated name has not.
    (
        r"[\w.~+/=-]{18}",
        r"(?<![^\W_])(?<!-)(?P<secret>(?=[\w.~+/=-]{4,40}?[0-9A-Z])"
        rf"(?:{_TOKENS}|{_IN_BASE64})[\w.+/=-]*[\w+/=-])",
    ),
    ("A[KSB]IA|ACCA", r"\b(?P<secret>(?:A[KSB]IA|ACCA)[A-Z0-9]{16})\b"),
    ("eyJ", r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*)"),
    ("Q~", r"(?P<secret>[\w~.]{3}[0-9]Q~[\w~.-]{31,34})"),
    (
        "://",
        r"://[^\s/:@]*+:(?P<secret>[^\s/]{1,500}|(?![0-9]+[/?#\"'`),])[^\s@]{1,100})@(?=[\w\[$<{])",
    ),
    ("://", r"https?://(?P<secret>[\w-]{20,}+)@"),
    (
        "hook",
        r"(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks|office\.com/webhook\w*)"
        r"/(?P<secret>[\w/+@-]{20,})",
    ),
    (
        "(?i)authorization",
        r"""(?i)authorization\\?["']?\s?[:=]\s?\\?["']?(?:bearer|basic|token) """ + _VALUE,
    ),
    ("(?i)authorization|bearer", r"(?i)(?:authorization: |bearer )" + _MIXED),
    ("(?i)cookie:", r"""(?i)\bcookie: (?P<secret>[\w.-]++=[^"'\n]+)"""),
    ("curl ", rf"""(?:\s-u ?|--user[ =]){_QUOTE}[^\s:"']++:(?P<secret>{_IN_QUOTES})"""),
    ("curl ", r"""(?:\s-u ?|--user[ =])[^\s:"']++:(?![0-9]+\s)""" + _VALUE),
    ("mysql|mariadb", r"\b(?:mysql|mariadb)\w*+ [^\n|;&]{0,200}?(?<= )-p" + _VALUE),
    ("login|sshpass", r"(?:sshpass|(?:docker|podman|az) login[^\n|;&]{0,200}?) -p ?" + _VALUE),
    # A parser's `token` and a request's `credentials` are plain words.
    (
        _MENTION,
        rf"{_NAME}(?!(?:(?<=\b[Tt]oken)|(?<=\bcredentials)){_ASSIGNED} *.[^\s0-9]{{1,15}}(?!\S))"
        rf"{_ASSIGNED} {{0,3}}(?=\\?[\"']){_VALUE}",
    ),
    (_MENTION, rf"""(?=[A-Z_]{{5}}){_NAME}(?:=| = |: )(?P<secret>[^\s"'`\\]*[^\s"'`\\,;&).])"""),
    (_MENTION, rf"""(?:{_NAME}=(?![= "'])|--[\w-]{{0,40}}{_NAME} (?=\S*[0-9]|["'])){_VALUE}"""),
    (_MENTION, rf"""{_NAME}["']? ?(?:[:=]| is) {_MIXED}"""),
    (
        f"{_MENTION}|auth|sig",
        rf"""(?:{_VAGUE_NAME}{_ASSIGNED} ?|--[\w-]{{0,40}}key )\\?["']?"""
        r"(?P<random>(?P<secret>[\w+/=%.~-]{19,}[\w=]))",
    ),
    (r"_[a-z0-9]{32}", r"\b(?P<secret>(?:[a-z][a-z0-9]{1,9}_){1,3}(?=[a-z]*[0-9])[a-z0-9]{32,}\b)"),
    # Not the hash of a package, the path of a URL or an IPFS address.
    (
        "[A-Za-z0-9]{32}",
        r"(?<![\w+/.-])(?<!h1:)(?!sha[0-9]|Qm|12D3)(?P<secret>(?:[\w.-]{0,60}[_.-])?"
        r"(?P<random>(?=[a-z0-9]*+[A-Z])(?=[0-9a-fA-Fx]*+[^\W_])[A-Za-z0-9]{32,}+)"
        r"(?:[\w+/=-]|\.(?=[\w-]{20}))*+)",
    ),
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
    parts = found.groupdict()
    harmless = _PLACEHOLDER if parts.get("quote") else f"{_PLACEHOLDER}|{_CODE}"
    if re.fullmatch(harmless, parts["secret"]) or _is_words(parts.get("random", "")):
        return found[0]
    start, end = found.span("secret")
    return found.string[found.start() : start] + REDACTED + found.string[end : found.end()]


def _is_words(text: str) -> bool:
    """Random text keeps changing between digits and the two cases, and a name in code does not."""
    runs = re.findall("[0-9]+|[A-Z]?[a-z]+|[A-Z]+", text)
    return 3.2 * len(runs) < len(text)
