"""What each client is served in a checkout, and what is stale or broken. It mends nothing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from qortex._rulebase.checkouts import RULE_FILE
from qortex._rulebase.globs import alternatives
from qortex._rulebase.instructions.checkout import read_checkout
from qortex._rulebase.projects import find_project, project_at
from qortex._rulebase.rule_files import RuleData
from qortex._system.files import StrPath
from qortex._system.text import shorten
from qortex.agents import launcher, launcher_is_current, server_problem, stale_files
from qortex.agents.clients import ALL_CLIENTS, CLIENTS
from qortex.agents.clients.base import HookedClient
from qortex.agents.loaded import Loaded
from qortex.agents.mcp.registration import is_registered
from qortex.buildlog import Buildlog, Skill
from qortex.buildlog.checkout_rules import load_rule_file
from qortex.buildlog.guards import reading
from qortex.buildlog.places import Place, last_sessions, names_of
from qortex.graph import Graph
from qortex.hooks.guards import guards_in
from qortex.hooks.lapses import lapses_in
from qortex.hooks.listing import left_out_at_start
from qortex.hooks.marks import has_old_line, is_marked
from qortex.hooks.own_files import failure_file
from qortex.hooks.settings import HookFile, hook_command
from qortex.hooks.setup import found_clients, is_set_up
from qortex.hooks.shell import split_line
from qortex.interop import EmissionSpool, InteropError, SeedSpool, backlog

_INIT = "run `qortex init`"
_RECENT_FAILURE = 7 * 24 * 3600
_OLD_BACKLOG = 3600


class Advice(Struct):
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
    """Problems make `doctor` exit with 1. Notes do not."""

    folder: str
    rules: int = 0
    proposals: int = 0
    clients: list[Service] = []
    notes: list[Advice] = []
    problems: list[Advice] = []

    def note(self, what: str, remedy: str) -> None:
        self.notes.append(Advice(what, remedy))

    def problem(self, what: str, remedy: str) -> None:
        self.problems.append(Advice(what, remedy))

    @contextmanager
    def checking(self, remedy: str) -> Iterator[None]:
        """An error within is a problem, and the other checks go on."""
        try:
            yield
        except (InteropError, OSError) as error:
            self.problem(str(error), remedy)


def diagnose(folder: StrPath | None = None) -> Diagnosis:
    root = find_project(folder).root
    found = Diagnosis(str(root))
    with reading() as db:
        place = Place(db, str(root))
        names = place.names | names_of(db, place.former) | {project_at(str(root)).id}
        sessions = last_sessions(db, place.project)
    if not is_set_up(names):
        found.problem("this repository is not set up on this machine", _INIT)
        return found
    rules: list[Skill] = []
    with found.checking("mend that, and run `qortex doctor` again"):
        if _are_stores_sound(found):
            _check_graph(found)
            rules = _check_buildlog(found, root)
    guards = _check_guards(found, root)
    in_use = found_clients(root)
    for name, client in ALL_CLIENTS.items():
        with found.checking(f"mend that file, and {_INIT}"):
            is_new = is_marked(client, names)
            if name in CLIENTS and (is_new or has_old_line(CLIENTS[name], str(root))):
                found.clients.append(_service(name, root, rules, guards, sessions.get(name)))
                _check_hooks(found, CLIENTS[name], root, is_new)
            elif name not in CLIENTS and (is_new or is_registered(name, root)):
                found.clients.append(_service(name, root, rules, 0, sessions.get(name)))
                if problem := server_problem(name, root):
                    found.problem(f"{name}: {_halves(problem)[0]}", _INIT)
            elif name in in_use:
                what = f"{name} is on this machine, but not set up here"
                found.note(what, f"run `qortex init --client {name}`")
    if not found.clients:
        found.problem("no client has our hooks in this checkout", _INIT)
    elif any(each.client in CLIENTS for each in found.clients) and not launcher_is_current():
        found.problem(f"{launcher()} does not start this qortex", _INIT)
    with found.checking("mend that file"):
        for problem in read_checkout(root, "").problems:
            found.problem(problem, "mend that file")
        for problem in stale_files(root) if rules else []:
            found.problem(*_halves(problem))
        _check_spools(found)
    return found


def _are_stores_sound(found: Diagnosis) -> bool:
    for trouble in filter(None, (Graph().trouble(), Buildlog().trouble())):
        if trouble.is_damaged:
            remedy = f"put back a copy with `qortex restore DIR`, or delete the file and {_INIT}"
        else:
            remedy = "mend that cause, and keep the file, which is not at fault"
        found.problem(trouble.cause, remedy)
    return not found.problems


def _check_graph(found: Diagnosis) -> None:
    status = Graph().status()
    found.proposals = status.proposals
    if not status.keeps_current:
        found.problem("the graph does not keep its projection current", _INIT)
    elif not status.is_current:
        found.note("the graph has news that is not published", "run `qortex review`")
    for path in Graph().changed_files():
        found.problem(f"{path} has changed since its import", f"run `qortex rules import {path}`")


def _check_buildlog(found: Diagnosis, root: Path) -> list[Skill]:
    """Also gives the checkout's rules."""
    rules = Buildlog().rules(folder=root)
    found.rules = len(rules)
    if waiting := Buildlog().unsent():
        what = f"emissions could not be written ({waiting:,})"
        found.problem(what, "see `qortex emissions status`")
    return rules


