"""A new seed field, emission type or seed version is one hand-written file and one command.

`nox -s edited` runs every everyday check after the same edits.
"""

import json
import os
import shutil

from tests.codegen.edits import make_the_three_edits
from tests.codegen.folders import codegen
from tests.support import CHECKOUT, qortex, seed


def test_edited_contracts_break_nobody_and_are_used_at_once(tmp_path):
    contracts = shutil.copytree(CHECKOUT / "contracts", tmp_path / "contracts")
    make_the_three_edits(contracts)
    codegen(contracts, tmp_path / "generated", "--language", "python")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "generated/python")}

    def edited(*arguments, **options):
        return qortex(*arguments, env=environment, **options).stdout

    def saved(name, document):
        (tmp_path / name).write_text(json.dumps(document))
        return tmp_path / name

    edited("interop", "compat", contracts / "released", contracts)
    too_long = seed()
    too_long["rules"][0]["ticket"] = "far more than twelve"
    edited("interop", "validate", saved("long.json", too_long), status=1)
    assert "valid seed.v2" in edited(
        "interop", "validate", saved("two.json", seed(version="2027.1"))
    )

    edited(
        "emissions", "publish", "--type", "flaky_report", saved("report.json", {"suite": "cart"})
    )
    behind = edited("emissions", "publish", "--type", "learned_rules", saved("rules.json", seed()))
    edited("ingest", "emissions")
    assert not os.path.exists(behind.strip())
