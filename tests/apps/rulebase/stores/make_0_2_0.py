"""Wrote the two stores in 0.2.0/, from invented data. It runs only under release 0.2.0.

PYTHONPATH=OLD/runtime:OLD/generated/python python make_0_2_0.py
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

from qortex import buildlog, graph, interop
from qortex.agents import read_instruction_files

HERE = Path(__file__).resolve().parent
# The graph notes where each file was, so this is the same on every machine.
root = Path("/tmp/example-0.2.0")
root.mkdir()
os.environ["QORTEX_ROOT"] = str(root)


def repository(name, files):
    subprocess.run(["git", "init", "-q", root / name], check=True)
    origin = f"https://example.org/acme/{name}.git"
    subprocess.run(["git", "-C", root / name, "remote", "add", "origin", origin], check=True)
    for file, text in files.items():
        (root / name / file).write_text(text)
    return root / name


def rule_file(*rules, persona="team"):
    return json.dumps({"persona": persona, "version": 1, "rules": rules})


def stated(text, id, **fields):
    origin = {"id": id, "domain": "io", "derivation": "explicit", "confidence": 0.5}
    return {
        "rule": text,
        "category": "general",
        "provenance": origin | fields.pop("origin", {}),
        **fields,
    }


def proposal(text):
    graph.ingest_emissions()
    return [each.rule.provenance.id for each in graph.review_rules() if each.rule.rule == text]


def hand_over():
    graph.ingest_emissions()
    graph.publish_seed(graph.project_seed())
    buildlog.buildlog_ingest_seeds()


team = rule_file(
    {"rule": "Acknowledge last", "id": "rule:ack", "x_team": "core"},
    {"rule": "Keep prices in cents", "projects": ["shop"], "paths": ["billing/**"]},
)
local = rule_file({"rule": "From a file"}, persona="local")
shop = repository("shop", {"team.json": team, "local.json": local, "AGENTS.md": "- Run make\n"})
blog = repository("blog", {})
os.chdir(shop)
graph.import_rules(["team.json"])
graph.import_rule_sets([each.rule_set for each in read_instruction_files(["AGENTS.md"])])
buildlog.buildlog_import_seed("local.json")
theirs = {"persona": "theirs", "version": 3, "rules": [stated("From a producer", "p1")]}
interop.write_seed_to_pending(theirs | {"metadata": {"source": "wiki", "rule_count": 1}}, "p", "io")
hand_over()

for outcome in ("accepted", "accepted", "accepted", "rejected"):
    buildlog.start_session("lost_message", session="ci")
    buildlog.end_session(outcome)
buildlog.start_session("lost_message")
buildlog.log_mistake(
    "lost_message", "An order vanished", corrected_by_rule="rule:ack", resolution_action="Store it"
)
buildlog.end_session("rejected")
for text in ("use utc", "Skip the tests", "Still waiting", "Still waiting", "The door is Hunter2"):
    buildlog.learn_from_review([{"rule_learned": text}])
graph.approve_rules(proposal("use utc"), text="Store times in UTC")
graph.reject_rules(proposal("Skip the tests"))
graph.reject_rules(proposal("The door is Hunter2"), erase=True)
buildlog.erase_texts(["The door is Hunter2"])
buildlog.set_project_scope(["team"], folder=blog)
hand_over()
buildlog.start_session("left_open")

# Valid, since a manifest's rule may have any other field. It broke `rules review`.
mistyped = {"context": None, "tags": "a", "paths": [1], "pinned": True, "origin": {"evidence": 7}}
metadata = {"source": "other", "emitted_at": "2026-02-06T12:00:00Z"}
manifest = {"source_id": "other:x", "domain": "io", "concepts": [], "edges": []}
manifest["rules"] = [stated("Mistyped", "m1", **mistyped)]
manifest["metadata"] = metadata | {"project_id": "x", "mistake_id": "1"}
interop.publish_emissions([manifest], "mistake_manifest", "x")
graph.ingest_emissions()

shutil.rmtree(root / ".buildlog/emissions")
(root / ".buildlog/emissions").touch()
buildlog.log_mistake("unsent", "This manifest stayed in the outbox", folder=blog)

for store in (".qortex/interop-graph.db", ".buildlog/interop-buildlog.db"):
    shutil.copy(root / store, HERE / "0.2.0")
shutil.rmtree(root)
