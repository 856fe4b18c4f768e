"""A tool's tables in version 3, and the upgrades from 0.1.0 (version 1) and 0.2.0 (2)."""

import json
import re
import sqlite3
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from qortex._rulebase.migrations.v3.shared import (
    digest,
    fingerprint,
    has_filler,
    insert,
    key_of,
    let_rules_be_claimed,
    observe,
    put_rule,
    rebuilding,
    repaired,
    run,
    to_json,
)

# `revisions` has how new each part of a seed's source is: one domain as JSON, or `null` for all.
# A graph's snapshot also has the lessons that are `withdrawn`, and the projects that read their
# own `instructions`. An emission in the outbox may be `held` for its mapper settings, or `refused`.
_TABLES = """
    CREATE INDEX guarded_rules ON rules (source) WHERE is_guarded;
    CREATE INDEX rules_to_index ON rules (number) WHERE NOT is_indexed;
    CREATE VIRTUAL TABLE rule_words
        USING fts5(rule, detail, history, tokenize = 'porter unicode61');
    CREATE TRIGGER rule_is_deleted AFTER DELETE ON rules BEGIN
        DELETE FROM rule_words WHERE rowid = old.number;
    END;
    CREATE TABLE revisions (
        source TEXT, part TEXT, number INTEGER NOT NULL, made REAL NOT NULL,
        published REAL NOT NULL, PRIMARY KEY (source, part)
    );
    CREATE TABLE withdrawn (
        fingerprint TEXT, source TEXT, PRIMARY KEY (fingerprint, source)
    ) WITHOUT ROWID;
    CREATE TABLE instructions (
        project TEXT, source TEXT, domain TEXT NOT NULL, PRIMARY KEY (project, source)
    );
    CREATE TRIGGER seed_is_forgotten AFTER DELETE ON sources BEGIN
        DELETE FROM revisions WHERE source = old.name;
        DELETE FROM withdrawn WHERE source = old.name;
        DELETE FROM instructions WHERE source = old.name;
    END;
    CREATE TABLE projects (id TEXT PRIMARY KEY, address TEXT, choice TEXT);
    CREATE TABLE project_names (project TEXT, name TEXT, PRIMARY KEY (project, name)) WITHOUT ROWID;
    CREATE TABLE checkouts (
        root TEXT PRIMARY KEY, override TEXT NOT NULL, project TEXT NOT NULL,
        git_state TEXT NOT NULL, domain TEXT, files_state TEXT
    );
    CREATE TABLE sessions (
        key TEXT PRIMARY KEY, id TEXT NOT NULL, project TEXT NOT NULL, started REAL NOT NULL,
        open_until REAL NOT NULL, outcome TEXT, reward REAL, body TEXT NOT NULL
    );
    CREATE INDEX sessions_with_id ON sessions (id);
    CREATE INDEX sessions_still_open ON sessions (project, open_until);
    CREATE TABLE mistakes (
        id TEXT PRIMARY KEY, project TEXT NOT NULL, made REAL NOT NULL, repeat_key TEXT NOT NULL,
        was_repeat INTEGER NOT NULL, rule TEXT, resolution TEXT, body TEXT NOT NULL
    );
    CREATE INDEX mistakes_with_repeat_key ON mistakes (project, repeat_key);
    CREATE INDEX mistakes_in_time ON mistakes (project, made);
    CREATE INDEX mistakes_with_rule ON mistakes (rule) WHERE rule IS NOT NULL;
    CREATE INDEX mistakes_with_resolution ON mistakes (resolution) WHERE resolution IS NOT NULL;
    CREATE TABLE lessons (
        project TEXT, wording TEXT, id TEXT NOT NULL, rule TEXT NOT NULL, category TEXT NOT NULL,
        severity TEXT, source TEXT, reinforcement_count INTEGER NOT NULL,
        PRIMARY KEY (project, wording)
    );
    CREATE TABLE outbox (
        number INTEGER PRIMARY KEY, type TEXT NOT NULL, project TEXT NOT NULL, body TEXT NOT NULL,
        held TEXT, refused TEXT
    );
    CREATE TABLE failures (
        project TEXT NOT NULL, key TEXT NOT NULL, session TEXT NOT NULL, made REAL NOT NULL,
        command TEXT NOT NULL, error TEXT NOT NULL, fix TEXT NOT NULL, paths TEXT NOT NULL,
        proposed TEXT, PRIMARY KEY (project, key, session)
    );
    CREATE TABLE denials (project TEXT NOT NULL, rule TEXT NOT NULL, made REAL NOT NULL);
    CREATE TABLE transcripts (path TEXT PRIMARY KEY, position INTEGER NOT NULL, made REAL NOT NULL);
"""
# A projection of 0.1.0 that still waits in the spool names no graph, and so is stored as any other
# producer's seed. It has a made-up context, and goes once a graph has sent its own.
_AFTER_0_1_0 = """
    CREATE TRIGGER old_projection_is_replaced AFTER INSERT ON revisions
    WHEN new.source LIKE 'graph:%' BEGIN
        DELETE FROM rules WHERE source LIKE 'seed:["qortex",%'
            AND source IN (SELECT source FROM rules WHERE body LIKE '%"Work that touches %');
    END;
"""
_REWARDS = {"accepted": 1.0, "revision": 0.5, "rejected": 0.0}


