"""What each client is served in a checkout, and what is stale or broken. It mends nothing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from qortex._rulebase.database import Store, column
from qortex._rulebase.errors import StoreError
from qortex._rulebase.instructions.checkout import read_checkout
from qortex._rulebase.instructions.loaded import Loaded
from qortex._rulebase.projects import find_project
from qortex._system.files import StrPath
from qortex.agents import server_problem, stale_files
from qortex.buildlog import Buildlog, Skill
from qortex.buildlog.projects import visit
from qortex.graph import Graph
from qortex.hooks.clients import CLIENT_NAMES, CLIENTS, Client, home_of
from qortex.hooks.running import failure_file
from qortex.hooks.settings import read_settings, with_hooks
from qortex.hooks.setup import found_clients, has_entry, is_set_up
from qortex.interop import EmissionSpool, InteropError, SeedSpool, backlog

_INIT = "run `qortex init`"
_RECENT_FAILURE = 7 * 24 * 3600
_OLD_BACKLOG = 3600


class Finding(Struct):
    what: str
    remedy: str


class Service(Struct):
    """How the checkout's rules reach one client. Each rule is in one of the first three counts.

    `selected` are served when they suit the task. `idle_seconds` is the age of its last session.
    """

    client: str
    through: str
    loads_itself: int = 0
    pinned: int = 0
    selected: int = 0
    guards: int = 0
    idle_seconds: float | None = None


class Diagnosis(Struct):
    """`notes` may be as they should. `problems` are not."""

    folder: str
    rules: int = 0
    proposals: int = 0
    clients: list[Service] = []
    notes: list[Finding] = []
    problems: list[Finding] = []

    @contextmanager
    def checking(self, remedy: str) -> Iterator[None]:
        """An error within is a problem, and the other checks go on."""
        try:
            yield
        except (InteropError, OSError) as error:
            self.problems.append(Finding(str(error), remedy))


def diagnose(folder: StrPath | None = None) -> Diagnosis:
    root = find_project(folder).root
    found = Diagnosis(str(root))
    if not is_set_up(root):
        found.problems.append(Finding("this repository is not set up on this machine", _INIT))
        return found
    rules: list[Skill] = []
    last_sessions: dict[str, float] = {}
    with found.checking(
        "put back a copy with `qortex restore DIR`, or delete the file and run `qortex init`"
    ):
        _check_store(Graph())
        _check_store(Buildlog())
        _check_graph(found)
        rules = Buildlog().rules(folder=root)
        found.rules, last_sessions = len(rules), _check_buildlog(found, root)
    in_use = found_clients(root)
    for name in CLIENT_NAMES:
        with found.checking(f"mend that file, and {_INIT}"):
            if has_entry(name, root):
                found.clients.append(_service(name, root, rules, last_sessions.get(name)))
                _check_client(found, name, root)
            elif name in in_use:
                remedy = f"run `qortex init --client {name}`"
                found.notes.append(
                    Finding(f"{name} is on this machine, but not set up here", remedy)
                )
    if not found.clients:
        found.problems.append(Finding("no client has our hooks in this checkout", _INIT))
    with found.checking("mend that file"):
        problems = read_checkout(root, "").problems
        found.problems += [Finding(each, "mend that file") for each in problems]
        found.problems += [Finding(*_halves(each)) for each in stale_files(root)] if rules else []
        _check_spools(found)
    return found


def _check_store(store: Store) -> None:
    with store.open(create=False) as db:
        if (verdict := column(db, "PRAGMA quick_check(1)")[0]) != "ok":
            raise StoreError(f"{store.path}: {verdict}")


def _check_graph(found: Diagnosis) -> None:
    status = Graph().status()
    found.proposals = status.proposals
    if not status.keeps_current:
        found.problems.append(Finding("the graph does not keep its projection current", _INIT))
    elif not status.is_current:
        found.notes.append(
            Finding("the graph has news that is not published", "run `qortex review`")
        )


def _check_buildlog(found: Diagnosis, root: Path) -> dict[str, float]:
    """Also gives the time at which each client last started a session in this project."""
    with visit(Buildlog(), root) as here:
        if not here.is_set_up:
            found.problems.append(Finding("the instruction files here are not read", _INIT))
        if waiting := column(here.db, "SELECT count(*) FROM outbox WHERE refused IS NULL")[0]:
            what = f"emissions could not be written ({waiting:,})"
            found.problems.append(Finding(what, "see `qortex emissions status`"))
        query = """SELECT json_extract(body, '$.client') AS client, max(started) FROM sessions
            WHERE project = :project GROUP BY client"""
        return dict(here.db.execute(query, {"project": here.project}).fetchall())


def _service(name: str, root: Path, rules: list[Skill], last: float | None) -> Service:
    idle = None if last is None else max(0.0, time.time() - last)
    if name not in CLIENTS:
        pinned = sum(rule.pinned for rule in rules)
        return Service(name, "MCP", 0, pinned, len(rules) - pinned, 0, idle)
    folders = [str((root / rule.file).parent) for rule in rules if rule.file]
    loaded = Loaded(name, str(root), [str(root), *folders])
    rest = [rule for rule in rules if not loaded.holds(rule.rule)]
    pinned, guards = sum(rule.pinned for rule in rest), sum(bool(rule.guard) for rule in rules)
    return Service(name, "hooks", len(rules) - len(rest), pinned, len(rest) - pinned, guards, idle)


def _check_client(found: Diagnosis, name: str, root: Path) -> None:
    if problem := server_problem(name, root):
        found.problems.append(Finding(f"{name}: {_halves(problem)[0]}", _INIT))
    if not (client := CLIENTS.get(name)):
        return
    if with_hooks(client, root) != read_settings(root / client.settings)[0]:
        what = f"{client.settings}: our hooks are missing or out of date"
        found.problems.append(Finding(what, _INIT))
    if file := _file_that_turns_hooks_off(client, root):
        what = f"{file} turns hooks off"
        found.problems.append(Finding(what, f"take out its `{'.'.join(client.off[:-1])}`"))
    if found.clients[-1].idle_seconds is None:
        found.notes.append(Finding(f"{client.title} has not run our hooks here yet", client.trust))
    failure = Path(failure_file(name))
    if failure.exists() and time.time() - (made := failure.stat().st_mtime) < _RECENT_FAILURE:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(made))
        what = f"a hook of {client.title} failed at {when}: {failure.read_text('utf-8')}"
        found.problems.append(Finding(what, "once the cause is gone, `qortex init` clears this"))


def _file_that_turns_hooks_off(client: Client, root: Path) -> Path | None:
    """The nearest file that has the setting decides."""
    shared = root / client.settings
    files = shared.with_suffix(".local.json"), shared, Path(home_of(client), shared.name)
    for file in files if client.off else ():
        value: object = read_settings(file)[1]
        for key in client.off[:-1]:
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None:
            return file if value == client.off[-1] else None
    return None


def _check_spools(found: Diagnosis) -> None:
    for spool, group, role in (
        (SeedSpool(), "interop", "graph"),
        (EmissionSpool(), "emissions", "member"),
    ):
        if failed := spool.count(spool.failed):
            what = f"{spool.failed} holds files that were refused ({failed:,})"
            found.notes.append(Finding(what, f"`qortex {group} status` says why"))
        for name in (each for each in spool.subscribers() if each.startswith("relay-")):
            if waiting := backlog(spool, name):
                age = waiting[0].age
                what = f"the relay has yet to send {len(waiting):,} from {spool.pending}"
                findings = found.problems if age > _OLD_BACKLOG else found.notes
                findings.append(Finding(what, f"run `qortex relay run {role} --watch`"))


def _halves(message: str) -> tuple[str, str]:
    """What is wrong, and the remedy that follows it after a semicolon."""
    what, _, remedy = message.rpartition("; ")
    return (what, remedy) if what else (remedy, "mend that file")
