"""Run by the real buildlog's own Python, with a projection as JSON on stdin.

It uses only the standard library and buildlog's public functions, and prints how many of the
seed's rules buildlog serves, how many it retired, and how many a person had switched off there.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any


def main() -> None:
    import yaml
    from buildlog import seeds, storage  # type: ignore[import-not-found]

    seed = json.load(sys.stdin)
    covers, persona = seed["metadata"]["covers"], seed["persona"]
    backend, _ = storage.get_backend()
    if not isinstance(backend, storage.SQLiteBackend):
        sys.exit("it keeps this project in its legacy files; run `buildlog migrate` first")
    # buildlog loads its own rules only into an empty table, so they must go in first.
    seeds.load_rules(backend)
    before = backend.load_gauntlet_rules(active_only=False)
    off = {row["rule_id"] for row in before if not (row["active"] or _origin(row).get("retired"))}
    rules = {seeds.generate_rule_id(persona, rule["rule"]): rule for rule in seed["rules"]}
    seed["rules"] = [rule for rule_id, rule in rules.items() if rule_id not in off]
    for rule in seed["rules"]:
        rule["provenance"]["graph"] = covers["graph"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "seed.yaml").write_text(yaml.safe_dump(seed))
        seeds.import_seeds_to_db(backend, Path(folder))
    graphs, retired = {covers["graph"], *covers.get("replaces", ())}, 0
    for row in before:
        origin = _origin(row)
        # A rule from a pending seed names no graph, but has a derivation, unlike buildlog's own.
        came_pending = (
            row["persona"] == persona and "graph" not in origin and "derivation" in origin
        )
        is_covered = "domain" not in covers or origin.get("domain") == covers["domain"]
        is_ours = is_covered and (came_pending or origin.get("graph") in graphs)
        if row["active"] and is_ours and row["rule_id"] not in rules:
            marked = origin | {"retired": True}
            retired += backend.update_gauntlet_rule(row["rule_id"], active=0, provenance=marked)
    served = sum(row["rule_id"] in rules for row in backend.load_gauntlet_rules())
    print(served, retired, len(off & rules.keys()))


def _origin(row: dict[str, Any]) -> dict[str, Any]:
    origin = row["provenance"] or {}
    return dict(json.loads(origin) if isinstance(origin, str) else origin)


if __name__ == "__main__":
    main()
