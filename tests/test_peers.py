"""Exchanges fresh files with the real qortex and buildlog, each in an environment of its own."""

import json
import os
import textwrap

import pytest

from qortex import buildlog, graph, interop
from qortex._rulebase.projects import find_project
from tests.apps.rulebase.support import repository, served
from tests.environments import REAL_BUILDLOG, REAL_QORTEX, make_environment, run
from tests.support import CHECKOUT, Emissions, Seeds, qortex, rule, seed

pytestmark = pytest.mark.peers

TEXTS = ["Give each call a deadline", "1e3", "no", "Größe: 文字 🚀\n  # kept\u2028"]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "buildlog").mkdir()
    monkeypatch.chdir(tmp_path)


def script_runner(programs):
    def execute(script, *arguments):
        code = "import json, sys, pathlib\n" + textwrap.dedent(script)
        return json.loads(
            run(programs / "python", "-c", code, *map(json.dumps, arguments)).splitlines()[-1]
        )

    return execute


@pytest.fixture(scope="module")
def real_qortex(tmp_path_factory):
    return script_runner(make_environment(tmp_path_factory.mktemp("qortex"), REAL_QORTEX))


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return make_environment(tmp_path_factory.mktemp("buildlog"), REAL_BUILDLOG)


@pytest.fixture(scope="module")
def real_buildlog(programs):
    return script_runner(programs)


INGEST_SEEDS = """
    from buildlog.interop import ingest_pending
    from buildlog.seeds import load_all_seeds
    [result] = ingest_pending()
    rules = [r.rule for s in load_all_seeds(pathlib.Path(".buildlog/seeds")).values() for r in s.rules]
    print(json.dumps([result.ingested, result.failed, result.skipped, rules]))
"""


def import_rules(tmp_path, rules):
    (tmp_path / "rules.json").write_text(json.dumps(seed(*rules)))
    graph.import_rules([tmp_path / "rules.json"])


def test_our_seed_goes_into_the_real_buildlog(real_buildlog, tmp_path):
    import_rules(tmp_path, [rule(text, id=f"rule:{n}") for n, text in enumerate(TEXTS)])
    graph.publish_seed(graph.project_seed("io", persona="règles d'équipe"))
    assert real_buildlog(INGEST_SEEDS) == [1, 0, 0, TEXTS]
    assert [event.event for event in interop.read_signals()] == [
        "projection_complete",
        "seed_ingested",
    ]


@pytest.mark.parametrize(("count", "length"), [(501, 10), (120, 10_000)])
def test_largest_seed_that_we_publish_suits_the_real_buildlog(
    real_buildlog, tmp_path, count, length
):
    import_rules(tmp_path, [rule(f"{n}".ljust(length, "x"), id=f"r{n}") for n in range(count)])
    with pytest.raises(graph.SeedTooLarge) as refused:
        graph.publish_seed(graph.project_seed())
    top = int(str(refused.value).partition("--top ")[2].split()[0])
    graph.publish_seed(graph.project_seed(top=top))
    interop.write_seed_to_pending(graph.project_seed(top=top + 1), "over", "io")
    assert real_buildlog(INGEST_SEEDS)[:3] == [1, 1, 0]
    [(_, cause)] = interop.list_failed_seeds()
    assert "too" in cause.lower()


def test_real_qortexs_seed_goes_into_ours(real_qortex):
    count = real_qortex(
        """
        from qortex.core.memory import InMemoryBackend
        from qortex.core.models import ConceptEdge, ConceptNode, ExplicitRule, RelationType
        from qortex.interop import write_seed_to_pending
        from qortex.projectors.enrichers.template import TemplateEnricher
        from qortex.projectors.projection import Projection
        from qortex.projectors.sources.flat import FlatRuleSource
        from qortex.projectors.targets.buildlog_seed import BuildlogSeedTarget
        backend = InMemoryBackend()
        backend.connect()
        backend.create_domain("net")
        for name in ("Retry", "Timeout"):
            backend.add_node(ConceptNode(id=name, name=name, description=name, domain="net", source_id="s"))
        backend.add_edge(ConceptEdge(source_id="Retry", target_id="Timeout", relation_type=RelationType.REQUIRES))
        for n, text in enumerate(json.loads(sys.argv[1])):
            backend.add_rule(ExplicitRule(id=f"rule:{n}", text=text, domain="net", source_id="s"))
        projection = Projection(
            source=FlatRuleSource(backend=backend), enricher=TemplateEnricher(), target=BuildlogSeedTarget()
        )
        seed = projection.project(domains=["net"])
        write_seed_to_pending(seed, "qortex", "net")
        print(len(seed["rules"]))
        """,
        TEXTS,
    )
    texts = [skill.rule for skill in buildlog.buildlog_gauntlet_rules()]
    assert len(texts) == count > len(TEXTS)
    assert set(TEXTS) < set(texts)
    assert Seeds().names("failed") == []
    events = real_qortex(
        """
        from qortex.interop import read_signals
        print(json.dumps([event.event for event in read_signals()]))
        """
    )
    assert events == ["projection_complete", "seed_ingested"]


