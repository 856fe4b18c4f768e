"""The class `Graph`, and its methods as functions on the default root."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from qortex._rulebase import backup
from qortex._rulebase.database import GraphStore, Store
from qortex._rulebase.functions import on_default_root
from qortex._system.files import StrPath
from qortex.graph import (
    checkouts,
    erasing,
    exporting,
    importing,
    intake,
    loading,
    projection,
    projects,
    publishing,
    review,
    rules,
    sitting,
)

P = ParamSpec("P")
T = TypeVar("T")


def _published(change: Callable[Concatenate[Store, P], T]) -> Callable[Concatenate[Store, P], T]:
    """Wrap a change, so that a graph which keeps its projection current publishes it."""

    @wraps(change)
    def method(store: Store, /, *args: P.args, **kwargs: P.kwargs) -> T:
        result = change(store, *args, **kwargs)
        if not kwargs.get("dry_run") and publishing.keeps_current(store):
            publishing.publish_changes(store)
        return result

    return method


class Graph(GraphStore):
    """The store of a team's rules, and its spools. `root` stands for `~`.

    It holds no connection, so one object can serve any number of threads.
    """

    import_rules = _published(importing.import_rules)
    import_rule_sets = _published(importing.import_rule_sets)
    forget_source = _published(importing.forget_source)
    forget_project = _published(projects.forget_project)
    rename_project = _published(checkouts.rename_project)
    ingest_emissions = _published(intake.ingest_emissions)
    approve_rules = _published(review.approve_rules)
    reject_rules = _published(review.reject_rules)
    erase_rules = review.erase_rules
    remove_rules = _published(review.remove_rules)
    erase_texts = erasing.erase_texts
    backup = backup.backup
    changed_files = checkouts.changed_files
    list_rules = rules.list_rules
    show_rule = rules.show_rule
    review_rules = rules.review_rules
    examine_rules = rules.examine_rules
    export_rules = exporting.export_rules
    project_seed = projection.project_seed
    publish_seed = projection.publish_seed
    load_into_buildlog = loading.load_into_buildlog
    keep_current = publishing.keep_current
    keeps_current = publishing.keeps_current
    sitting = sitting.sitting
    publish_changes = publishing.publish_changes
    sync = publishing.sync
    status = publishing.status

    def restore(self, folder: StrPath) -> list[Path]:
        """Put a backup in place of both stores, and take in what the spools have kept since."""
        restored = backup.restore(self, folder)
        self.sync()
        return restored


import_rules = on_default_root(Graph, Graph.import_rules)
import_rule_sets = on_default_root(Graph, Graph.import_rule_sets)
ingest_emissions = on_default_root(Graph, Graph.ingest_emissions)
approve_rules = on_default_root(Graph, Graph.approve_rules)
reject_rules = on_default_root(Graph, Graph.reject_rules)
remove_rules = on_default_root(Graph, Graph.remove_rules)
list_rules = on_default_root(Graph, Graph.list_rules)
show_rule = on_default_root(Graph, Graph.show_rule)
review_rules = on_default_root(Graph, Graph.review_rules)
export_rules = on_default_root(Graph, Graph.export_rules)
project_seed = on_default_root(Graph, Graph.project_seed)
publish_seed = on_default_root(Graph, Graph.publish_seed)
load_into_buildlog = on_default_root(Graph, Graph.load_into_buildlog)
