"""What time does to one machine after `qortex init`, against a plain model of what is served.

Any step may be killed at any of its file operations or transactions, and is then run again.
"""

import copy
import itertools
import json
import os
import signal
import sqlite3
import time
from contextlib import chdir, suppress
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

import pytest
from click.testing import CliRunner

from qortex._rulebase.identity import digest
from qortex.buildlog import Buildlog
from qortex.cli import qortex
from qortex.graph import Graph, InvalidArgument
from tests.apps.rulebase.simulation import home_in_memory
from tests.apps.rulebase.support import curated, git, in_stores, repository, worktree
from tests.support import fork, join, later

DAY = 24 * 3600


@dataclass
class Stored:
    """What a backup holds. An export that the graph imports again adds nothing to it."""

    files: dict = field(default_factory=dict)
    lessons: set = field(default_factory=set)
    decisions: dict = field(default_factory=dict)


def run_until_killed(action, number):
    """Die before the file operation or the transaction's start or end that has this number."""
    counter, connect = itertools.count(), sqlite3.connect

    def count():
        if next(counter) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    def counted(real):
        return lambda *arguments, **options: count() or real(*arguments, **options)

    def traced(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_trace_callback(lambda sql: sql.startswith(("BEGIN I", "COMMIT", "VAC")) and count())
        return db

    for name in ("link", "rename", "replace", "unlink", "symlink", "fsync"):
        setattr(os, name, counted(getattr(os, name)))
    sqlite3.connect = traced
    action()


class Machine:
    """Each step changes the model and the person's own files, and returns what the person runs."""

    def __init__(self, seed):
        self.chance, self.home, self.names = Random(seed), Path.home(), itertools.count()
        self.graph, self.tool = Graph(), Buildlog()
        self.rules = repository("rules", "https://example.org/acme/rules")
        self.api = repository("api", "https://example.org/acme/api")
        self.checkouts = {self.api: "api", worktree(self.api, "branch"): "api"}
        self.checkouts[repository("notes")] = "notes"
        self.now, self.saved = Stored(), None
        self.spooled, self.erased = set(), set()
        self.seconds_ahead = self.kills = 0
        self.graph.keep_current()

    def text(self, noun):
        return f"{noun} number {self.chance.randrange(8)}"

    def write(self, file, texts):
        (self.rules / file).write_text(json.dumps(curated(*sorted(texts))))
        self.now.files[file] = texts
        return lambda: self.graph.import_rules([self.rules / file])

    def edit(self):
        file = self.chance.choice([*self.now.files, "a.json", "b.json"])
        return self.write(file, {self.text("Rule") for _ in range(3)})

    def rename_file(self):
        if not self.now.files:
            return None
        (self.rules / (old := self.chance.choice([*self.now.files]))).unlink()
        return self.write(f"{next(self.names)}.json", self.now.files.pop(old))

    def forget(self):
        def action():
            with suppress(InvalidArgument):  # The try that was killed may have got that far.
                self.graph.forget_source(self.rules / file)

        if not self.now.files:
            return None
        del self.now.files[file := self.chance.choice([*self.now.files])]
        return action

    def import_own_export(self):
        (path := self.rules / "export.yaml").write_bytes(self.graph.export_rules())
        return lambda: self.graph.import_rules([path])

    def learn(self):
        folder, text = self.chance.choice([*self.checkouts]), self.text("Lesson")
        self.now.lessons.add((text, self.checkouts[folder]))
        self.spooled.add((text, self.checkouts[folder]))
        return lambda: self.tool.learn_from_review([{"rule_learned": text}], folder=folder)

    def review(self):
        if not (texts := sorted({text for text, _ in self.now.lessons} - self.erased)):
            return None
        text, verdict = self.chance.choice(texts), self.chance.choice(["no", "here", "everywhere"])
        ids = [f"bl:wf-{digest(text.lower())[:10]}"]
        # A rule that was shared once stays so when it is approved again.
        if self.now.decisions.get(text, "here") != "here" and verdict == "here":
            verdict = "everywhere"
        self.now.decisions[text] = verdict
        if verdict == "no":
            return lambda: self.graph.reject_rules(ids)
        return lambda: self.graph.approve_rules(ids, everywhere=verdict == "everywhere")

    def move_folder(self):
        """A repository with no origin moves, and a new one takes its path."""
        old = self.home / "notes"
        self.checkouts[old.rename(self.home / f"moved{next(self.names)}")] = self.checkouts[old]
        self.checkouts[repository("notes")] = f"notes{next(self.names)}"
        for folder in [*self.checkouts][3:-1]:
            del self.checkouts[folder]

    def rename_origin(self):
        git(self.api, "remote", "set-url", "origin", f"https://example.org/a/{next(self.names)}")
        save = self.back_up()  # A restore would undo the person's answer.

        def action():
            with chdir(self.api):
                said = CliRunner().invoke(qortex, ["init", "--renamed", "--client", "claude"])
            # The try that was killed may have got that far.
            assert said.exit_code == 0 or "has not changed" in said.output
            save()

        return action

    def erase(self):
        if len(self.erased) == 4:
            return None
        self.erased.add(text := self.text(self.chance.choice(["Rule", "Lesson"])))
        end = self.chance.choice([self.graph, self.tool])
        return lambda: end.erase_texts([text])

    def back_up(self):
        self.saved = copy.deepcopy(self.now)
        return lambda: self.graph.backup(self.home / "backup")

    def restore(self):
        if not self.saved:
            return None
        self.now = copy.deepcopy(self.saved)
        self.now.lessons |= self.spooled
        for path in self.rules.glob("*.json"):
            path.unlink()
        for file, texts in self.now.files.items():
            self.write(file, texts)
        end = self.chance.choice([self.graph, self.tool])
        return lambda: end.restore(self.home / "backup")

    def lose_stores(self):
        if action := self.restore():
            for store in self.chance.sample([self.graph, self.tool], self.chance.randint(1, 2)):
                for path in Path(store.path).parent.glob("*.db*"):
                    path.unlink()
        return action

    def prune(self):
        def action():
            with later((40 + 2 * self.kills) * DAY):
                self.graph.sync()

        self.spooled = set()
        return action

    def expected(self):
        decided = self.now.decisions
        shared = {text for text in decided if decided[text] == "everywhere"}
        shared = shared.union(*self.now.files.values())
        own = {(text, at) for text, at in self.now.lessons if decided.get(text) != "no"}
        return {
            (folder.name, text)
            for folder, project in self.checkouts.items()
            for text in shared | {text for text, at in own if at == project}
            if text not in self.erased
        }

    def served(self):
        self.graph.sync()
        return sorted(
            (f.name, each.rule) for f in self.checkouts for each in self.tool.rules(folder=f)
        )

    def step(self):
        usual = [self.edit, self.learn, self.learn, self.review, self.import_own_export]
        rare = [self.rename_file, self.forget, self.move_folder, self.rename_origin, self.erase]
        rare += [self.back_up, self.restore, self.lose_stores, self.prune]
        before, step = self.expected(), self.chance.choice([*usual, *usual, *rare])
        if not (action := step()):
            return step.__name__
        number = int(2 ** self.chance.uniform(0, 7)) - 1
        status = join(fork(run_until_killed, action, number))
        assert status in (0, -signal.SIGKILL), step.__name__
        if status:
            self.kills += 1
            self.seconds_ahead += 1000  # So that the dead process's claims have run out.
            if step not in (self.lose_stores, self.rename_origin) and self.chance.random() < 0.5:
                after, served = self.expected(), {*self.served()}
                assert before & after <= served <= before | after, f"{step.__name__} at {number}"
            action()
        return step.__name__ + f" (killed at {number})" * bool(status)


@home_in_memory()
@pytest.mark.parametrize(
    ("seed", "length"),
    [(1, 40), *(pytest.param(n, 100, marks=pytest.mark.soak) for n in range(2, 14))],
)
def test_each_checkout_is_served_what_the_model_says(seed, length, monkeypatch):
    machine, steps, now = Machine(seed), [], time.time
    monkeypatch.setattr(time, "time", lambda: now() + machine.seconds_ahead)
    for _ in range(length):
        steps.append(machine.step())
        assert machine.served() == sorted(machine.expected()), f"after {steps}"
        assert [text for text in machine.erased if in_stores(text)] == [], f"after {steps}"
    assert machine.kills > length / 10
