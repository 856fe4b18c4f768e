"""The class `Buildlog`, and its methods as functions on the default root."""

from collections.abc import Iterable
from pathlib import Path

from qortex._rulebase import backup
from qortex._rulebase.database import BuildlogStore
from qortex._rulebase.functions import on_default_root
from qortex._rulebase.sweeping import Erasure
from qortex._system.files import StrPath
from qortex.buildlog import (
    choices,
    lessons,
    mistakes,
    outbox,
    reports,
    rule_imports,
    seeds,
    sessions,
)


class Buildlog(BuildlogStore):
    """The store and the spools of a coding agent's tool. `root` stands for `~`.

    It holds no connection, so one object can serve any number of threads.
    """

    import_seed = rule_imports.import_seed
    ingest_seeds = seeds.ingest_seeds
    forget_rules = rule_imports.forget_rules
    has_seeds = seeds.has_seeds
    project_scope = choices.project_scope
    set_project_scope = choices.set_project_scope
    read_instructions = choices.set_up_instructions
    rules = sessions.list_skills
    start_session = sessions.start_session
    end_session = sessions.end_session
    session = sessions.get_session
    recent_sessions = sessions.recent_sessions
    log_mistake = mistakes.log_mistake
    list_mistakes = mistakes.list_mistakes
    learn_from_review = lessons.learn_from_review
    make_report = reports.make_report
    rule_standings = reports.rule_standings
    unsent = outbox.unsent
    backup = backup.backup

    # These two change the graph's store as well, and only the graph knows what it must publish.
    def erase_texts(
        self, texts: Iterable[str], *, dry_run: bool = False, force: bool = False
    ) -> Erasure:
        """As `Graph.erase_texts`."""
        from qortex.graph import Graph

        return Graph(self.root).erase_texts(texts, dry_run=dry_run, force=force)

    def restore(self, folder: StrPath) -> list[Path]:
        """As `Graph.restore`."""
        from qortex.graph import Graph

        return Graph(self.root).restore(folder)


buildlog_import_seed = on_default_root(Buildlog, Buildlog.import_seed)
buildlog_ingest_seeds = on_default_root(Buildlog, Buildlog.ingest_seeds)
buildlog_gauntlet_rules = on_default_root(Buildlog, Buildlog.rules)
forget_rules = on_default_root(Buildlog, Buildlog.forget_rules)
project_scope = on_default_root(Buildlog, Buildlog.project_scope)
set_project_scope = on_default_root(Buildlog, Buildlog.set_project_scope)
start_session = on_default_root(Buildlog, Buildlog.start_session)
end_session = on_default_root(Buildlog, Buildlog.end_session)
log_mistake = on_default_root(Buildlog, Buildlog.log_mistake)
list_mistakes = on_default_root(Buildlog, Buildlog.list_mistakes)
learn_from_review = on_default_root(Buildlog, Buildlog.learn_from_review)
make_report = on_default_root(Buildlog, Buildlog.make_report)
rule_standings = on_default_root(Buildlog, Buildlog.rule_standings)
erase_texts = on_default_root(Buildlog, Buildlog.erase_texts)
