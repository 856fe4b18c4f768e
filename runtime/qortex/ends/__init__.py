"""What the graph and buildlog ends share."""

from qortex.ends.arguments import InvalidArgument, argument
from qortex.ends.database import (
    Migration,
    StoreError,
    open_store,
    run_script,
    snapshot,
    to_json,
    transaction,
)
from qortex.ends.erasure import ERASED, compact, scrub
from qortex.ends.evidence import (
    EVIDENCE_TABLES,
    MISTAKE,
    NAMED,
    NO_EVIDENCE,
    Standing,
    combined,
    estimate,
    first_score,
    larger,
    observe,
    read_totals,
    sound,
    verdict,
)
from qortex.ends.identity import EXPERIENCE, LESSON_PREFIX, digest, fingerprint, plain_wording
from qortex.ends.projects import PROJECT_VARIABLE, Project, find_project, id_from, source_name
from qortex.ends.receiving import receive
from qortex.ends.rule_files import (
    DEFAULT_CATEGORY,
    WholeRule,
    complete_rules,
    load_rules,
    upgraded_body,
)

__all__ = [
    "DEFAULT_CATEGORY",
    "ERASED",
    "EVIDENCE_TABLES",
    "EXPERIENCE",
    "LESSON_PREFIX",
    "MISTAKE",
    "NAMED",
    "NO_EVIDENCE",
    "PROJECT_VARIABLE",
    "InvalidArgument",
    "Migration",
    "Project",
    "Standing",
    "StoreError",
    "WholeRule",
    "argument",
    "combined",
    "compact",
    "complete_rules",
    "digest",
    "estimate",
    "find_project",
    "fingerprint",
    "first_score",
    "id_from",
    "larger",
    "load_rules",
    "observe",
    "open_store",
    "plain_wording",
    "read_totals",
    "receive",
    "run_script",
    "scrub",
    "snapshot",
    "sound",
    "source_name",
    "to_json",
    "transaction",
    "upgraded_body",
    "verdict",
]
