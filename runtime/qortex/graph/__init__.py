"""The producing end: a store of concepts, edges and rules that projects seeds."""

from qortex.graph.intake import Intake, ingest_emissions
from qortex.graph.projection import SeedTooLarge, project_seed, publish_seed, render_seed
from qortex.graph.rules import Imported, RuleRecord, import_rules, list_rules, remove_rules
from qortex.graph.store import UnknownDomain

__all__ = [
    "Imported",
    "Intake",
    "RuleRecord",
    "SeedTooLarge",
    "UnknownDomain",
    "import_rules",
    "ingest_emissions",
    "list_rules",
    "project_seed",
    "publish_seed",
    "remove_rules",
    "render_seed",
]
