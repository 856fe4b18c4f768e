"""Fills a scenario in for seeds or for emissions, so that one file tests both directions."""

import json
from string import Template
from typing import Any

import yaml


def fill_in(scenario: str, direction: dict[str, Any]) -> dict[str, Any]:
    """`direction` is an entry of cases/directions.json."""

    def expand(node: dict[str, Any]) -> Any:
        if "$document" in node:
            return direction["document"] | node["$document"]
        if "$text" in node:
            document = direction["document"] | node["$text"]
            if direction["words"]["EXT"] == ".json":
                return json.dumps(document) + "\n"
            return yaml.safe_dump(document, sort_keys=False)
        return node

    words = {name: json.dumps(word)[1:-1] for name, word in direction["words"].items()}
    return dict(json.loads(Template(scenario).safe_substitute(words), object_hook=expand))
