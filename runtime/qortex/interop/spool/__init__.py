"""The folders: naming, publishing, claiming and consuming artifacts."""

from qortex.interop.spool.consuming import (
    DEFAULT_LEASE,
    DEFAULT_SOURCE,
    LONGEST_LEASE,
    ConsumeOptions,
    Handler,
    Outcome,
    Tally,
    consume,
    retry,
)
from qortex.interop.spool.folders import (
    LONGEST_LABEL,
    LONGEST_SIDECAR,
    Artifact,
    Draft,
    Spool,
    spool_errors,
)
from qortex.interop.spool.names import (
    generate_emission_filename,
    generate_seed_filename,
    is_artifact,
    project_in_name,
    time_in_name,
)
from qortex.interop.spool.publishing import publish, publish_one
from qortex.interop.spool.status import Status, status_of

__all__ = [
    "DEFAULT_LEASE",
    "DEFAULT_SOURCE",
    "LONGEST_LABEL",
    "LONGEST_LEASE",
    "LONGEST_SIDECAR",
    "Artifact",
    "ConsumeOptions",
    "Draft",
    "Handler",
    "Outcome",
    "Spool",
    "Status",
    "Tally",
    "consume",
    "generate_emission_filename",
    "generate_seed_filename",
    "is_artifact",
    "project_in_name",
    "publish",
    "publish_one",
    "retry",
    "spool_errors",
    "status_of",
    "time_in_name",
]
