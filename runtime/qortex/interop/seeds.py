"""The seed direction: from the knowledge graph to the tools."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Unpack

from qortex.contracts import Seed
from qortex.interop.config import InteropConfig, get_interop_config
from qortex.interop.documents import Document, get_contract, load_document, write_yaml
from qortex.interop.log import Signal
from qortex.interop.spool import (
    LONGEST_LABEL,
    ConsumeOptions,
    Draft,
    Spool,
    Tally,
    consume,
    generate_seed_filename,
    publish_one,
)
from qortex.interop.system import StrPath, shorten

DEFAULT_DOMAIN = "general"


class SeedSpool(Spool):
    noun = "seed"
    producer = "qortex"
    signal_contract = "event"
    events: ClassVar = {
        "pending": "projection_complete",
        "processed": "seed_ingested",
        "failed": "seed_failed",
    }

    def __init__(self, config: InteropConfig | None = None) -> None:
        config = config or get_interop_config()
        folders = config.seeds
        super().__init__(
            folders.pending, folders.processed, folders.failed, config.signals.projections
        )

    def contract_for(self, name: str) -> str:
        return "seed"

    def describe(self, name: str, data: dict[str, Any] | None) -> Signal:
        if data is None:
            return {}
        return {
            "persona": shorten(data["persona"], LONGEST_LABEL),
            "domain": shorten(domain_of(data), LONGEST_LABEL),
            "rule_count": len(data["rules"]),
        }

    def draft(self, data: dict[str, Any], persona: str, fields: Signal | None) -> Draft:
        """A valid seed, ready to publish. Its event gets `fields`; None means no event."""
        name = generate_seed_filename(persona)
        if fields is not None:
            version = data["metadata"].get("source_version")
            origin = {"source_version": shorten(version, LONGEST_LABEL)} if version else {}
            fields = self.describe(name, data) | origin | fields
        return self.make_draft(name, write_yaml(data), fields)

    def redraft(self, document: Document[Any], label: str | None = None) -> Draft:
        return self.draft(
            document.data, document.data["persona"], {"domain": label} if label else {}
        )


def domain_of(seed: Mapping[str, Any]) -> str:
    """The domain that all rules of a valid seed share, or `general`."""
    domains = {rule["provenance"]["domain"] for rule in seed["rules"]}
    return str(domains.pop()) if len(domains) == 1 else DEFAULT_DOMAIN


def load_seed(path: StrPath) -> Seed:
    """Read and validate a seed file. Raises `InvalidDocument`, which lists every problem."""
    seed: Seed = load_document(path, "seed").document
    return seed


def write_seed_to_pending(
    seed_data: Mapping[str, Any] | Seed,
    persona: str,
    domain: str,
    config: InteropConfig | None = None,
    emit_signal: bool = True,
    extra_event_data: Mapping[str, Any] | None = None,
) -> Path:
    """Validate and publish a seed, durably and under a name of its own.

    Raises `InvalidDocument` or `SpoolError`, and then nothing is published.
    """
    spool = SeedSpool(config)
    data = get_contract("seed").checked(seed_data)
    labels = {"persona": shorten(persona, LONGEST_LABEL), "domain": domain}
    fields = {**labels, **(extra_event_data or {})} if emit_signal else None
    return publish_one(spool, spool.draft(data, persona, fields))


def consume_seeds(
    handler: Callable[[Document[Seed]], object],
    config: InteropConfig | None = None,
    **options: Unpack[ConsumeOptions],
) -> Tally:
    """Hand each valid pending seed to `handler`, oldest first.

    A seed goes to processed/ if the handler returns, and to failed/ if it raises or the seed is
    invalid. After a crash a seed may be handled again, so the handler should be idempotent.
    """
    return consume(SeedSpool(config), handler, **options)


def list_pending_seeds(config: InteropConfig | None = None) -> list[Path]:
    """The seeds that wait in pending/, oldest first."""
    spool = SeedSpool(config)
    return spool.paths(spool.pending)


def list_processed_seeds(config: InteropConfig | None = None) -> list[Path]:
    spool = SeedSpool(config)
    return spool.paths(spool.processed)


def list_failed_seeds(config: InteropConfig | None = None) -> list[tuple[Path, str | None]]:
    """Each failed seed with its cause, or with None if it has no sidecar."""
    spool = SeedSpool(config)
    return [(path, spool.cause(path.name)) for path in spool.paths(spool.failed)]
