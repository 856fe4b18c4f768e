"""Words an edge between two concepts as a rule."""

from typing import Any

from qortex._rulebase.rule_files import RuleData

_TEMPLATES = {
    "contradicts": "Do not combine {source} with {target}: they work against each other",
    "requires": "Have {target} in place before you rely on {source}",
    "refines": "Where {target} is too coarse, reach for {source}",
    "implements": "Check {source} against what {target} promises",
    "part_of": "Review {target} as a whole when you change {source}",
    "uses": "Retest {source} after any change to {target}",
    "similar_to": "Apply what you learn about {source} to {target} as well",
    "alternative_to": "Weigh {target} before you settle on {source}",
    "supports": "Keep {source}, because {target} leans on it",
    "challenges": "Question {target} wherever {source} applies",
    "belongs_to": "Keep {source} within the bounds of {target}",
    "instance_of": "Hold {source} to the rules for {target}",
    "contains": "Account for {target} whenever you work on {source}",
}
_FOR_A_NEW_RELATION = "Bear in mind that {source} {relation} {target}"


def derive_rule(edge: dict[str, Any], domain: str) -> RuleData:
    source, target, relation = edge["source_id"], edge["target_id"], edge["relation_type"]
    template = _TEMPLATES.get(relation, _FOR_A_NEW_RELATION)
    return {
        "rule": template.format(source=source, target=target, relation=relation.replace("_", " ")),
        "category": "architectural",
        "provenance": {
            "id": f"derived:{source}->{target}:{relation}",
            "domain": domain,
            "derivation": "derived",
            "confidence": edge["confidence"],
            "source_concepts": [source, target],
            "relation_type": relation,
            "template_id": relation,
        },
    }
