"""What a reviewer is warned of: a safeguard that a rule switches off, and its opposites."""

import re
from collections import defaultdict
from collections.abc import Sequence

from qortex._rulebase.similarity import reverses, stance
from qortex.contracts import Rule

_SAFEGUARDS = {
    "skips git's hooks": (
        r"--no-verify\b(?!-)|\bgit commit\b[^`|;&]* -[a-z]*n[a-z]*\b|\bHUSKY=|\bSKIP="
    ),
    "accepts any TLS certificate": (
        r"\bcurl\b[^`|;&]* -[a-zA-Z]*k[a-zA-Z]*\b|--insecure\b|--no-check-certificate\b"
        r"|--trusted-host\b|--no-verify-ssl\b|(?i:ssl_?(?:no_)?verify|strict-ssl)"
        r"|\bNODE_TLS_REJECT_UNAUTHORIZED\b"
    ),
    "skips a check of who signed or sent something": (
        r"--no-gpg-sign\b|--nogpgcheck\b|--allow-unauthenticated\b|\bStrictHostKeyChecking\b"
    ),
    "overrides a refusal": (
        r"--force\b(?!-)|\bgit push\b[^`|;&]* -[a-z]*f[a-z]*\b|--break-system-packages\b"
        r"|--dangerously-|--admin\b|--no-sandbox\b"
    ),
    "runs as root": r"\bsudo\b",
}
# A rule names what it advises before these words, and what it warns of after them.
_CONTRAST = re.compile(r"(?i)(?<![\w-])(?:instead of|rather than|never|not|don.t|avoid|without) ")


class Opposites:
    """Finds which of some rules advise the reverse of another."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        # By whether a text asks for the words or forbids them, and then by the words.
        self._by_side = defaultdict[tuple[object, ...], list[tuple[int, str]]](list)
        for index, rule in enumerate(rules):
            for text in _advice(rule):
                for side, words in enumerate(stance(text)):
                    if words:
                        self._by_side[side, *words].append((index, text))

    def of(self, rule: Rule) -> list[int]:
        found = {
            index
            for text in _advice(rule)
            for other_side, words in enumerate(reversed(stance(text)))
            for index, other in self._by_side.get((other_side, *words), ())
            if reverses(text, other)
        }
        return sorted(found)


def _advice(rule: Rule) -> list[str]:
    """A fix that a person has reworded still advises its command."""
    fixes = [f"{rule.failure.fix} instead of {rule.failure.command}"] if rule.failure else []
    return [rule.rule, *fixes]


def cautions(rule: Rule) -> list[str]:
    """What a reviewer should know of the command that a rule advises."""
    advised = [_CONTRAST.split(rule.rule)[0], rule.failure.fix if rule.failure else ""]
    failed = rule.failure.command if rule.failure else ""
    return [
        f"`{found[0]}` {effect}"
        for effect, pattern in _SAFEGUARDS.items()
        if (found := re.search(pattern, "`".join(advised))) and not re.search(pattern, failed)
    ]
