"""The emission direction: from the tools back to the knowledge graph."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Unpack

import msgspec

from qortex.interop.config import InteropConfig, get_interop_config
from qortex.interop.documents import Document, emission_contract, get_contract
from qortex.interop.log import Signal
from qortex.interop.spool import (
    LONGEST_LABEL,
    ConsumeOptions,
    Draft,
    Handler,
    Spool,
    Tally,
    consume,
    generate_emission_filename,
    project_in_name,
    publish_one,
)
from qortex.interop.system import printable, printable_lines, shorten

DEFAULT_PROJECT = "default"

logger = logging.getLogger("qortex.interop")


class EmissionSpool(Spool):
    noun = "emission"
    producer = "buildlog"
    signal_contract = "emission_signal"
    events: ClassVar = {"pending": "emitted", "processed": "consumed", "failed": "failed"}

    def __init__(self, config: InteropConfig | None = None) -> None:
        config = config or get_interop_config()
        folders = config.emissions
        super().__init__(
            folders.pending, folders.processed, folders.failed, config.signals.emissions
        )

    def contract_for(self, name: str) -> str | None:
        contract = emission_contract(name)
        return contract.name if contract else None

    def describe(self, name: str, data: dict[str, Any] | None) -> Signal:
        kind = self.contract_for(name)
        in_name = printable(project_in_name(name, kind)) if kind else ""
        project = project_of(data or {}) or in_name or DEFAULT_PROJECT
        return {"type": kind or "unknown", "project_id": shorten(project, LONGEST_LABEL)}

    def draft(self, data: dict[str, Any], artifact_type: str, project_id: str) -> Draft:
        """A valid emission, ready to publish."""
        name = generate_emission_filename(artifact_type, project_id)
        # ASCII, because the real programs read it in the encoding of their locale.
        content = json.dumps(data).encode()
        fields = {"project_id": shorten(project_id, LONGEST_LABEL)}
        return self.make_draft(name, msgspec.json.format(content) + b"\n", fields)

    def redraft(self, document: Document[Any], label: str | None = None) -> Draft:
        kind = document.contract.name
        project = label or self.describe(document.name, document.data)["project_id"]
        return self.draft(document.data, kind, project)


def project_of(emission: Mapping[str, Any]) -> str | None:
    """The project that an emission names in its metadata, if it does."""
    match emission:
        case {"metadata": {"project_id": str(project)}}:
            return project
    return None


def emit_artifact(
    artifact: Mapping[str, Any] | msgspec.Struct,
    artifact_type: str,
    project_id: str,
    config: InteropConfig | None = None,
) -> Path | None:
    """Validate and publish an emission. It never raises: a failure is a warning and None."""
    try:
        spool = EmissionSpool(config)
        data = get_contract(artifact_type, "emission").checked(artifact)
        return publish_one(spool, spool.draft(data, artifact_type, project_id))
    except Exception as error:
        logger.warning(
            "the %r emission was not sent: %s", artifact_type, printable_lines(str(error))
        )
        return None


def consume_emissions(
    handler: Handler, config: InteropConfig | None = None, **options: Unpack[ConsumeOptions]
) -> Tally:
    """As `consume_seeds`, for emissions. One whose type has no contract stays in pending/."""
    return consume(EmissionSpool(config), handler, **options)
