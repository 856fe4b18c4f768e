"""The graph's tables in version 3, and the upgrades from 0.1.0 (version 1) and 0.2.0 (2)."""

import json
import logging
import os
import re
import sqlite3

from qortex._rulebase.migrations.v3.shared import (
    Rule,
    add_aliases,
    digest,
    fingerprint,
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

# `proposals` has one row for each text that came in an emission, whatever became of it. Texts
# that were approved as one rule share its id. `sightings` counts them by project.
_TABLES = """
    CREATE INDEX rules_with_wording ON rules (wording);
    CREATE TABLE domains (name TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE projects (id TEXT PRIMARY KEY, address TEXT) WITHOUT ROWID;
    CREATE TABLE emissions (digest TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE concepts (
        id TEXT PRIMARY KEY, domain TEXT NOT NULL, project TEXT NOT NULL, body TEXT NOT NULL
    );
    CREATE TABLE edges (
        source TEXT, target TEXT, relation TEXT, domain TEXT, project TEXT NOT NULL,
        confidence REAL NOT NULL, body TEXT NOT NULL, PRIMARY KEY (source, target, relation, domain)
    );
    CREATE TABLE proposals (
        wording TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, id TEXT NOT NULL,
        state TEXT NOT NULL, kind TEXT NOT NULL, confidence REAL NOT NULL,
        reworded INTEGER NOT NULL DEFAULT 0, erased INTEGER NOT NULL DEFAULT 0, body TEXT NOT NULL
    );
    CREATE INDEX proposals_with_id ON proposals (id);
    CREATE INDEX erased_proposals ON proposals (fingerprint) WHERE erased;
    CREATE TABLE sightings (
        wording TEXT, project TEXT, times INTEGER NOT NULL, mistake TEXT,
        PRIMARY KEY (wording, project)
    ) WITHOUT ROWID;
    CREATE TABLE history (id TEXT NOT NULL, body TEXT NOT NULL);
    CREATE INDEX history_of_rule ON history (id);
"""

# 0.1.0 noted neither the project of a proposal nor the words of a removed one. The emissions that
# the spool keeps are read again, and these triggers match what they bring with what it did note.
_AFTER_0_1_0 = """
    CREATE TRIGGER sighting_is_placed AFTER INSERT ON sightings WHEN new.project != '' BEGIN
        UPDATE sightings SET times = max(0, times - 1) WHERE wording = new.wording AND project = '';
    END;
    CREATE TRIGGER sighting_is_placed_again AFTER UPDATE ON sightings WHEN new.project != '' BEGIN
        UPDATE sightings SET times = max(0, times - 1) WHERE wording = new.wording AND project = '';
    END;
    CREATE TABLE removed (id TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TRIGGER removed_rule_is_rejected AFTER INSERT ON aliases
    WHEN new.name IN (SELECT id FROM removed) BEGIN
        UPDATE proposals SET state = 'rejected' WHERE id = new.id AND state = 'proposed';
    END;
    CREATE TRIGGER rule_proves_emitted AFTER INSERT ON proposals BEGIN
        DELETE FROM rules WHERE source = '0.1.0' AND wording = new.wording
            AND domain = json_extract(new.body, '$.provenance.domain');
    END;
    INSERT INTO settings (name, value) VALUES ('replaces', '["0.1.0"]');
"""

_UNCLAIMED = (
    "release 0.1.0 noted no file for %d of the stored rules; import your rule files again, "
    "and then run `qortex rules forget 0.1.0` to drop those that no file holds"
)
_EPISODES = ("mistake:", "resolution:", "reward:", "session:", "review:")
_INSTRUCTION_FILE = re.compile(
    r"(.*/)?((AGENTS|CLAUDE)\.md|\.cursorrules|\.(claude|cursor)/rules/.*|\.github/.*instructions\.md)"
)
_WORDINGS = {
    "contradicts": "Do not combine {0} with {1}: they work against each other",
    "requires": "Have {1} in place before you rely on {0}",
    "refines": "Where {1} is too coarse, reach for {0}",
    "implements": "Check {0} against what {1} promises",
    "part_of": "Review {1} as a whole when you change {0}",
    "uses": "Retest {0} after any change to {1}",
    "similar_to": "Apply what you learn about {0} to {1} as well",
    "alternative_to": "Weigh {1} before you settle on {0}",
    "supports": "Keep {0}, because {1} leans on it",
    "challenges": "Question {1} wherever {0} applies",
    "belongs_to": "Keep {0} within the bounds of {1}",
    "instance_of": "Hold {0} to the rules for {1}",
    "contains": "Account for {1} whenever you work on {0}",
}


def upgrade(db: sqlite3.Connection, version: int) -> None:
    with rebuilding(db, _TABLES):
        if version:
            (_from_0_1_0 if version == 1 else _from_0_2_0)(db)
            _carry_edges(db)
            if count := let_rules_be_claimed(db, "id = new.id OR wording = new.wording"):
                logging.getLogger("qortex.rules").warning(_UNCLAIMED, count)


def _from_0_1_0(db: sqlite3.Connection) -> None:
    for (body,) in db.execute("SELECT body FROM old_rules ORDER BY rowid").fetchall():
        rule = repaired(body)
        origin = rule["provenance"]
        # Only a rule's id, domain and confidence tell whether it came in an emission.
        has_made_id = origin["id"] == f"rule:{origin['domain']}:{digest(rule['rule'])[:12]}"
        is_emitted = origin["id"].startswith("bl:") or origin["domain"] == "experiential"
        if origin["confidence"] == (0.5 if has_made_id else None) or (
            is_emitted and not (has_made_id and origin["confidence"] == 1)
        ):
            query = "SELECT 1 FROM old_concepts WHERE id = 'mistake:' || substr(:id, 4)"
            _propose(db, rule, "resolution" if db.execute(query, origin).fetchone() else "lesson")
        else:
            put_rule(db, rule, "0.1.0", "unknown")
    for row in db.execute(
        """SELECT source, target, relation, domain, confidence FROM old_edges
        WHERE is_between_concepts AND source NOT IN (SELECT id FROM old_rules)
            AND target NOT IN (SELECT id FROM old_rules)"""
    ).fetchall():
        source, target, relation, domain, confidence = row
        origin = {"id": f"derived:{source}->{target}:{relation}", "domain": domain}
        origin |= {"derivation": "derived", "confidence": confidence}
        text = _WORDINGS[relation].format(source, target)
        _propose(db, {"rule": text, "category": "architectural", "provenance": origin}, "edge")
    run(
        db,
        f"""INSERT OR IGNORE INTO aliases (name, id)
            SELECT '#' || hash, aliases.id FROM old_rule_hashes AS old
            JOIN aliases ON name = old.id;
        INSERT INTO domains (name) SELECT DISTINCT domain FROM old_rule_hashes;
        {_AFTER_0_1_0}
        INSERT INTO removed (id) SELECT id FROM old_rule_hashes EXCEPT SELECT id FROM old_rules""",
    )


def _propose(db: sqlite3.Connection, rule: Rule, kind: str) -> None:
    text, origin = rule["rule"], rule["provenance"]
    row = {"wording": key_of(text), "fingerprint": fingerprint(text), "kind": kind}
    given = origin["id"]
    if kind == "resolution":
        origin["id"] = f"bl:fix-{row['wording'][:10]}"
    _put_proposal(db, rule, **row, state="proposed")
    [[rule_id]] = db.execute("SELECT id FROM proposals WHERE wording = :wording", row)
    add_aliases(db, rule_id, text, given, given.removeprefix("bl:"))
    db.execute(
        """INSERT INTO sightings (wording, project, times) VALUES (:wording, '', :times)
        ON CONFLICT (wording, project) DO UPDATE SET times = times + :times""",
        row | {"times": 2 if kind == "lesson" and origin["confidence"] == 1 else 1},
    )


def _put_proposal(db: sqlite3.Connection, rule: Rule, **row: object) -> None:
    origin = _checked(rule)["provenance"]
    facts = {"id": origin["id"], "confidence": origin["confidence"]}
    insert(db, "proposals", **row, **facts, body=to_json(_checked(rule)))


def _checked(rule: Rule) -> Rule:
    """A rule from an emission, in whose provenance only these fields had been checked."""
    origin = {key: rule["provenance"][key] for key in ("id", "domain", "derivation", "confidence")}
    return rule | {"provenance": origin}


def _from_0_2_0(db: sqlite3.Connection) -> None:
    for source, place, body in db.execute(
        """SELECT source, path, body FROM old_rules LEFT JOIN old_holders USING (domain, id)
        LEFT JOIN old_sources ON name = source ORDER BY old_rules.rowid"""
    ).fetchall():
        rule = repaired(body)
        if source is None:
            put_rule(db, rule, "0.1.0", "unknown")
        elif source == "review":
            rule = _checked(rule)
            rule["provenance"]["confidence"] = 1.0
            put_rule(db, rule, f"review:{rule['provenance']['id']}", "review")
        else:
            project, _, inside = source.partition(":")
            is_own = rule.get("projects") == [project] and _INSTRUCTION_FILE.fullmatch(inside)
            path = place and os.fsdecode(place).encode(errors="replace").decode()
            if is_own:
                del rule["projects"]
                put_rule(db, rule, source, "instructions", project=project, path=path)
            else:
                put_rule(db, rule, source, "file", path=path)
    query = "SELECT fingerprint, state, kind, reworded, erased, body FROM old_proposals"
    for row in map(dict, db.execute(f"{query} ORDER BY rowid").fetchall()):
        rule = repaired(row.pop("body"))
        row["wording"] = row["fingerprint"] if row["erased"] else key_of(rule["rule"])
        _put_proposal(db, rule, **row)
    run(
        db,
        """CREATE INDEX while_upgrading ON proposals (fingerprint);
        INSERT INTO sightings (wording, project, times)
            SELECT wording, project, times FROM old_sightings JOIN proposals USING (fingerprint)
            WHERE project != '';
        INSERT INTO sightings (wording, project, times)
            SELECT wording, '', max(0, sum(carried) - sum(times)) + sum(times * (project = ''))
            FROM old_sightings JOIN proposals USING (fingerprint)
            GROUP BY wording HAVING sum(carried) OR sum(project = '');
        DROP INDEX while_upgrading;
        INSERT OR IGNORE INTO aliases (name, id) SELECT name, id FROM old_aliases;
        INSERT INTO retired (id, wording, source)
            SELECT id, wording, 'review:' || id FROM proposals WHERE state = 'rejected';
        INSERT INTO domains (name) SELECT name FROM old_domains;
        INSERT INTO emissions (digest) SELECT digest FROM old_emissions;
        INSERT INTO history (id, body) SELECT id, body FROM old_history ORDER BY rowid;
        UPDATE sightings SET mistake = (
            SELECT 'mistake:' || substr(max(name), 4) FROM proposals JOIN aliases USING (id)
            WHERE proposals.wording = sightings.wording AND name LIKE 'bl:mistake-%')""",
    )
    if db.execute(
        """SELECT 1 FROM old_removed UNION SELECT 1 FROM old_sightings WHERE carried
        UNION SELECT 1 FROM old_history WHERE body LIKE '%"carried over from 0.1.0"%'"""
    ).fetchone():
        run(db, f"{_AFTER_0_1_0} INSERT INTO removed (id) SELECT id FROM old_removed")


def _carry_edges(db: sqlite3.Connection) -> None:
    """Copy the concepts and edges, and count what the edges say of rules afresh."""
    nodes = {}
    for name, domain, body in db.execute("SELECT id, domain, body FROM old_concepts").fetchall():
        node = json.loads(body)
        project = node.get("source_id", "").split(":", 1)[-1]
        nodes[name] = project, node.get("properties", {})
        insert(db, "concepts", id=name, domain=domain, project=project, body=body)
    query = "SELECT source, target, relation, domain, confidence, body FROM old_edges"
    for edge in db.execute(query).fetchall():
        source, target, relation, _, confidence, _ = edge
        name, kind = re.sub("^resolution:", "mistake:", source), source.partition(":")[0]
        project, facts = nodes.get(name, ("", {}))
        insert(db, "edges", project=project, **edge)
        session = facts.get("session_key") or facts.get("session_id")
        session = source.removeprefix("session:") if kind == "session" else str(session or "")
        is_in_session = session and not session.startswith("no-session-")
        share = confidence if kind == "reward" else 1
        rewards: dict[str, float | None] = {
            "supports": (1 + share) / 2,
            "challenges": (1 - share) / 2,
        }
        if kind in ("mistake", "resolution", "review"):
            rewards["supports"] = None
        if kind == "session" and facts.get("outcome") in ("accepted", "rejected"):
            rewards["uses"] = facts["outcome"] == "accepted"
        if confidence and relation in rewards and not target.startswith(_EPISODES):
            episode = f"{project}/{session if is_in_session else name}"
            observe(db, target.removeprefix("gauntlet_rule:"), episode, project, rewards[relation])
    db.execute(
        """INSERT INTO projects (id) SELECT project FROM concepts WHERE project != ''
        UNION SELECT project FROM sightings WHERE project != ''"""
    )
