"""Importing a file makes the graph's snapshot of that file match it."""

import os
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from qortex._rulebase.checkouts import checkout_of
from qortex._rulebase.database import Store, column, transaction
from qortex._rulebase.erased import without_secrets
from qortex._rulebase.errors import InvalidArgument
from qortex._rulebase.identity import wording_key
from qortex._rulebase.instructions.finding import governed_folder
from qortex._rulebase.projects import find_project, source_names
from qortex._rulebase.rule_files import (
    RuleData,
    as_rule,
    complete_rules,
    is_copy,
    load_rules,
    logger,
    rules_in,
)
from qortex._rulebase.sources import (
    Source,
    canonical,
    forget_sources,
    rename_sources,
    replace_rules,
    retire_in_copy,
    retire_rules,
)
from qortex._system.files import StrPath
from qortex._system.text import printable
from qortex.contracts import CuratedRule, Rule, Seed
from qortex.graph.decided import note_decided
from qortex.graph.domains import add_domains
from qortex.graph.projects import note_project
from qortex.graph.proposals import record
from qortex.graph.rules import NeedsConsent
from qortex.interop import InvalidDocument, json_value


class RuleSet(msgspec.Struct):
    """The rules of one file. `domain` is for those that state none.

    `data` may hold the same rules as they were read, so that their unknown fields are kept. If
    they are a project's `own` instructions, each of its checkouts reads them for itself. If they
    are a `copy` of a graph's rules, they keep none alive that its own source has retired, and
    `withdrawn` has the fingerprints of the lessons that the graph turned down.
    """

    path: Path
    rules: Sequence[CuratedRule | Rule]
    domain: str
    data: Sequence[RuleData] = ()
    own: bool = False
    copy: bool = False
    withdrawn: Sequence[str] = ()

    @property
    def folder(self) -> Path:
        """The folder that the file speaks for, even if a link leads from there to elsewhere."""
        return governed_folder(self.path.absolute()) or self.path.parent


class Imported(msgspec.Struct):
    """`rules` counts all that the files hold, and `changed` those that were added or updated.

    `kept` are active although these files lack them, because another source holds them.
    """

    rules: int
    changed: int
    domains: list[str]
    added: list[Rule] = []
    updated: list[Rule] = []
    retired: list[Rule] = []
    kept: list[Rule] = []


def read_rule_set(path: StrPath, domain: str | None = None) -> RuleSet:
    """A seed or a curated rule file. Without `domain`, its persona names the domain."""
    read = load_rules(path)
    typed = read.document
    rules = [*typed.rules, *((isinstance(typed, Seed) and typed.project_rules) or ())]
    domain = domain or typed.persona
    data, gone = rules_in(read.data), typed.withdrawn or ()
    return RuleSet(Path(path), rules, domain, data, copy=is_copy(read.data), withdrawn=gone)


def import_rules(
    store: Store,
    paths: Iterable[StrPath],
    domain: str | None = None,
    *,
    dry_run: bool = False,
    force: bool = False,
) -> Imported:
    """Make the graph match seeds and curated rule files. If any is invalid, nothing changes."""
    sets = [read_rule_set(path, domain) for path in paths]
    return import_rule_sets(store, sets, dry_run=dry_run, force=force)


