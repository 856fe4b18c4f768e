"""Takes emissions into the graph: those in pending/, and those that another consumer took."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import msgspec

from qortex.ends import EXPERIENCE, complete_rules, digest, pending_on_failure, transaction
from qortex.graph.store import Changes, open_graph, put_concepts, put_edges, put_rules
from qortex.interop import (
    MAX_DOCUMENT_BYTES,
    Document,
    EmissionSpool,
    InteropConfig,
    InvalidDocument,
    Outcome,
    parse_document,
)
from qortex.interop.spool import Artifact, consume
from qortex.interop.system import read_regular

_FILES_IN_A_TRANSACTION = 5000
_UNSTATED_CONFIDENCE = 0.5


class Intake(Changes):
    """What an ingestion added or changed, and how many emissions were new or invalid."""

    emissions: int = 0
    failed: int = 0


def ingest_emissions(
    config: InteropConfig | None = None,
    *,
    dry_run: bool = False,
    on_outcome: Callable[[Outcome], object] | None = None,
) -> Intake:
    """Store every concept, edge and rule of the emissions. Doing so again changes nothing.

    With `dry_run`, no file moves and nothing is stored.
    """
    spool = EmissionSpool(config)
    with open_graph(create=not dry_run) as db:
        run = _Run(db, spool, on_outcome or (lambda _: None))
        if dry_run:
            with transaction(db, commit=False):
                run.read_folder(spool.pending)
                run.read_folder(spool.processed)
        else:
            consume(spool, run.handle, source="qortex", on_outcome=run.note_consumed)
            run.read_folder(spool.processed)
    return run.intake


class _Run:
    def __init__(
        self, db: sqlite3.Connection, spool: EmissionSpool, report: Callable[[Outcome], object]
    ) -> None:
        self.db = db
        self.spool = spool
        self.report = report
        self.intake = Intake()

    def handle(self, emission: Document[Any]) -> None:
        with pending_on_failure("write the graph"), transaction(self.db):
            self._store(emission)

    def note_consumed(self, outcome: Outcome) -> None:
        self.intake.failed += outcome.error is not None
        self.report(outcome)

    def read_folder(self, folder: Path) -> None:
        """Store the emissions of a folder without moving them. Each file is read only once."""
        artifacts = [each for each in self.spool.artifacts(folder) if self._is_unread(each)]
        for start in range(0, len(artifacts), _FILES_IN_A_TRANSACTION):
            with nullcontext() if self.db.in_transaction else transaction(self.db):
                for artifact in artifacts[start : start + _FILES_IN_A_TRANSACTION]:
                    self._read(folder / artifact.name, artifact)

    def _is_unread(self, artifact: Artifact) -> bool:
        query = "SELECT 1 FROM files_read WHERE (name, size, modified) = (?, ?, ?)"
        return not self.db.execute(query, _identity(artifact)).fetchone()

    def _read(self, path: Path, artifact: Artifact) -> None:
        if not (contract := self.spool.contract_for(artifact.name)):
            return
        try:
            raw = read_regular(path, MAX_DOCUMENT_BYTES)
            if self._store(parse_document(raw, artifact.name, contract)):
                self.report(Outcome(path, None))
        except FileNotFoundError:
            return
        except OSError as error:
            self.note_consumed(Outcome(path, error.strerror))
            return
        except InvalidDocument as error:
            self.note_consumed(Outcome(path, str(error)))
        self.db.execute("INSERT OR IGNORE INTO files_read VALUES (?, ?, ?)", _identity(artifact))

    def _store(self, emission: Document[Any]) -> bool:
        """False if the graph has had this content before."""
        data, db, intake = emission.data, self.db, self.intake
        identity = digest(msgspec.json.encode(data, order="sorted").decode())
        if not db.execute("INSERT OR IGNORE INTO emissions VALUES (?)", [identity]).rowcount:
            return False
        # Only what the contract declares has been checked.
        data = {key: data[key] for key in emission.contract.schema["properties"] if key in data}
        concepts = data.get("concepts", [])
        homes = {concept["name"]: concept["domain"] for concept in concepts}
        domain = data.get("domain", EXPERIENCE)
        edges = [*map(_with_mistake_prefix, data.get("edges", ())), *_credits(data, identity)]
        rules = complete_rules(data, confidence=_UNSTATED_CONFIDENCE)
        intake.emissions += 1
        intake.concepts += put_concepts(db, concepts)
        intake.edges += put_edges(db, ((homes.get(e["source_id"], domain), e) for e in edges))
        intake.rules += put_rules(db, rules, overrule=False)
        return True


def _identity(artifact: Artifact) -> tuple[bytes, int, float]:
    return os.fsencode(artifact.name), artifact.size, artifact.modified


def _with_mistake_prefix(edge: dict[str, Any]) -> dict[str, Any]:
    """buildlog 0.23.0 leaves `mistake:` off the target of a chain edge, so it reaches no node."""
    target = edge["target_id"]
    is_chain = "chain_type" in edge.get("properties", ()) or target.startswith("mistake-")
    if is_chain and edge["source_id"].startswith("mistake:") and not target.startswith("mistake:"):
        return edge | {"target_id": f"mistake:{target}"}
    return edge


def _credits(review: dict[str, Any], identity: str) -> Iterator[dict[str, Any]]:
    """A rule that led a review to a finding is supported by that review."""
    for rule_id in review.get("rules_credited", ()):
        yield {
            "source_id": f"review:{identity[:16]}",
            "target_id": rule_id,
            "relation_type": "supports",
            "confidence": 1.0,
        }
