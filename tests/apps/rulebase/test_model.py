"""Random steps of people and agents, against a plain model of what each checkout is served.

Two graphs send to one machine. The model knows rules only as (text, project or None).
"""

import copy
import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from unittest.mock import patch

import pytest

from qortex._rulebase.identity import digest
from qortex.agents import read_instruction_files
from qortex.buildlog import Buildlog
from qortex.graph import Graph
from tests.apps.rulebase.simulation import home_in_memory
from tests.apps.rulebase.support import curated, repository, worktree

PROJECTS = ("api", "blog")
YEAR_NS = 365 * 86400 * 10**9


@dataclass
class ModelGraph:
    files: dict = field(default_factory=dict)
    copied: set = field(default_factory=set)
    retired: set = field(default_factory=set)
    approved: dict = field(default_factory=dict)
    rejected: set = field(default_factory=set)
    heard: set = field(default_factory=set)
    instructions: set = field(default_factory=set)

    def withdrawn(self):
        """An export also carries the rejections."""
        return self.rejected | (self.heard - {*self.approved})

    def active(self):
        originals = {*self.approved.items()}.union(*self.files.values())
        gone = {text for text, _ in self.retired if text.startswith("Lesson")} | {*self.approved}
        return originals | {each for each in self.copied - self.retired if each[0] not in gone}