def upgrade(db: sqlite3.Connection, version: int) -> None:
    with rebuilding(db, _TABLES):
        if version:
            _carry_lessons(db)
            cited_as = _from_0_1_0(db) if version == 1 else _from_0_2_0(db)
            _withdraw_removed_lessons(db)
            _carry_mistakes_and_evidence(db, cited_as)
            let_rules_be_claimed(db, "persona = new.persona")
            db.execute(
                """INSERT OR IGNORE INTO projects (id) SELECT project FROM sessions
                UNION SELECT project FROM mistakes UNION SELECT project FROM lessons"""
            )


def _carry_lessons(db: sqlite3.Connection) -> None:
    db.create_function("key_of", 1, key_of)
    db.execute(
        """INSERT INTO lessons
            (project, wording, id, rule, category, severity, source, reinforcement_count)
        SELECT project, key_of(rule), id, rule, category, severity, source, reinforcement_count
        FROM old_learnings WHERE true ORDER BY rowid ON CONFLICT (project, wording) DO UPDATE
        SET reinforcement_count = reinforcement_count + excluded.reinforcement_count"""
    )


def _withdraw_removed_lessons(db: sqlite3.Connection) -> None:
    """Only the graph beside this store knows which lessons a person removed in 0.1.0."""
    [[_, _, file], *_] = db.execute("PRAGMA database_list")
    if not (path := Path(file).parent.parent / ".qortex/interop-graph.db").is_file():
        return
    with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as graph:
        is_first = graph.execute("PRAGMA user_version").fetchone() == (1,)
        query = "SELECT id FROM rule_hashes EXCEPT SELECT id FROM rules"
        removed = {
            each for (each,) in graph.execute(query if is_first else "SELECT id FROM removed")
        }
        for rule_id, text in db.execute("SELECT id, rule FROM lessons").fetchall():
            if rule_id in removed:
                insert(db, "withdrawn", fingerprint=fingerprint(text), source="")


def _from_0_1_0(db: sqlite3.Connection) -> dict[str, str]:
    rows = db.execute("SELECT persona, body FROM old_rules ORDER BY rowid").fetchall()
    projected = {persona for persona, body in rows if has_filler(json.loads(body))}
    for persona, body in rows:
        rule = repaired(body)
        origin = rule["provenance"]
        is_lesson = origin["domain"] == "experiential" and origin["id"].startswith("bl:")
        is_edge = origin["id"].startswith("derived:")
        # 0.1.0 had no review, so what came in emissions is no longer served to all.
        if not (
            is_lesson or (is_edge and origin.get("template_id") == origin.get("relation_type"))
        ):
            source = "graph:0.1.0" if persona in projected else "0.1.0"
            put_rule(db, rule, source, "unknown", persona=persona)
    query = "SELECT project, id, rule, category, reinforcement_count FROM lessons"
    for project, rule_id, text, category, count in db.execute(query).fetchall():
        origin = {"id": rule_id, "domain": "experiential", "derivation": "explicit"}
        origin["confidence"] = min(1.0, count * 0.3 + 0.4)
        rule = {"rule": text, "category": category, "provenance": origin}
        facts = {"project": project, "persona": f"buildlog_{project}"}
        put_rule(db, rule, f"lessons:{project}", "unreviewed", **facts)
    for seed in db.execute("SELECT persona, domain, version, made FROM old_seeds").fetchall():
        _put_holding(db, dict(seed) | {"domains": [seed["domain"]]})
    query = "SELECT id, project, outcome, body FROM old_sessions ORDER BY rowid"
    for key, project, outcome, body in db.execute(query).fetchall():
        old = json.loads(body)
        started = datetime.strptime(key[:23], "session-%Y%m%d-%H%M%S").replace(tzinfo=UTC)
        row = {"key": key, "id": key, "reward": _REWARDS.get(outcome)}
        row["outcome"] = outcome if outcome in _REWARDS else None
        session = row | {
            "project_id": project,
            "started_at": started.isoformat(),
            "error_class": old["error_class"],
            "selected_rules": [rule_id for _, rule_id in old["arms"]],
        }
        times = {
            "started": started.timestamp(),
            "open_until": 0 if outcome else time.time() + 86400,
        }
        insert(db, "sessions", **row, **times, project=project, body=to_json(session))
    run(db, "INSERT INTO outbox (type, project, body) SELECT type, project, body FROM old_outbox")
    run(db, _AFTER_0_1_0)
    return {}


