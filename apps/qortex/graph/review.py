"""A person's decisions: which proposals become rules, and which rules go."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import msgspec

from qortex._rulebase.aliases import pass_on_aliases
from qortex._rulebase.arguments import argument
from qortex._rulebase.database import Store, column, to_json, transaction
from qortex._rulebase.erased import ERASED, ErasedTexts
from qortex._rulebase.errors import InvalidArgument
from qortex._rulebase.identity import fingerprint, plain_wording, wording_key
from qortex._rulebase.rule_files import RuleData, as_rule, declared_fields, logger, stored_rules
from qortex._rulebase.secrets import redact
from qortex._rulebase.sources import Source, replace_rules, retire_rules
from qortex._rulebase.sweeping import Erasure
from qortex._system.text import printable
from qortex.contracts import Guard, Rule
from qortex.graph.domains import add_domains, check_domain
from qortex.graph.erasing import erase_texts, rules_that_hold
from qortex.graph.projects import home_projects, learners, resolve_project
from qortex.graph.proposals import record
from qortex.graph.rules import NeedsConsent, UnknownRule, resolve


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
    replaces: Sequence[str] = (),
) -> list[Rule]:
    """Make proposals active, or none if an id is unknown.

    A rule is served in the projects that learn it, unless `projects` names the only ones or
    `everywhere` shares it. With `text`, the proposals become one rule in those words. `domain`
    files them there, and the rules that it `replaces` are retired. A rule that was approved or
    rejected before may be given too: it keeps what the call does not change, and gains `projects`.
    """
    if text is not None and not plain_wording(argument(text, str, "text")):
        raise InvalidArgument("the new wording is empty")
    if text and redact(text) != text:
        text = redact(text)
        logger.warning("the wording seems to hold a secret, and is stored as: %s", printable(text))
    if projects and everywhere:
        raise InvalidArgument("a rule is for some projects or for everywhere, not both")
    guards = msgspec.to_builtins(argument(guard or {}, Guard, "guard"))
    if (guard or {}).keys() - guards.keys():
        raise InvalidArgument(f"a guard has only {' and '.join(declared_fields(Guard))}")
    changes = {
        "rule": text,
        "paths": paths and [*filter(None, argument(paths, list[str], "paths"))],
        "pinned": pinned and argument(pinned, bool, "pinned"),
        "guard": guard and {k: kept for k, v in guards.items() if (kept := [*filter(None, v)])},
    }
    origin = {"confidence": 1.0} | ({"domain": argument(domain, str, "domain")} if domain else {})
    names = [*filter(None, argument(projects, list[str], "projects"))]
    approved = []
    with store.open() as db, transaction(db):
        chosen = _proposed_ids(db, ids)
        older = [resolve(db, name) for name in argument(replaces, list[str], "replaces")]
        if not {*older}.isdisjoint(chosen):
            raise InvalidArgument("a rule cannot replace itself")
        for group in [chosen] if text is not None and chosen else [[each] for each in chosen]:
            rule = _wordings(db, group[0])[0]
            # The new words may be those of another proposal, which then joins this rule too.
            query = "SELECT id FROM proposals WHERE wording = :wording"
            joined = [*group, *column(db, query, wording=wording_key(text or rule["rule"]))]
            scope = ([], False) if everywhere else _scope(store, db, joined, names)
            changes["projects"], follows = scope
            rule |= {name: value for name, value in changes.items() if value is not None}
            rule = {name: value for name, value in rule.items() if value or name not in changes}
            rule["provenance"] |= origin
            approved.append(_approve(db, joined, rule, follows))
        for rule_id in dict.fromkeys(older) if chosen else ():
            _replace(db, rule_id, chosen[0])
    return approved


def reject_rules(
    store: Store, ids: Iterable[str], *, erase: bool = False, force: bool = False
) -> list[Rule]:
    """Turn down rules that came in emissions, however often they come again.

    Returns each wording that they had. With `erase`, this is `erase_rules`.
    """
    if erase:
        return erase_rules(store, ids, force=force)[0]
    with store.open() as db, transaction(db):
        return [rule for each in _proposed_ids(db, ids) for rule in _reject(db, each)]


def erase_rules(
    store: Store, ids: Iterable[str], *, force: bool = False
) -> tuple[list[Rule], Erasure]:
    """Reject proposals and erase their texts. Returns each wording, and what held any.

    Unless `force`, it raises `NeedsConsent` if a person's other rules have those words too.
    """
    with store.open() as db:
        chosen = _proposed_ids(db, ids)
        texts = {rule["rule"] for each in chosen for rule in _wordings(db, each)} - {ERASED}
    held = [] if force else rules_that_hold(store, texts)
    if others := {each.id: each.rule for each in held if each.id not in chosen}:
        raise NeedsConsent("these rules hold the same words, and would be erased for good", others)
    return reject_rules(store, chosen), erase_texts(store, texts, force=True)


def remove_rules(store: Store, ids: Iterable[str], domain: str | None = None) -> int:
    """Retire rules, or none if an id is unknown. One that came in an emission is rejected."""
    removed = 0
    with store.open() as db, transaction(db):
        check_domain(db, domain)
        for rule_id in dict.fromkeys(resolve(db, name) for name in ids):
            rows = _rows_of(db, rule_id, domain)
            if domain is not None and not rows:
                raise UnknownRule(f"no rule in the domain {domain!r} has the id {rule_id!r}")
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
    return stored_rules(column(db, query, id=rule_id))


def _scope(
    store: Store, db: sqlite3.Connection, ids: list[str], names: list[str]
) -> tuple[list[str], bool]:
    """The `projects` of the rule that proposals become, and whether later learners join those."""
    query = """SELECT projects FROM active_rules WHERE kind = 'review' AND id = :id"""
    if names:
        senders = [project for each in ids for project in learners(db, each)]
        named = [resolve_project(store, db, name, senders)[0] for name in names]
        earlier = [held for each in ids for held in column(db, query, id=each) if held]
        return [*dict.fromkeys(chain(*map(msgspec.json.decode, earlier), named))], False
    scopes, follows = [], True
    for each in ids:
        is_open = all(column(db, "SELECT follows FROM proposals WHERE id = :id", id=each))
        home = home_projects(db, each) if is_open else []
        scopes.append(home or _wordings(db, each)[0].get("projects", []))
        follows = follows and bool(home)
    return [*dict.fromkeys(chain(*scopes))] if all(scopes) else [], follows


def _replace(db: sqlite3.Connection, rule_id: str, successor: str) -> None:
    # An imported rule becomes a rejected proposal, so that its file does not bring it back.
    db.execute(
        """INSERT INTO proposals (wording, fingerprint, id, state, kind, confidence, follows, body)
        SELECT wording, fingerprint, id, 'approved', 'lesson', confidence, 0, body
        FROM rules WHERE id = :id ON CONFLICT (wording)
        DO UPDATE SET id = :id, follows = 0, body = excluded.body
        WHERE id != :id AND state = 'proposed'""",
        {"id": rule_id},
    )
    _reject(db, rule_id, "replaced", source=successor)


def _rows_of(db: sqlite3.Connection, rule_id: str, domain: str | None = None) -> list[sqlite3.Row]:
    """The rows to retire for a rule. Raises `UnknownRule` if only its own file can retire it."""
    rows = db.execute(
        """SELECT number, source, domain, kind, path FROM rules JOIN sources ON name = source
        WHERE id = :id AND ifnull(:domain, domain) = domain""",
        {"id": rule_id, "domain": domain},
    ).fetchall()
    if files := [row["path"] for row in rows if row["kind"] == "instructions"]:
        raise UnknownRule(f"each checkout reads {rule_id!r} from its own file; edit {files[0]}")
    return rows


def _retire(db: sqlite3.Connection, rows: list[sqlite3.Row]) -> None:
    numbers = {row["number"] for row in rows}
    for source in {row["source"] for row in rows}:
        retire_rules(db, source, lambda row: row["number"] in numbers)


def _approve(db: sqlite3.Connection, ids: list[str], rule: RuleData, follows: bool) -> Rule:
    rule_id, text = ids[0], rule["rule"]
    if text == ERASED or ErasedTexts(db).are_in(rule):
        raise InvalidArgument(f"the text of {rule_id!r} was erased; give it a new one with --as")
    row = {"id": rule_id, "wording": wording_key(text), "fingerprint": fingerprint(text)}
    for merged in {*ids}:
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
    db.execute("UPDATE proposals SET follows = :it WHERE id = :id", {"id": rule_id, "it": follows})
    replace_rules(db, Source(f"review:{rule_id}", "review"), [rule])
    add_domains(db, [rule["provenance"]["domain"]])
    record(db, rule_id, "approved", rule=text)
    return as_rule(rule)


def _reject(
    db: sqlite3.Connection, rule_id: str, event: str = "rejected", **details: str
) -> list[Rule]:
    _retire(db, _rows_of(db, rule_id))
    statement = "UPDATE proposals SET state = 'rejected' WHERE id = :id AND state != 'rejected'"
    if db.execute(statement, {"id": rule_id}).rowcount:
        record(db, rule_id, event, **details)
    return [*map(as_rule, _wordings(db, rule_id))]