def test_our_emissions_go_into_the_real_qortex(real_qortex):
    interop.write_seed_to_pending(seed(rule(id="rule:close")), "p", "io")
    buildlog.start_session()
    first = buildlog.log_mistake("leak", "A file stayed open", related_concepts=["文字"])
    second = buildlog.log_mistake(
        "leak", "Again", relation_to_prior={"id": first.id, "type": "escalation"}
    )
    buildlog.end_session("accepted")
    buildlog.learn_from_review([{"category": "workflow", "rule_learned": TEXTS[3]}])
    files, failed, edges, rules = real_qortex(
        """
        from qortex.ingest_emissions import aggregate_emissions
        result = aggregate_emissions(include_pending=True)
        edges = [[e.source_id, e.relation_type.value, e.target_id] for e in result.edges]
        print(json.dumps([result.files_processed, result.files_failed, edges, [r.text for r in result.rules]]))
        """
    )
    assert (files, failed, rules) == (4, 0, [TEXTS[3].strip()])
    assert [second.node, "refines", first.node] in edges
    assert [first.node, "uses", "文字"] in edges
    assert [first.node, "challenges", "rule:close"] in edges


def test_real_buildlogs_emissions_go_into_ours(real_buildlog, tmp_path, home):
    import_rules(tmp_path, [rule(TEXTS[0], id="rule:deadline")])
    graph.publish_seed(graph.project_seed())
    real_buildlog(INGEST_SEEDS)
    real_buildlog(
        """
        import time
        from buildlog.core.operations import end_session, learn_from_review, log_mistake, start_session
        from buildlog.seeds import generate_rule_id
        here = pathlib.Path("buildlog")
        start_session(here, error_class="timeout")
        theirs = generate_rule_id("qortex", json.loads(sys.argv[1]))
        first = log_mistake(here, "timeout", "It hung", corrected_by_rule=theirs, resolution_action="Set one")
        end_session(here)  # This moves the emissions so far to processed/.
        time.sleep(1)  # Within one second, it would reuse a file name.
        log_mistake(here, "timeout", "Again", relation_to_prior={"id": first.mistake_id, "type": "regression"})
        learn_from_review(here, [dict(severity="major", category="workflow", description="d", rule_learned="Review twice")])
        print(0)
        """,
        TEXTS[0],
    )
    assert Emissions().names("processed")
    assert graph.ingest_emissions().failed == 0
    assert {record.rule.rule for record in graph.review_rules()} == {"Set one", "Review twice"}
    assert [(each.rule.rule, each.named, each.challenges) for each in graph.list_rules()] == [
        (TEXTS[0], 1, 0)
    ]
    verdicts = [*map(interop.check_file, home.glob(".buildlog/emissions/*/*.json"))]
    assert len(verdicts) > 4
    assert [verdict for verdict in verdicts if verdict.problems] == []


SERVED = """
    from buildlog.core.operations import get_gauntlet_rules
    personas = json.loads(get_gauntlet_rules().formatted)
    print(json.dumps({name: [r["rule"] for r in each["rules"]] for name, each in personas.items()}))
"""


def test_real_buildlog_serves_the_newest_projection_after_load(real_buildlog, programs, tmp_path):
    scoped = rule("Only for the shop", projects=["shop"])
    import_rules(tmp_path, [rule("Indent with 2 spaces"), rule("Stays"), scoped])
    graph.publish_seed(graph.project_seed())
    real_buildlog(INGEST_SEEDS)
    assert real_buildlog(SERVED) == {"qortex": ["Indent with 2 spaces", "Stays"]}

    import_rules(tmp_path, [rule("Indent with 4 spaces"), rule("Stays"), rule(TEXTS[3]), scoped])
    graph.publish_seed(graph.project_seed())
    assert real_buildlog(INGEST_SEEDS)[0] == 1
    assert real_buildlog(SERVED) == {"qortex": ["Indent with 2 spaces", "Stays"]}

    path = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    done = qortex("project", "buildlog", "--load", env=os.environ | path)
    assert done.stdout == "buildlog now serves 3 rules; 1 retired\n"
    assert real_buildlog(SERVED) == {"qortex": ["Stays", "Indent with 4 spaces", TEXTS[3]]}


