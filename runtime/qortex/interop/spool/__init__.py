"""The folders: naming, publishing, claiming and consuming artifacts, and subscribers."""

from qortex.interop.spool.claims import DEFAULT_LEASE, DEFAULT_SOURCE, Outcome
from qortex.interop.spool.consuming import consume, consume_groups
from qortex.interop.spool.copies import check_copy, fail_copy, publish_copies
from qortex.interop.spool.draining import LONGEST_LEASE, Tally
from qortex.interop.spool.folders import (
    LONGEST_LABEL,
    LONGEST_SIDECAR,
    Draft,
    Spool,
    check_subscriber_name,
    spool_errors,
)
from qortex.interop.spool.names import (
    generate_emission_filename,
    generate_seed_filename,
    is_artifact,
    project_in_name,
    time_in_name,
    with_suffix,
)
from qortex.interop.spool.parcels import Handler, Parcel, StopConsuming
from qortex.interop.spool.publishing import publish, publish_all, publish_one
from qortex.interop.spool.retrying import retry
from qortex.interop.spool.status import Status, status_of
from qortex.interop.spool.subscribers import (
    backlog,
    existing_subscriber,
    list_subscribers,
    prune,
    remove_subscriber,
    waiting_for,
)

__all__ = [
    "DEFAULT_LEASE",
    "DEFAULT_SOURCE",
    "LONGEST_LABEL",
    "LONGEST_LEASE",
    "LONGEST_SIDECAR",
    "Draft",
    "Handler",
    "Outcome",
    "Parcel",
    "Spool",
    "Status",
    "StopConsuming",
    "Tally",
    "backlog",
    "check_copy",
    "check_subscriber_name",
    "consume",
    "consume_groups",
    "existing_subscriber",
    "fail_copy",
    "generate_emission_filename",
    "generate_seed_filename",
    "is_artifact",
    "list_subscribers",
    "project_in_name",
    "prune",
    "publish",
    "publish_all",
    "publish_copies",
    "publish_one",
    "remove_subscriber",
    "retry",
    "spool_errors",
    "status_of",
    "time_in_name",
    "waiting_for",
    "with_suffix",
]
