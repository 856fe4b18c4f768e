"""Wrote the two stores in 0.1.0/, from invented data. It runs only under release 0.1.0.

PYTHONPATH=OLD/runtime:OLD/generated/python python make_0_1_0.py
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

from qortex import buildlog, graph
from qortex.contracts import Edge

SHOP, BLOG = "0123456789ab", "ba9876543210"

root = Path(tempfile.mkdtemp())
os.environ |= {"QORTEX_ROOT": str(root), "QORTEX_PROJECT": SHOP}


def write(name, document):
    (root / name).write_text(json.dumps(document))
    return root / name


def stated(text, id, confidence, **fields):
    origin = {"id": id, "domain": "messaging", "derivation": "explicit", "confidence": confidence}
    return {"rule": text, "category": "reliability", "provenance": origin, **fields}


def hand_over():
    graph.ingest_emissions()
    graph.publish_seed(graph.project_seed())
    buildlog.buildlog_ingest_seeds()


rules = [
    stated("Acknowledge last", "rule:ack", 0.9, x_team="core"),
    stated("Make handlers idempotent", "rule:twice", 0.8, paths="src/**"),
]
metadata = {"source": "manual", "rule_count": 2}
curated = {"persona": "style", "version": 1, "rules": [{"rule": "Indent with 2 spaces"}]}
graph.import_rules(
    [
        write("seed.json", {"persona": "p", "version": 1, "rules": rules, "metadata": metadata}),
        write("style.json", curated),
    ]
)
hand_over()

for outcome in ("accepted", "accepted", "accepted", "rejected"):
    buildlog.start_session("lost_message")
    buildlog.end_session(outcome)
registry = buildlog.EdgeMapperRegistry()
registry.register(
    lambda _: [
        Edge(source_id="Retry", target_id="Timeout", relation_type="requires", confidence=0.4)
    ],
    "concepts",
)
buildlog.start_session("lost_message")
buildlog.log_mistake(
    "lost_message",
    "An order vanished",
    corrected_by_rule="rule:ack",
    resolution_action="export DATABASE_URL=postgres://invented",
    registry=registry,
)
buildlog.end_session("rejected")
for text in ("Cap redeliveries", "Cap redeliveries", "cap  redeliveries."):
    buildlog.learn_from_review([{"category": "architectural", "rule_learned": text}])
buildlog.start_session("left_open")
hand_over()

os.environ["QORTEX_PROJECT"] = BLOG
buildlog.learn_from_review([{"rule_learned": "Escape the title"}])
graph.ingest_emissions()
shutil.rmtree(root / ".buildlog/emissions")
(root / ".buildlog/emissions").touch()
buildlog.log_mistake("unsent", "This manifest stayed in the outbox")

for store in (".qortex/interop-graph.db", ".buildlog/interop-buildlog.db"):
    shutil.copy(root / store, Path(__file__).with_name("0.1.0"))