def _check_guards(found: Diagnosis, root: Path) -> int:
    """Also counts the rules that have one."""
    for lapse in lapses_in(str(root)):
        found.problem(*lapse)
    for warning in load_rule_file(str(root)).warnings:
        found.problem(warning, f"mend {RULE_FILE}")
    rules = {rule["provenance"]["id"]: rule for rule in guards_in(str(root))[1]}
    for rule in rules.values():
        for flaw in _flaws(rule):
            found.problem(f"the guard of {shorten(rule['rule'], 60)!r} {flaw}", "mend that glob")
    return len(rules)


def _flaws(rule: RuleData) -> Iterator[str]:
    """Why a guard's globs can never match."""
    commands, paths = (rule["guard"].get(key, []) for key in ("commands", "paths"))
    if not paths and all(glob.startswith("!") for glob in commands):
        yield "forbids nothing"
    for glob in [*commands, *paths]:
        if not alternatives(glob):
            yield f"has a glob that is past the limits: {shorten(glob, 60)}"
    for glob in (each for each in commands if not each.startswith("!")):
        words = glob.replace("*", " ").split()
        if {"&&", "||", "|", ";", ">", ">>"} & {*words} or len(split_line(glob)) > 1:
            yield f"cannot match {glob!r}: each command is matched alone, without redirections"
        elif glob != " ".join(glob.split()) or glob.startswith("^") or {*"'\""} & {*glob}:
            yield f"cannot match {glob!r}: a command has no quotes, and one space between words"
        elif f"!{glob}" in commands:
            yield f"cannot match {glob!r}: it is also an exception"
    for glob in paths:
        if glob.startswith(("~/", "$", "../", f"{Path.home()}/")):
            yield f"cannot match {glob!r}: a path starts at the top of the checkout"


def _service(name: str, root: Path, rules: list[Skill], guards: int, last: float | None) -> Service:
    idle = None if last is None else max(0.0, time.time() - last)
    rest = rules
    if name in CLIENTS:
        folders = [str((root / rule.file).parent) for rule in rules if rule.file]
        loaded = Loaded(CLIENTS[name], str(root), [str(root), *folders])
        rest = [rule for rule in rules if not loaded.holds(asdict(rule))]
    pinned, through = sum(rule.pinned for rule in rest), "hooks" if name in CLIENTS else "MCP"
    return Service(name, through, len(rules) - len(rest), pinned, len(rest) - pinned, guards, idle)


def _check_hooks(found: Diagnosis, client: HookedClient, root: Path, is_new: bool) -> None:
    if not is_new:
        what = f"{client.settings(root)} has the hooks of 0.3.0, which may not run in a subfolder"
        found.problem(what, _INIT)
    elif (file := HookFile(client)).with_hooks() != file.text:
        found.problem(f"{file.path}: our hooks are missing or out of date", _INIT)
    for path, setting in client.switches(str(root), hook_command(client)):
        found.problem(f"{path} turns hooks off", f"take out its `{setting}`")
    if left_out := found.rules and left_out_at_start(client, str(root)):
        rules = "; ".join(shorten(each.rule, 60) for each in left_out[:5])
        what = f"{client.title} has no room at a session's start for {len(left_out):,}: {rules}"
        found.note(what, "unpin or shorten some rules; these are still served when they match")
    if found.clients[-1].idle_seconds is None:
        found.note(f"{client.title} has not run our hooks here yet", client.trust)
    failure = Path(failure_file(client.name))
    if failure.exists() and time.time() - (made := failure.stat().st_mtime) < _RECENT_FAILURE:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(made))
        what = f"a hook of {client.title} failed at {when}: {failure.read_text('utf-8')}"
        found.problem(what, "once the cause is gone, `qortex init` clears this")


def _check_spools(found: Diagnosis) -> None:
    for spool, group, role in (
        (SeedSpool(), "interop", "graph"),
        (EmissionSpool(), "emissions", "member"),
    ):
        if failed := spool.count(spool.failed):
            what = f"{spool.failed} holds files that were refused ({failed:,})"
            found.note(what, f"`qortex {group} status` says why")
        for name in (each for each in spool.subscribers() if each.startswith("relay-")):
            if waiting := backlog(spool, name):
                what = f"the relay has yet to send {len(waiting):,} from {spool.pending}"
                tell = found.problem if waiting[0].age > _OLD_BACKLOG else found.note
                tell(what, f"run `qortex relay run {role} --watch`")


def _halves(message: str) -> tuple[str, str]:
    """What is wrong, and the remedy that follows it after a semicolon."""
    what, _, remedy = message.rpartition("; ")
    return (what, remedy) if what else (remedy, "mend that file")