def test_load_keeps_buildlogs_own_rules_and_retires_only_what_it_covers(
    real_buildlog, programs, tmp_path
):
    import_rules(tmp_path, [rule("Disk"), rule("Net", id="net", domain="net")])
    graph.load_into_buildlog(graph.project_seed(persona="old"), programs / "python")
    graph.remove_rules(["net"])
    graph.load_into_buildlog(graph.project_seed("net"), programs / "python")
    served = real_buildlog(SERVED)
    assert served.pop("old") == ["Disk"]
    assert "security_karen" in served


def test_load_under_a_built_in_persona_keeps_its_rules(real_buildlog, programs, tmp_path):
    built_in = real_buildlog(SERVED)["security_karen"]
    import_rules(tmp_path, [rule("Ours")])
    loaded = graph.load_into_buildlog(
        graph.project_seed(persona="security_karen"), programs / "python"
    )
    assert (loaded.rules, loaded.retired) == (1, 0)
    assert real_buildlog(SERVED)["security_karen"] == [*built_in, "Ours"]


def test_load_leaves_off_what_a_person_switched_off_but_not_what_it_retired(
    real_buildlog, programs, tmp_path
):
    def load(*texts):
        import_rules(tmp_path, [*map(rule, texts)])
        return graph.load_into_buildlog(graph.project_seed(), programs / "python")

    load("Unwanted", "Paused", "Stays")
    switch_off = """
        from buildlog import seeds, storage
        print(json.dumps(storage.get_backend()[0].deactivate_gauntlet_rule(seeds.generate_rule_id("qortex", "Unwanted"))))
    """
    assert real_buildlog(switch_off)
    load("Unwanted", "Stays")
    assert load("Unwanted", "Paused", "Stays") == graph.Loaded(2, 0, 0, 1)
    assert real_buildlog(SERVED)["qortex"] == ["Paused", "Stays"]


def test_load_refuses_legacy_files_in_which_it_could_store_nothing(programs, tmp_path):
    (tmp_path / "buildlog/.buildlog").mkdir()
    (tmp_path / "buildlog/.buildlog/promoted.json").write_text("{}")
    import_rules(tmp_path, [rule()])
    with pytest.raises(interop.InteropError, match="buildlog migrate"):
        graph.load_into_buildlog(graph.project_seed(), programs / "python")


def test_real_buildlog_copies_no_other_repositorys_instructions(real_buildlog, tmp_path):
    (file := repository("private") / "AGENTS.md").write_text("- Deploy with the hidden script\n")
    qortex("rules", "import", file)
    import_rules(tmp_path, [rule("Shared")])
    graph.publish_seed(graph.project_seed())
    assert real_buildlog(INGEST_SEEDS) == [1, 0, 0, ["Shared"]]
    [copy] = (tmp_path / ".buildlog/seeds").iterdir()
    assert "hidden" not in copy.read_text()


@pytest.mark.parametrize("by_itself", [False, True])
def test_real_buildlog_copies_no_rule_that_is_for_other_projects(
    real_buildlog, tmp_path, by_itself
):
    import_rules(
        tmp_path, [rule("Shared"), rule("Use the hidden door", id="h", projects=["vault"])]
    )
    if by_itself:
        graph.Graph().keep_current()
    else:
        graph.publish_seed(graph.project_seed())
    assert real_buildlog(INGEST_SEEDS) == [1, 0, 1, ["Shared"]]
    [copy] = (tmp_path / ".buildlog/seeds").iterdir()
    assert "hidden" not in copy.read_text()
    vault = repository("vault", "https://example.org/acme/vault.git")
    assert served(folder=vault) == ["Shared", "Use the hidden door"]


def test_real_buildlog_copies_no_such_rule_from_a_seed_that_was_published_by_hand(
    real_buildlog, tmp_path, home
):
    import_rules(tmp_path, [rule("Shared"), rule("Use the hidden door", id="h", projects=["v"])])
    qortex("project", "buildlog", "--output", home / "seed.yaml")
    qortex("interop", "publish", home / "seed.yaml")
    assert real_buildlog(INGEST_SEEDS) == [1, 0, 1, ["Shared"]]
    [copy] = (tmp_path / ".buildlog/seeds").iterdir()
    assert "hidden" not in copy.read_text()


