"""The rules of any document in the form that a seed has, with provenance filled in."""

import hashlib
from typing import Any

from qortex.interop import Document, load_document
from qortex.interop.system import StrPath

DEFAULT_CATEGORY = "general"
# The domain of what tools learn from their own work.
EXPERIENCE = "experiential"


def load_rules(path: StrPath) -> Document[Any]:
    """Read a seed or a curated rule file."""
    return load_document(path, "seed", "rule_file")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def complete_rules(
    data: dict[str, Any], *, domain: str | None = None, confidence: float = 1.0
) -> list[dict[str, Any]]:
    """Each rule once, with an id that no other rule of its domain in the document has.

    Where provenance is missing, the domain is `domain` or else the persona, and the id derives
    from the rule's text, so that it is the same on every import.
    """
    completed: dict[tuple[str, str], dict[str, Any]] = {}
    for rule in data.get("rules", ()):
        provenance = {
            "id": "",
            "domain": domain or data.get("persona"),
            "derivation": "explicit",
            "confidence": confidence,
        } | rule.get("provenance", {})
        home, given = provenance["domain"], provenance["id"]
        earlier = completed.get((home, given))
        if not given or (earlier and earlier["rule"] != rule["rule"]):
            provenance["id"] = f"{given or f'rule:{home}'}:{digest(rule['rule'])[:12]}"
        whole = {"rule": rule["rule"], "category": DEFAULT_CATEGORY} | rule
        completed[home, provenance["id"]] = whole | {"provenance": provenance}
    return list(completed.values())
