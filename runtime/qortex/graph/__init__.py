"""The producing end: a store of concepts, edges and rules that projects seeds."""

from qortex.graph.exporting import export_rules
from qortex.graph.importing import Imported, RuleSet, import_rule_sets, import_rules, read_rule_set
from qortex.graph.intake import Intake, ingest_emissions
from qortex.graph.loading import Loaded, load_into_buildlog
from qortex.graph.projection import SeedTooLarge, project_seed, publish_seed, render_seed
from qortex.graph.review import approve_rules, reject_rules, remove_rules, review_rules
from qortex.graph.rules import RuleRecord, RuleStory, UnknownRule, list_rules, show_rule
from qortex.graph.store import UnknownDomain

__all__ = [
    "Imported",
    "Intake",
    "Loaded",
    "RuleRecord",
    "RuleSet",
    "RuleStory",
    "SeedTooLarge",
    "UnknownDomain",
    "UnknownRule",
    "approve_rules",
    "export_rules",
    "import_rule_sets",
    "import_rules",
    "ingest_emissions",
    "list_rules",
    "load_into_buildlog",
    "project_seed",
    "publish_seed",
    "read_rule_set",
    "reject_rules",
    "remove_rules",
    "render_seed",
    "review_rules",
    "show_rule",
]
