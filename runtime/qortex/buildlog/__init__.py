"""The consuming end: takes seeds in, selects rules for sessions, and emits what it learns."""

from qortex.buildlog.learnings import Review, learn_from_review
from qortex.buildlog.mappers import DEFAULT_REGISTRY, EdgeMapperRegistry, Mistake
from qortex.buildlog.mistakes import log_mistake
from qortex.buildlog.sessions import NoSession, Session, end_session, start_session
from qortex.buildlog.skills import (
    SeedImport,
    SeedIntake,
    Skill,
    as_markdown,
    buildlog_gauntlet_rules,
    buildlog_import_seed,
    buildlog_ingest_seeds,
)
from qortex.buildlog.store import InvalidArgument

__all__ = [
    "DEFAULT_REGISTRY",
    "EdgeMapperRegistry",
    "InvalidArgument",
    "Mistake",
    "NoSession",
    "Review",
    "SeedImport",
    "SeedIntake",
    "Session",
    "Skill",
    "as_markdown",
    "buildlog_gauntlet_rules",
    "buildlog_import_seed",
    "buildlog_ingest_seeds",
    "end_session",
    "learn_from_review",
    "log_mistake",
    "start_session",
]
