"""What the graph and buildlog ends share."""

from qortex.ends.database import open_store, pending_on_failure, to_json, transaction
from qortex.ends.rule_files import DEFAULT_CATEGORY, EXPERIENCE, complete_rules, digest, load_rules

__all__ = [
    "DEFAULT_CATEGORY",
    "EXPERIENCE",
    "complete_rules",
    "digest",
    "load_rules",
    "open_store",
    "pending_on_failure",
    "to_json",
    "transaction",
]
