"""Adds a seed field, an emission type and a seed version to a copy of our contracts."""

import json
import shutil
import sys
from pathlib import Path

from tests.codegen.folders import TEXT, contract, edit, record


def make_the_three_edits(contracts):
    second = shutil.copy(contracts / "seed.v1.schema.json", contracts / "seed.v2.schema.json")
    edit(second, lambda schema: schema["properties"].update(version=TEXT))
    edit(second, lambda schema: schema["examples"][0].update(version="2027.1"))

    field = {"ticket": TEXT | {"maxLength": 12}}
    edit(
        contracts / "seed.v1.schema.json",
        lambda s: s["definitions"]["Rule"]["properties"].update(field),
    )

    report = contract(record(["suite"], suite=TEXT), "FlakyReport", {"suite": "cart"})
    (contracts / "flaky_report.v1.schema.json").write_text(json.dumps(report))


if __name__ == "__main__":
    make_the_three_edits(Path(sys.argv[1]))
