"""Run by the real buildlog's own Python, with a projection as JSON on stdin.

It uses only the standard library and buildlog's public functions, and prints how many rules
it switched off.
"""

import json
import sys
import tempfile
from pathlib import Path


def main() -> None:
    import yaml
    from buildlog import seeds, storage  # type: ignore[import-not-found]

    seed = json.load(sys.stdin)
    covers, persona = seed["metadata"]["covers"], seed["persona"]
    backend, _ = storage.get_backend()
    # buildlog loads its own rules only into an empty table, so they must go in first.
    seeds.load_rules(backend)
    for rule in seed["rules"]:
        rule["provenance"]["graph"] = covers["graph"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "seed.yaml").write_text(yaml.safe_dump(seed))
        seeds.import_seeds_to_db(backend, Path(folder))
    current = {seeds.generate_rule_id(persona, rule["rule"]) for rule in seed["rules"]}
    retired = 0
    for row in backend.load_gauntlet_rules():
        origin = row["provenance"] or {}
        origin = json.loads(origin) if isinstance(origin, str) else origin
        is_ours = row["persona"] == persona or origin.get("graph") == covers["graph"]
        is_covered = "domain" not in covers or origin.get("domain") == covers["domain"]
        if is_ours and is_covered and row["rule_id"] not in current:
            retired += backend.deactivate_gauntlet_rule(row["rule_id"])
    print(retired)


if __name__ == "__main__":
    main()