def import_rule_sets(
    store: Store,
    sets: Iterable[RuleSet],
    *,
    folders: Iterable[StrPath] = (),
    dry_run: bool = False,
    force: bool = False,
) -> Imported:
    """Store the rules of each file, in place of those that it held before.

    A file that was imported from one of `folders`, and has since been deleted, holds no rules.
    Unless `force`, it raises `NeedsConsent` if a file would take away rules that were imported
    from another checkout, since one of the two may be out of date.
    """
    files, projects, gone = {}, set(), {}
    for each in sets:
        names, path = source_names(each.path), printable(os.path.abspath(each.path))
        source = Source(names[0], "copy" if each.copy else "file", path=path)
        if each.own:
            projects.add(project := find_project(each.folder))
            source = Source(names[0], "instructions", project.id, path=path)
        rules = complete_rules(each.data or json_value([*each.rules]), each.domain)
        rules = [*map(without_secrets, rules)] if each.copy else rules
        files[source.name], gone[source.name] = (source, names, rules), each.withdrawn
    under = [(folder, source_names(folder)) for folder in folders]
    with store.open(create=not dry_run) as db, transaction(db, commit=not dry_run):
        before, known = _active(db), {*column(db, "SELECT name FROM sources")}
        lost = set()
        for source, names, rules in files.values():
            is_new = known.isdisjoint(names)
            renamed = _former_names(db, source.path or "", rules) - files.keys() if is_new else ()
            rename_sources(db, [*names, *renamed], source.name)
            elsewhere = [] if force or dry_run else _from_another_checkout(db, source)
            lost |= replace_rules(db, source, _without_rejected(db, rules)).retired
            _check_none_is_lost(db, source, elsewhere)
            db.execute("DELETE FROM decided WHERE source = :name", {"name": source.name})
            note_decided(db, source.name, gone[source.name])
        for folder, names in under:
            for name, inside in _sources_under(db, names):
                if not os.path.exists(os.path.join(folder, inside)):
                    retire_rules(db, name, lambda _: True)
        for project in projects:
            note_project(db, project.id, project.address)
        held = [rule["provenance"] for _, _, rules in files.values() for rule in rules]
        domains = sorted({each["domain"] for each in held})
        add_domains(db, domains)
        _warn_of_clashes(db, files.keys())
        after = _active(db)
        result = _account(db, before, after)
        result.rules = len({canonical(rule) for _, _, rules in files.values() for rule in rules})
        result.domains = domains
        lost -= {each["id"] for each in held}
        result.kept = [as_rule(row["body"]) for row in after.values() if row["id"] in lost]
        return result


def forget_source(store: Store, path: StrPath) -> int:
    """Forget a file, by path or by source name, or a folder's files, and count their rules."""
    names = source_names(path)
    with store.open() as db, transaction(db):
        query = "SELECT name FROM sources WHERE kind != 'review'"
        known = {*column(db, query)} & {*names, os.fspath(path)}
        if not (found := known | {name for name, _ in _sources_under(db, names)}):
            raise InvalidArgument(f"no file was imported from {printable(str(path))}")
        _end_copies(db, found)
        return forget_sources(db, found)


def _from_another_checkout(db: sqlite3.Connection, source: Source) -> list[sqlite3.Row]:
    """The rules of a file, if its last import was from a checkout that may be ahead."""
    rows = db.execute(
        """SELECT number, path, id, json_extract(body, '$.rule') AS text FROM active_rules
        WHERE source = :name AND path != :path AND kind != 'instructions'""",
        {"name": source.name, "path": source.path},
    ).fetchall()
    if not rows:
        return []
    last, here = os.path.realpath(rows[0]["path"]), os.path.realpath(source.path or "")
    is_worktree = os.path.isfile(f"{checkout_of(here)}/.git")
    return rows if last != here and (is_worktree or os.path.exists(last)) else []


def _check_none_is_lost(db: sqlite3.Connection, source: Source, rows: list[sqlite3.Row]) -> None:
    kept = {*column(db, "SELECT number FROM rules WHERE source = :name", name=source.name)}
    if lost := {row["id"]: row["text"] for row in rows if row["number"] not in kept}:
        what = f"retire or change these rules of {rows[0]['path']} in every checkout"
        raise NeedsConsent(f"{source.path} would {what}", lost)


def _end_copies(db: sqlite3.Connection, forgotten: set[str]) -> None:
    """Keep exports from serving the rules of the sources that are about to be forgotten."""
    query = "SELECT name, kind, path FROM sources WHERE kind IN ('copy', 'file') AND path NOTNULL"
    for name, kind, path in db.execute(query).fetchall():
        with suppress(OSError, InvalidDocument):
            # Earlier releases took an export of 0.2.0 for a file that a person wrote.
            is_export = name not in forgotten and (kind == "copy" or is_copy(load_rules(path).data))
            if is_export and retire_in_copy(db, name, forgotten):
                advice = "to keep them, forget that file and import it again"
                logger.warning("their copies in %s end too; %s", path, advice)


