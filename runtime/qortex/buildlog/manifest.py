"""Builds a mistake's manifest. No mapper and no setting can make that fail."""

from typing import Any

import msgspec
from msgspec import UNSET

from qortex.buildlog.mappers import EdgeMapperRegistry, Mapper, Mistake
from qortex.buildlog.outbox import SOURCE, logger
from qortex.contracts import (
    Concept,
    ConceptProperties,
    Edge,
    ManifestRule,
    MistakeManifest,
    MistakeMetadata,
)
from qortex.ends import EXPERIENCE
from qortex.interop import VERSION, ConfigError, expand, read_settings
from qortex.interop.documents import get_contract, suggest
from qortex.interop.system import printable

SETTINGS = "~/.buildlog/emissions.yaml"

_LISTS = {Concept: "concepts", Edge: "edges", ManifestRule: "rules"}


def build_manifest(mistake: Mistake, registry: EdgeMapperRegistry) -> dict[str, Any]:
    bare = _bare_manifest(mistake)
    manifest: dict[str, Any] = msgspec.to_builtins(bare)
    disabled = _disabled_mappers(registry)
    for name, mapper in registry.mappers.items():
        if name not in disabled:
            try:
                added = _run(mapper, mistake, bare)
            except Exception as error:
                logger.warning("the mapper %r was left out: %s", name, printable(str(error)))
                continue
            for key in _LISTS.values():
                manifest[key] += added[key]
    return manifest


def _run(mapper: Mapper, mistake: Mistake, bare: MistakeManifest) -> dict[str, Any]:
    """What the mapper adds, checked on its own so that a bad edge costs only that mapper."""
    parts: dict[str, list[Any]] = {key: [] for key in _LISTS.values()}
    for part in mapper(mistake):
        if type(part) not in _LISTS:
            raise TypeError(f"it gave a {type(part).__name__}, not a Concept, Edge or ManifestRule")
        parts[_LISTS[type(part)]].append(part)
    if not any(parts.values()):
        return parts
    return get_contract("mistake_manifest").checked(msgspec.structs.replace(bare, **parts))


def _bare_manifest(mistake: Mistake) -> MistakeManifest:
    origin = f"{SOURCE}:{mistake.project_id}"
    facts = ConceptProperties(
        error_class=mistake.error_class,
        description=mistake.description,
        timestamp=mistake.timestamp,
        was_repeat=mistake.was_repeat,
        session_id=mistake.session_id or UNSET,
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
            mistake_id=mistake.id,
        ),
    )


def _disabled_mappers(registry: EdgeMapperRegistry) -> list[str]:
    path = expand(SETTINGS)
    try:
        names: list[str] = read_settings(path, "emissions_config").get("disabled_mappers") or []
    except ConfigError as error:
        logger.warning("%s\nevery mapper runs until that is mended", error)
        return []
    for name in names:
        if name not in registry.mappers:
            logger.warning(
                "%s: no mapper is called %r; %s", path, name, suggest(name, registry.mappers)
            )
    return names