def _from_0_2_0(db: sqlite3.Connection) -> dict[str, str]:
    """Returns the name under which each rule of an instruction file will find its evidence."""
    producers, cited_as = dict[tuple[str, str], str](), {}
    holdings = [json.loads(body) for (body,) in db.execute("SELECT body FROM old_holdings")]
    for holding in sorted(holdings, key=lambda each: each["made"]):
        source = _put_holding(db, holding)
        if not holding["graph"]:
            producers |= {(holding["persona"], domain): source for domain in holding["domains"]}
    for file, persona, domain, graph, project, evidence, body in db.execute(
        "SELECT source, persona, domain, graph, owner, evidence, body FROM old_rules ORDER BY rowid"
    ).fetchall():
        rule, source, kind = repaired(body), file, "unreviewed" if project else "file"
        if file == "lessons":
            source = f"lessons:{project}"
        elif graph:
            source, kind = f"graph:{graph}", "graph"
        elif graph is not None:
            source, kind = "0.1.0", "unknown"
        elif not file:
            source, kind = producers.get((persona, domain), "0.1.0"), "seed"
        put_rule(db, rule, source, kind, project=project, persona=persona, evidence=evidence)
        if domain == "instructions" and rule.get("projects"):
            cited_as[rule["provenance"]["id"]] = f"#{digest(rule['rule'])[:8]}"
    run(
        db,
        """INSERT INTO projects (id, choice) SELECT id, choice FROM old_projects;
        INSERT INTO withdrawn (fingerprint, source) SELECT fingerprint, '' FROM old_withdrawn;
        INSERT INTO sessions (key, id, project, started, open_until, outcome, reward, body)
            SELECT key, id, project, started, open_until, outcome, reward,
                json_remove(body, '$.skills') FROM old_sessions;
        INSERT INTO outbox (number, type, project, body, held, refused)
            SELECT number, type, project, body, held, refused FROM old_outbox""",
    )
    return cited_as


def _put_holding(db: sqlite3.Connection, seed: dict[str, Any]) -> str:
    """Note how new a stored seed was, and return its source."""
    if seed.get("graph"):
        source, kind, parts = f"graph:{seed['graph']}", "graph", [seed["covered_domain"]]
    else:
        # 0.1.0 did not note the producer. Its own graph signed as qortex.
        source = f"seed:{to_json([seed.get('producer') or 'qortex', seed['persona']])}"
        kind, parts = "seed", seed["domains"]
    insert(db, "sources", name=source, kind=kind)
    # A seed that 0.1.0 stored, and that the spool still keeps, must not be stored again.
    now = time.time()
    times = {"made": min(seed["made"], now), "published": 0 if seed.get("name") else now}
    for part in parts:
        db.execute(
            """REPLACE INTO revisions (source, part, number, made, published)
            VALUES (:source, :part, :number, :made, :published)""",
            {"source": source, "part": to_json(part), **times}
            | {"number": seed["version"] if kind == "seed" else 0},
        )
    return source


def _carry_mistakes_and_evidence(db: sqlite3.Connection, cited_as: dict[str, str]) -> None:
    """Evidence was a sum over the sessions and mistakes, so it is counted from them afresh."""
    classes = {}
    for key, reward, body in db.execute("SELECT key, reward, body FROM sessions").fetchall():
        session = json.loads(body)
        classes[key] = session["error_class"]
        for rule_id in session["selected_rules"] if reward is not None else ():
            observe(db, cited_as.get(rule_id, rule_id), key, classes[key], reward)
    for (body,) in db.execute("SELECT body FROM old_mistakes ORDER BY rowid").fetchall():
        mistake = json.loads(body)
        named, resolution = mistake.get("corrected_by_rule"), mistake.get("resolution_action")
        error = re.sub(r"\b[0-9a-f]{7,}\b|[0-9]+", "0", mistake["description"])
        insert(
            db,
            "mistakes",
            id=mistake["id"],
            project=mistake["project_id"],
            made=datetime.fromisoformat(mistake["timestamp"]).timestamp(),
            repeat_key=fingerprint(f"{mistake['error_class']}: {error}"),
            was_repeat=mistake["was_repeat"],
            rule=named or None,
            resolution=f"bl:fix-{key_of(resolution)[:10]}" if resolution else None,
            body=body,
        )
        episode = mistake.get("session_key") or mistake.get("session_id") or mistake["id"]
        error_class = classes.get(episode, mistake["error_class"])
        for rule_id in mistake["selected_rules"]:
            observe(db, cited_as.get(rule_id, rule_id), episode, error_class, 0)
        if named:
            observe(db, cited_as.get(named, named), episode, error_class, None)