class World:
    def __init__(self, seed):
        self.chance, self.home = Random(seed), Path.home()
        self.graphs = {"own": Graph(), "team": Graph(self.home / "team")}
        self.models = {name: ModelGraph() for name in self.graphs}
        self.tool, self.folders = (
            Buildlog(),
            {name: repository(f"{name}-rules") for name in self.graphs},
        )
        api = repository("api", "https://example.org/acme/api.git")
        self.checkouts = {
            api: "api",
            worktree(api, "branch"): "api",
            repository("clone", "git@example.org:acme/api"): "api",
            repository("blog", "https://token@example.org/acme/blog"): "blog",
        }
        self.agents_md = {folder: set() for folder in self.checkouts}
        self.lessons, self.learned = set(), set()
        self.seeds, self.delivered, self.saved = [], {}, None

    def some(self, noun, most):
        return {f"{noun} {n}" for n in self.chance.sample(range(8), self.chance.randint(1, most))}

    def a_graph(self):
        name = self.chance.choice([*self.graphs])
        return name, self.graphs[name], self.models[name]

    def store_file(self, name, file, rules):
        model, path = self.models[name], self.folders[name] / file
        listed = [
            {"rule": text, "projects": [at] if at else []} for text, at in sorted(rules, key=str)
        ]
        path.write_text(json.dumps(curated(*listed)))
        self.graphs[name].import_rules([path])
        model.retired |= model.files.get(file, set()) - rules
        model.files[file] = rules

    def edit(self):
        name, _, model = self.a_graph()
        scopes = [None, None, *PROJECTS]
        rules = {(text, self.chance.choice(scopes)) for text in sorted(self.some("Rule", 4))}
        self.store_file(name, self.chance.choice([*model.files, "a.json", "b.json"]), rules)

    def rename(self):
        name, _, model = self.a_graph()
        if model.files:
            old, new = self.chance.choice([*model.files]), f"{self.chance.getrandbits(32)}.json"
            (self.folders[name] / old).unlink()
            model.files[new] = model.files.pop(old)
            self.store_file(name, new, model.files[new] | {("Rule of a renamed file", None)})

    def export(self):
        (_, source, theirs), (name, target, model) = self.a_graph(), self.a_graph()
        path = self.folders[name] / "export.yaml"
        path.write_bytes(source.export_rules())
        target.import_rules([path])
        model.copied = {each for each in theirs.active() if each[0] not in model.rejected}
        model.heard = theirs.withdrawn()

    def edit_instructions(self):
        folder = self.chance.choice([*self.checkouts])
        self.agents_md[folder] = texts = self.some("Run step", 3)
        (folder / "AGENTS.md").write_text("".join(f"- {text}\n" for text in sorted(texts)))
        if self.chance.random() < 0.3:
            _, graph, model = self.a_graph()
            graph.import_rule_sets(each.rule_set for each in read_instruction_files([folder]))
            model.instructions.add(self.checkouts[folder])

    def learn(self):
        folder, [text] = self.chance.choice([*self.checkouts]), self.some("Lesson", 1)
        self.tool.learn_from_review([{"rule_learned": text}], folder=folder)
        self.lessons.add((text, self.checkouts[folder]))
        self.learned.add(text)

    def review(self):
        graph, model = self.graphs["own"], self.models["own"]
        graph.ingest_emissions()
        if not self.learned:
            return
        text, scope = (
            self.chance.choice(sorted(self.learned)),
            self.chance.choice([None, *PROJECTS]),
        )
        ids = [f"bl:wf-{digest(text.lower())[:10]}"]
        if text in model.approved:
            model.retired.add((text, model.approved[text]))
        if self.chance.random() < 0.4:
            graph.reject_rules(ids)
            model.approved.pop(text, None)
            model.rejected.add(text)
            model.copied = {each for each in model.copied if each[0] != text}
        else:
            graph.approve_rules(ids, everywhere=True)
            graph.approve_rules(ids, projects=[scope] if scope else [])
            model.approved[text] = scope
            model.rejected.discard(text)

    def project(self):
        """Its clock may be a year out, and the seed may be held up."""
        name, graph, model = self.a_graph()
        now = time.time_ns() + self.chance.choice([0, 0, YEAR_NS, -YEAR_NS])
        with patch("time.time_ns", return_value=now):
            seed = graph.project_seed(persona=self.chance.choice(["qortex", "other"]))
        if "covers" in seed["metadata"]:
            self.seeds.append((name, len(self.seeds), seed, copy.deepcopy(model)))
            if self.chance.random() < 0.7:
                self.deliver(self.seeds[-1])

    def deliver(self, which=None):
        """Any seed may arrive late, or again."""
        if self.seeds:
            name, number, seed, model = which or self.chance.choice(self.seeds)
            self.graphs["own"].publish_seed(seed)
            if number >= self.delivered.get(name, (0, None))[0]:
                self.delivered[name] = number, model

    def back_up(self):
        if self.graphs["own"].exists():
            self.tool.backup(self.home / "backup")
            self.saved = copy.deepcopy(self.models["own"])

    def restore(self):
        if self.saved:
            self.tool.restore(self.home / "backup")
            self.models["own"] = copy.deepcopy(self.saved)
            # The files are put back too, as a checkout of that day would have them.
            for path in self.folders["own"].glob("*.json"):
                path.unlink()
            for file in self.models["own"].files:
                (self.folders["own"] / file).touch()

    def expected(self, folder):
        project, models = self.checkouts[folder], [model for _, model in self.delivered.values()]
        texts = {text for each in models for text, at in each.active() if at in (None, project)}
        withdrawn = set().union(*(each.withdrawn() for each in models))
        texts |= {text for text, at in self.lessons if at == project and text not in withdrawn}
        if any(project in each.instructions for each in models):
            texts |= self.agents_md[folder]
        return sorted(texts)

    def step(self):
        usual = [self.edit, self.edit_instructions, self.learn, self.review, self.project]
        rare = [self.rename, self.export, self.deliver, self.back_up, self.restore]
        (step := self.chance.choice([*usual, *usual, self.project, self.project, *rare]))()
        return step.__name__


@home_in_memory()
@pytest.mark.parametrize(
    "seed", [1, *(pytest.param(n, marks=pytest.mark.soak) for n in range(2, 40))]
)
def test_each_checkout_is_served_what_the_model_says(seed):
    world, steps = World(seed), []
    for _ in range(120):
        for folder in world.checkouts:
            served = sorted(each.rule for each in world.tool.rules(folder=folder))
            assert served == world.expected(folder), f"{folder.name}, after {steps[-10:]}"
        # Several steps at a time, so that seeds also arrive together.
        steps += [world.step() for _ in range(world.chance.choice([1, 1, 3]))]
