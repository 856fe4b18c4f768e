"""A person's decisions: which proposals become rules, and which rules go."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from qortex._rulebase.aliases import pass_on_aliases
from qortex._rulebase.arguments import argument
from qortex._rulebase.database import Store, column, to_json, transaction
from qortex._rulebase.erased import ERASED, ErasedTexts
from qortex._rulebase.erasure import erase_texts
from qortex._rulebase.errors import InvalidArgument
from qortex._rulebase.identity import fingerprint, plain_wording, wording_key
from qortex._rulebase.rule_files import RuleData, as_rule
from qortex._rulebase.sources import Source, replace_rules, retire_rules
from qortex.contracts import Guard, Rule
from qortex.graph.domains import add_domains, check_domain
from qortex.graph.projects import resolve_project
from qortex.graph.proposals import record
from qortex.graph.rules import UnknownRule, resolve


def approve_rules(
    store: Store,
    ids: Iterable[str],
    *,
    text: str | None = None,
    domain: str | None = None,
    projects: Sequence[str] = (),
    everywhere: bool = False,
    paths: Sequence[str] | None = None,
    pinned: bool | None = None,
    guard: Mapping[str, Sequence[str]] | None = None,
) -> list[Rule]:
    """Make proposals active, or none if an id is unknown.

    With `text`, they become one rule in those words. `domain` files them there. `projects` adds to
    the only projects that are served them, and `everywhere` lifts that limit. A rule that was
    approved or rejected before may be given too, and keeps what the call does not change.
    """
    if text is not None and not plain_wording(argument(text, str, "text")):
        raise InvalidArgument("the new wording is empty")
    if projects and everywhere:
        raise InvalidArgument("a rule is for some projects or for everywhere, not both")
    guards = msgspec.to_builtins(argument(guard or {}, Guard, "guard"))
    if (guard or {}).keys() - guards.keys():
        raise InvalidArgument(f"a guard has only {' and '.join(Guard.__struct_fields__)}")
    changes = {
        "rule": text,
        "projects": [] if everywhere else None,
        "paths": paths and [*filter(None, argument(paths, list[str], "paths"))],
        "pinned": pinned and argument(pinned, bool, "pinned"),
        "guard": guard and {k: kept for k, v in guards.items() if (kept := [*filter(None, v)])},
    }
    origin = {"confidence": 1.0} | ({"domain": argument(domain, str, "domain")} if domain else {})
    approved = []
    with store.open() as db, transaction(db):
        chosen = _proposed_ids(db, ids)
        for group in [chosen] if text is not None and chosen else [[each] for each in chosen]:
            rule = _wordings(db, group[0])[0]
            if names := [*filter(None, argument(projects, list[str], "projects"))]:
                changes["projects"] = _with_projects(store, db, group, names)
            rule |= {name: value for name, value in changes.items() if value is not None}
            rule = {name: value for name, value in rule.items() if value or name not in changes}
            rule["provenance"] |= origin
            approved.append(_approve(db, group, rule))
    return approved


def reject_rules(store: Store, ids: Iterable[str], *, erase: bool = False) -> list[Rule]:
    """Turn down rules that came in emissions, however often they come again.

    Returns each wording that they had. With `erase`, those go through `erase_texts`.
    """
    with store.open() as db, transaction(db):
        wordings = [rule for each in _proposed_ids(db, ids) for rule in _reject(db, each)]
    if erase:
        erase_texts(store, [rule.rule for rule in wordings if rule.rule != ERASED])
    return wordings


def remove_rules(store: Store, ids: Iterable[str], domain: str | None = None) -> int:
    """Retire rules, or none if an id is unknown. One that came in an emission is rejected."""
    removed = 0
    with store.open() as db, transaction(db):
        check_domain(db, domain)
        for rule_id in dict.fromkeys(resolve(db, name) for name in ids):
            rows = _rows_of(db, rule_id, domain)
            if domain is not None and not rows:
                raise UnknownRule(f"no rule in the domain {domain!r} has the id {rule_id!r}")
            for row in rows:
                if row["kind"] == "instructions":
                    raise UnknownRule(
                        f"each checkout reads {rule_id!r} from its own file; edit {row['path']}"
                    )
            if _wordings(db, rule_id):
                _reject(db, rule_id)
            else:
                _retire(db, rows)
                record(db, rule_id, "removed")
            removed += len({row["domain"] for row in rows}) or 1
    return removed


def _proposed_ids(db: sqlite3.Connection, names: Iterable[str]) -> list[str]:
    ids = list(dict.fromkeys(resolve(db, name) for name in names))
    for rule_id in ids:
        if not _wordings(db, rule_id):
            raise UnknownRule(
                f"the rule {rule_id!r} was imported, not proposed; "
                "edit its file, or retire it with `qortex rules remove`"
            )
    return ids


def _wordings(db: sqlite3.Connection, rule_id: str) -> list[RuleData]:
    """The texts that were proposed or approved under an id, with the active one first."""
    query = "SELECT body FROM proposals WHERE id = :id ORDER BY reworded, rowid"
    return [*map(msgspec.json.decode, column(db, query, id=rule_id))]


def _with_projects(
    store: Store, db: sqlite3.Connection, ids: list[str], names: list[str]
) -> list[str]:
    """The projects that a person has approved these rules for before, and those with the names."""
    among = "id IN (SELECT value FROM json_each(:ids))"
    query = f"SELECT project FROM proposals JOIN sightings USING (wording) WHERE {among}"
    learned_in = column(db, query, ids=to_json(ids))
    query = f"""SELECT value FROM (SELECT projects FROM active_rules
        WHERE kind = 'review' AND {among}), json_each(projects)"""
    named = [resolve_project(store, db, name, learned_in)[0] for name in names]
    return [*dict.fromkeys([*column(db, query, ids=to_json(ids)), *named])]


def _rows_of(db: sqlite3.Connection, rule_id: str, domain: str | None = None) -> list[sqlite3.Row]:
    return db.execute(
        """SELECT number, source, domain, kind, path FROM rules JOIN sources ON name = source
        WHERE id = :id AND ifnull(:domain, domain) = domain""",
        {"id": rule_id, "domain": domain},
    ).fetchall()


def _retire(db: sqlite3.Connection, rows: list[sqlite3.Row]) -> None:
    numbers = {row["number"] for row in rows}
    for source in {row["source"] for row in rows}:
        retire_rules(db, source, lambda row: row["number"] in numbers)


def _approve(db: sqlite3.Connection, ids: list[str], rule: RuleData) -> Rule:
    rule_id, text = ids[0], rule["rule"]
    if text == ERASED or ErasedTexts(db).are_in(rule):
        raise InvalidArgument(f"the text of {rule_id!r} was erased; give it a new one with --as")
    row = {"id": rule_id, "wording": wording_key(text), "fingerprint": fingerprint(text)}
    # The new words may be those of another proposal, which then joins this rule too.
    for merged in {*ids, *column(db, "SELECT id FROM proposals WHERE wording = :wording", **row)}:
        if merged != rule_id:
            _retire(db, _rows_of(db, merged))
        pass_on_aliases(db, merged, rule_id)
        db.execute(
            """UPDATE proposals SET id = :id, state = 'approved', reworded = 1,
            body = json_set(body, '$.provenance.id', :id) WHERE id = :merged""",
            row | {"merged": merged},
        )
    db.execute(
        """INSERT INTO proposals (wording, fingerprint, id, state, kind, confidence, body)
        VALUES (:wording, :fingerprint, :id, 'approved', 'lesson', 1, :body)
        ON CONFLICT (wording) DO UPDATE SET reworded = 0, erased = 0, body = :body""",
        row | {"body": to_json(rule)},
    )
    replace_rules(db, Source(f"review:{rule_id}", "review"), [rule])
    add_domains(db, [rule["provenance"]["domain"]])
    record(db, rule_id, "approved", rule=text)
    return as_rule(rule)


def _reject(db: sqlite3.Connection, rule_id: str) -> list[Rule]:
    _retire(db, _rows_of(db, rule_id))
    statement = "UPDATE proposals SET state = 'rejected' WHERE id = :id AND state != 'rejected'"
    if db.execute(statement, {"id": rule_id}).rowcount:
        record(db, rule_id, "rejected")
    return [*map(as_rule, _wordings(db, rule_id))]