def test_real_buildlog_is_left_only_the_newest_of_the_seeds_that_it_skips(real_buildlog, tmp_path):
    for number in range(4):
        import_rules(tmp_path, [rule("Shared"), rule(f"Door {number}", id="h", projects=["vault"])])
        newest = graph.publish_seed(graph.project_seed())
        assert real_buildlog(INGEST_SEEDS)[:3] == [1, 0, 1]
    assert interop.list_pending_seeds() == [newest]
    vault = repository("vault", "https://example.org/acme/vault.git")
    assert served(folder=vault) == ["Shared", "Door 3"]


def test_real_buildlogs_approved_lesson_comes_back_to_it(real_buildlog, programs):
    real_buildlog(
        """
        from buildlog.core.operations import learn_from_review
        learn_from_review(pathlib.Path("buildlog"), [dict(severity="major", category="workflow", description="d", rule_learned="Review twice")])
        print(0)
        """
    )
    graph.ingest_emissions()
    graph.approve_rules(each.rule.provenance.id for each in graph.review_rules())
    graph.load_into_buildlog(graph.project_seed(), programs / "python")
    assert real_buildlog(SERVED)["qortex"] == ["Review twice"]


def test_real_buildlogs_accepted_sessions_count_for_their_rules(real_buildlog, programs, tmp_path):
    import_rules(tmp_path, [rule(TEXTS[0])])
    graph.publish_seed(graph.project_seed())
    real_buildlog(INGEST_SEEDS)
    graph.load_into_buildlog(graph.project_seed(), programs / "python")
    real_buildlog(
        """
        import time
        from buildlog.core.operations import end_session, log_mistake, log_reward, start_session
        here = pathlib.Path("buildlog")
        for has_mistake, outcome in [(False, "accepted"), (True, "accepted"), (False, None)]:
            start_session(here)
            if has_mistake:
                log_mistake(here, "timeout", "It hung")
            if outcome:
                log_reward(here, outcome)
            end_session(here)
            time.sleep(1)  # Within one second, it would reuse a file name.
        print(0)
        """
    )
    assert graph.ingest_emissions().failed == 0
    assert [(each.supports, each.challenges) for each in graph.list_rules()] == [(2, 1)]


def test_what_the_real_buildlog_passes_on_from_an_agent_is_ingested(real_buildlog, tmp_path):
    import_rules(tmp_path, [rule(id="rule:cited")])
    real_buildlog(
        """
        from buildlog.mcp.tools import buildlog_gauntlet_issues, buildlog_log_mistake
        odd = dict(severity=3, description=None, location=["a.py:1"], rules_consulted="rule:a")
        buildlog_gauntlet_issues([odd, dict(severity=None, rules_consulted=["rule:cited"])], -1)
        buildlog_log_mistake("a", "b", relation_to_prior={"id": None, "type": "escalation"})
        print(0)
        """
    )
    intake = graph.ingest_emissions()
    assert (intake.emissions, intake.failed) == (2, 0)
    assert [each.named for each in graph.list_rules()] == [1]


@pytest.mark.parametrize("origin", [None, "git@example.org:team/shop.git"])
def test_project_answers_to_the_real_buildlogs_id(real_buildlog, origin):
    shop = repository("shop", origin)
    theirs = """
        from buildlog.storage import get_project_id
        print(json.dumps(get_project_id(pathlib.Path(json.loads(sys.argv[1])))))
    """
    project = find_project(shop)
    assert real_buildlog(theirs, str(shop)) in {project.id, *project.aliases}


def test_we_run_in_one_environment_with_the_real_buildlog(tmp_path):
    programs = make_environment(tmp_path / "both", REAL_BUILDLOG, CHECKOUT)
    run(programs / "qortex", "interop", "publish", CHECKOUT / "docs/examples/queue_rules.yaml")
    execute = script_runner(programs)
    assert execute(INGEST_SEEDS)[:3] == [1, 0, 0]
    both = """
        import qortex.buildlog
        from buildlog.core.operations import log_mistake, start_session
        start_session(pathlib.Path("buildlog"))
        log_mistake(pathlib.Path("buildlog"), "theirs", "d")
        print(json.dumps(qortex.buildlog.log_mistake("ours", "d").error_class))
    """
    assert execute(both) == "ours"
    assert json.loads(run(programs / "qortex", "ingest", "emissions", "--json"))["emissions"] == 2