def _active(db: sqlite3.Connection) -> dict[bytes, sqlite3.Row]:
    """Each active rule, by its content."""
    rows = db.execute("SELECT id, wording, body FROM active_rules ORDER BY source_number, position")
    return {canonical(msgspec.json.decode(r["body"])): r for r in rows}


def _account(
    db: sqlite3.Connection, before: dict[bytes, sqlite3.Row], after: dict[bytes, sqlite3.Row]
) -> Imported:
    """What an import changed. This also writes it in each rule's history."""
    new = [row for content, row in after.items() if content not in before]
    gone = [row for content, row in before.items() if content not in after]

    def sameness(rows: list[sqlite3.Row]) -> set[str]:
        # A rule stays the same rule while either its id or its text does.
        return {row[name] for row in rows for name in ("id", "wording")}

    result, earlier, later = Imported(0, len(new), []), sameness(gone), sameness(new)
    changes = [(row, "changed" if sameness([row]) & earlier else "imported") for row in new]
    changes += [(row, "retired") for row in gone if not sameness([row]) & later]
    lists = {"imported": result.added, "changed": result.updated, "retired": result.retired}
    for row, event in changes:
        lists[event].append(rule := as_rule(row["body"]))
        record(db, row["id"], event, rule=rule.rule)
    return result


def _former_names(db: sqlite3.Connection, path: str, rules: list[RuleData]) -> set[str]:
    """The sources that a new file was before it was renamed.

    Such a file is gone from this repository, and half of its rules are in the new one.
    """
    top, found = checkout_of(os.path.realpath(path)) or os.path.dirname(path), set()
    wordings = {wording_key(rule["rule"]) for rule in rules}
    for name, inside in _sources_under(db, source_names(top)):
        places = column(db, "SELECT path FROM sources WHERE name = :name", name=name)
        if not any(map(os.path.exists, [os.path.join(top, inside), *places])):
            held = column(db, "SELECT wording FROM rules WHERE source = :name", name=name)
            if held and 2 * sum(each in wordings for each in held) >= len(held):
                found.add(name)
    return found


def _sources_under(db: sqlite3.Connection, names: list[str]) -> list[tuple[str, str]]:
    """Each source in the folder that has these names, with its path from there."""
    starts = [name.removesuffix(".") if name.endswith(":.") else f"{name}/" for name in names]
    sources = column(db, "SELECT name FROM sources WHERE path IS NOT NULL")
    return [(n, n.removeprefix(start)) for n in sources for start in starts if n.startswith(start)]


def _without_rejected(db: sqlite3.Connection, rules: list[RuleData]) -> list[RuleData]:
    """A file may have been written from the graph before a rejection, and must not undo that."""
    query = "SELECT id, wording FROM proposals WHERE state = 'rejected'"
    rejected = {*map(tuple, db.execute(query))}
    ids, allowed = {rule_id for rule_id, _ in rejected}, []
    for rule in rules:
        rule_id = rule["provenance"]["id"]
        if rule_id in ids and (rule_id, wording_key(rule["rule"])) in rejected:
            logger.warning("left out %r, which was rejected; approve it to bring it back", rule_id)
        else:
            allowed.append(rule)
    return allowed


def _warn_of_clashes(db: sqlite3.Connection, imported: Iterable[str]) -> None:
    for name in imported:
        query = """SELECT name FROM sources
            WHERE name != :name AND path = (SELECT path FROM sources WHERE name = :name)"""
        for other in column(db, query, name=name):
            advice = f"if its origin has only moved, run `qortex rules forget {other}`"
            logger.warning("another repository's file was imported from this place; %s", advice)
        # Feedback cites only the id, so it cannot tell two such rules apart.
        for source, rule_id in db.execute(
            """SELECT DISTINCT other.source, own.id FROM active_rules AS own
            CROSS JOIN active_rules AS other ON other.id = own.id AND other.wording != own.wording
            WHERE own.source = :name""",
            {"name": name},
        ):
            advice = "give one of them another id, or they will share their evidence"
            logger.warning("%s has other words for %r; %s", source, rule_id, advice)
