"""Wrote the files in 0.3.0/, from invented data. It runs only under release 0.3.0.

PYTHONPATH=OLD/runtime:OLD/generated/python python make_0_3_0.py
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

from qortex import buildlog, interop
from qortex.buildlog.failures import Failure, record_failures
from qortex.buildlog.serving import Serving
from qortex.graph import Graph

assert interop.VERSION == "0.3.0"
OUT = Path(__file__).resolve().parent / "0.3.0"
# The stores note where each file was, so this is the same on every machine.
root = Path("/tmp/example-0.3.0")
root.mkdir()
os.environ["QORTEX_ROOT"] = str(root)
graph, tool = Graph(), buildlog.Buildlog()
# 0.3.0 did not redact a quoted value after an option.
SECRET = "--password 'Xylo9Phone'"


def repository(name, files):
    subprocess.run(["git", "init", "-q", root / name], check=True)
    origin = f"https://example.org/acme/{name}.git"
    subprocess.run(["git", "-C", root / name, "remote", "add", "origin", origin], check=True)
    for file, text in files.items():
        (root / name / file).write_text(text)
    return root / name


def rule_file(*rules, persona="team"):
    return json.dumps({"persona": persona, "version": 1, "rules": rules})


def proposal(text):
    tool.learn_from_review([{"rule_learned": text}])
    graph.sync()
    return [each.rule.provenance.id for each in graph.review_rules() if each.rule.rule == text]


team = rule_file(
    {"rule": "Acknowledge last", "id": "rule:ack", "x_team": "core", "pinned": True},
    {"rule": "Keep prices in cents", "projects": ["shop"], "paths": ["billing/**"]},
    {"rule": "Never force a push", "guard": {"commands": ["git push *--force*"]}},
    {"rule": "The local database takes --password 'postgres'"},
)
local = rule_file({"rule": "From a file"}, persona="local")
shop = repository("shop", {"team.json": team, "local.json": local, "AGENTS.md": "- Run make\n"})
blog = repository("blog", {})
os.chdir(shop)
graph.keep_current()
graph.import_rules(["team.json"])
tool.read_instructions()
tool.import_seed("local.json")

for outcome in ("accepted", "accepted", "accepted", "rejected"):
    tool.start_session("lost_message", session="ci").end(outcome)
session = tool.start_session("lost_message", task="Acknowledge the orders")
session.log_mistake(
    "lost_message", "An order vanished", corrected_by_rule="rule:ack", resolution_action="Store it"
)
session.end("rejected")
graph.approve_rules(proposal("use utc"), text="Store times in UTC")
graph.approve_rules(proposal("Use pnpm"), projects=["shop"])
graph.reject_rules(proposal("Skip the tests"))
graph.reject_rules(proposal("The door is Hunter2"), erase=True)
proposal("Still waiting"), proposal("Still waiting")
graph.approve_rules(proposal(f"Deploy with {SECRET}"), guard={"commands": ["TOKEN=abcd*"]})
graph.reject_rules(proposal(f"Never mind {SECRET}"))
proposal(f"Migrate with {SECRET}"), proposal(f"Migrate with {SECRET.replace('9', '8')}")
tool.log_mistake("auth", f"It refused {SECRET}", session=buildlog.NO_SESSION)
with Serving() as here:
    fixes = [f"db dump {SECRET}", "unknown option", "db export", []]
    record_failures(here, [Failure("one", 1e9, "db", *fixes)])
tool.set_project_scope(["team"], folder=blog)
graph.sync()
tool.start_session("left_open", task="Deploy it", notes=SECRET)

shutil.rmtree(OUT, ignore_errors=True)
(OUT / "spools").mkdir(parents=True)
for folder in (".qortex/seeds/processed", ".buildlog/emissions/processed"):
    holding = [
        path for path in sorted((root / folder).glob("*.json")) if "Deploy" in path.read_text()
    ]
    shutil.copy(holding[0], OUT / "spools")

shutil.rmtree(root / ".buildlog/emissions")
(root / ".buildlog/emissions").touch()
tool.log_mistake("unsent", f"This stayed in the outbox with {SECRET}", folder=blog)

for store in (graph, tool):
    shutil.copy(store.path, OUT)
shutil.rmtree(root)
