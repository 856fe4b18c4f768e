"""Builds a mistake's manifest. No mapper and no setting can make that fail."""

import logging
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET

from qortex._rulebase.database import BuildlogStore
from qortex._rulebase.identity import EXPERIENCE
from qortex._system.text import printable, suggest
from qortex.buildlog.mappers import STANDARD_MAPPERS, EdgeMapperRegistry, Mapper, Mistake
from qortex.contracts import (
    Concept,
    ConceptProperties,
    Edge,
    ManifestRule,
    MapperSettings,
    MistakeManifest,
    MistakeMetadata,
)
from qortex.interop import VERSION, ConfigError, get_contract, read_settings

SETTINGS = ".buildlog/emissions.yaml"
SOURCE = BuildlogStore.PROGRAM

logger = logging.getLogger("qortex.buildlog")

_LISTS = {Concept: "concepts", Edge: "edges", ManifestRule: "rules"}

Parts = dict[str, dict[str, Any]]
"""By the name of each mapper, the concepts, edges and rules that it adds."""


def build_manifest(
    root: str, mistake: Mistake, address: str, registry: EdgeMapperRegistry
) -> tuple[dict[str, Any], Parts | None]:
    """The manifest. If the settings are unreadable it is bare, with each mapper's part beside."""
    bare = _bare_manifest(mistake, address)
    try:
        disabled = disabled_mappers(root)
    except ConfigError:
        return msgspec.to_builtins(bare), _parts(mistake, bare, registry.mappers)
    for name in disabled:
        if name not in registry.mappers:
            hint = suggest(name, registry.mappers)
            logger.warning("%s: no mapper is called %r; %s", Path(root, SETTINGS), name, hint)
    enabled = {name: each for name, each in registry.mappers.items() if name not in disabled}
    return assemble(msgspec.to_builtins(bare), _parts(mistake, bare, enabled)), None


def assemble(bare: dict[str, Any], parts: Parts) -> dict[str, Any]:
    return bare | {
        key: bare[key] + [each for added in parts.values() for each in added[key]]
        for key in _LISTS.values()
    }


def disabled_mappers(root: str) -> list[str]:
    """Raises `ConfigError`."""
    return read_settings(Path(root, SETTINGS), MapperSettings).disabled_mappers or []


def _parts(mistake: Mistake, bare: MistakeManifest, mappers: dict[str, Mapper]) -> Parts:
    parts = {}
    for name, mapper in mappers.items():
        try:
            added = _run(mapper, mistake, bare)
            parts[name] = {key: added[key] for key in _LISTS.values()}
        except Exception as error:
            logger.warning("the mapper %r was left out: %s", name, printable(str(error)))
    return parts


def _run(mapper: Mapper, mistake: Mistake, bare: MistakeManifest) -> dict[str, Any]:
    """What the mapper adds. A user's is checked on its own, so that a bad edge costs only it."""
    parts: dict[str, list[Any]] = {key: [] for key in _LISTS.values()}
    for part in mapper(mistake):
        if type(part) not in _LISTS:
            raise TypeError(f"it gave a {type(part).__name__}, not a Concept, Edge or ManifestRule")
        parts[_LISTS[type(part)]].append(part)
    if not any(parts.values()) or mapper in STANDARD_MAPPERS:
        return {key: msgspec.to_builtins(each) for key, each in parts.items()}
    return dict(get_contract(MistakeManifest).checked(msgspec.structs.replace(bare, **parts)))


def _bare_manifest(mistake: Mistake, address: str) -> MistakeManifest:
    origin = f"{SOURCE}:{mistake.project_id}"
    facts = ConceptProperties(
        error_class=mistake.error_class,
        description=mistake.description,
        timestamp=mistake.timestamp,
        was_repeat=mistake.was_repeat,
        session_id=mistake.session_id or UNSET,
        session_key=mistake.session_key or UNSET,
        severity=mistake.severity or UNSET,
        context=mistake.context or UNSET,
    )
    return MistakeManifest(
        source_id=origin,
        domain=EXPERIENCE,
        concepts=[
            Concept(name=mistake.node, domain=EXPERIENCE, properties=facts, source_id=origin)
        ],
        edges=[],
        rules=[],
        metadata=MistakeMetadata(
            source=SOURCE,
            source_version=VERSION,
            emitted_at=mistake.timestamp,
            project_id=mistake.project_id,
            project_address=address,
            mistake_id=mistake.id,
        ),
    )
