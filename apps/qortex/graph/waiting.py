"""Which proposals wait for a person. Hooks import this, so it loads little."""

from __future__ import annotations

from qortex._rulebase.database import VERSION, Store, column, version_of

# A proposal needs no review if another graph's reviewer has settled it, or if its text is already
# a rule in each project that learned it.
WAITING = """state = 'proposed' AND fingerprint NOT IN (SELECT fingerprint FROM decided)
    AND NOT EXISTS (
        SELECT 1 FROM active_rules AS active
        WHERE active.wording = proposals.wording AND active.project IS NULL
            AND (active.projects IS NULL OR NOT EXISTS (
                SELECT 1 FROM sightings LEFT JOIN projects ON projects.id = sightings.project
                WHERE sightings.wording = proposals.wording AND NOT EXISTS (
                    SELECT 1 FROM json_each(active.projects)
                    WHERE lower(value) = lower(sightings.project)
                        OR lower(substr('/' || address, -1 - length(value))) = '/' || lower(value)
                ))))"""
COUNT_WAITING = f"SELECT count(*) FROM proposals WHERE {WAITING}"


def count_waiting(store: Store) -> int:
    """How many proposals wait in a graph. This only reads, and waits for no writer."""
    if not store.exists():
        return 0
    with store.read() as db:
        return int(column(db, COUNT_WAITING)[0]) if version_of(db) == VERSION else 0
