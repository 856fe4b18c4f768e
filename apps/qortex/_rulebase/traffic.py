"""What may still be passed on of an artifact that was written before an upgrade or an erasure."""

from typing import Any

from qortex._rulebase.erased import ErasedTexts, without_secrets
from qortex.interop import Document


def cleaned(document: Document[Any], erased: ErasedTexts) -> Any:
    """Its data without agents' secrets and erased texts. That of a team's contract stays whole."""
    data = document.data
    if not document.contract.is_built_in:
        return data
    if document.contract.family != "seed":
        return erased.clean(data)
    kept = {
        key: [without_secrets(rule) for rule in data[key] if not erased.are_in(rule)]
        for key in data.keys() & {"rules", "project_rules"}
    }
    if len(kept["rules"]) < len(data["rules"]):
        return data | kept | {"metadata": data["metadata"] | {"rule_count": len(kept["rules"])}}
    return data | kept
