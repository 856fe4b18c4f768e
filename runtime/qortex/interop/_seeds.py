"""The seed direction: from the knowledge graph to the tools."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from qortex._system.files import StrPath
from qortex._system.text import shorten
from qortex.contracts import Seed
from qortex.interop._config import InteropConfig, get_interop_config
from qortex.interop._contracts import Contract, versioned, with_role
from qortex.interop._documents import Document
from qortex.interop._formats.yaml_writer import write_yaml
from qortex.interop._names import generate_seed_filename
from qortex.interop._parsing import load_document
from qortex.interop._publishing import publish_all, publish_one
from qortex.interop._signal_log import Signal
from qortex.interop._spool import LONGEST_LABEL, Draft, Spool

DEFAULT_DOMAIN = "general"


class SeedSpool(Spool):
    """The spool of seeds that a config names."""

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

    def contract_of(self, name: str) -> Contract | None:
        return with_role(versioned("seed", self.version), "seed")

    def describe(self, name: str, data: Any) -> Signal:
        # A later version of the contract may have changed any of these fields.
        fields: Signal = {}
        match data:
            case {"persona": str(persona), "rules": list(rules)} if persona:
                fields = {
                    "persona": shorten(persona, LONGEST_LABEL),
                    "domain": shorten(domain_of({"rules": rules}), LONGEST_LABEL),
                    "rule_count": len(rules),
                }
        match data:
            case {"metadata": {"source_version": str(version)}} if version:
                fields["source_version"] = shorten(version, LONGEST_LABEL)
        return fields

    def draft(
        self, data: Any, persona: str | None, fields: Signal | None, *, as_json: bool = False
    ) -> Draft:
        """A valid seed, ready to publish. Its event gets `fields`; None means no event."""
        name = generate_seed_filename(str(data.get("persona", "")) if persona is None else persona)
        # buildlog copies a YAML seed into a repository, which these rules may not be for (USE-2).
        if as_json or data.get("project_rules"):
            name, content = name.removesuffix("yaml") + "json", msgspec.json.encode(data) + b"\n"
        else:
            content = write_yaml(data)
        described = None if fields is None else self.describe(name, data)
        return self.make_draft(name, content, described, fields)

    def redraft(self, document: Document[Any], label: str | None = None) -> Draft:
        spool = self.for_version(self.contract_to_carry(document.contract).version)
        return spool.draft(document.data, None, {"domain": label} if label else {})


def domain_of(seed: Mapping[str, Any]) -> str:
    """The domain that all rules of a valid seed share, or `general`."""
    try:
        [domain] = {rule["provenance"]["domain"] for rule in seed["rules"]}
    except (KeyError, TypeError, ValueError):
        return DEFAULT_DOMAIN
    return str(domain)


def load_seed(path: StrPath) -> Seed:
    """Read and validate a seed file. Raises `InvalidDocument`, which lists every problem."""
    return load_document(path, Seed).document


def write_seed_to_pending(
    seed_data: Mapping[str, Any] | msgspec.Struct,
    persona: str,
    domain: str,
    config: InteropConfig | None = None,
    emit_signal: bool = True,
    extra_event_data: Mapping[str, Any] | None = None,
    *,
    version: int = 1,
    as_json: bool = False,
) -> Path:
    """Validate and publish a seed, durably and under a name of its own.

    `version` is the major version of the contract for a mapping; a generated type knows its own.
    `as_json` writes JSON in place of YAML, which the real buildlog leaves alone.
    Raises `InvalidDocument` or `SpoolError`, and then nothing is published.
    """
    spool = SeedSpool(config)
    labels = {"persona": shorten(persona, LONGEST_LABEL), "domain": domain}
    fields = {**labels, **(extra_event_data or {})} if emit_signal else None
    return publish_one(spool, _draft(spool, seed_data, version, persona, fields, as_json))


def publish_seeds(
    seeds: Iterable[Mapping[str, Any] | msgspec.Struct],
    config: InteropConfig | None = None,
    *,
    domain: str | None = None,
    version: int = 1,
) -> list[Path]:
    """Publish many seeds, each under its own persona, faster than one by one.

    `domain` goes in their events, in place of the one that a seed's rules share. If any seed is
    invalid, it raises `InvalidDocument` and publishes none. After a `SpoolError`, the first ones
    may be published.
    """
    spool, fields = SeedSpool(config), {"domain": domain} if domain else {}
    return publish_all(spool, seeds, lambda seed: _draft(spool, seed, version, None, fields))


def _draft(
    spool: SeedSpool,
    seed: object,
    version: int,
    persona: str | None,
    fields: Signal | None,
    as_json: bool = False,
) -> Draft:
    contract = spool.contract_to_carry(versioned("seed", version), seed)
    data = contract.checked(seed)
    return spool.for_version(contract.version).draft(data, persona, fields, as_json=as_json)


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
