import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from qortex import buildlog, interop
from tests.apps.rulebase.support import command, curated, learn, publish, repository, served, write
from tests.support import Seeds, rule, seed


def test_rules_pick_up_pending_seeds_sanitized_and_ranked():
    publish(rule("low", confidence=0.1), rule("hi\x1b\u202egh", confidence=0.9), persona="a")
    publish(rule("middle"), rule(" \n"), persona="b")
    Seeds().drop("bad.yaml", b"[")
    assert (served(), served("b")) == (["high", "middle", "low"], ["middle"])
    assert [len(interop.list_processed_seeds()), len(interop.list_failed_seeds())] == [2, 1]


def test_seed_that_another_consumer_took_first_is_served_too():
    publish(rule("Taken"))
    interop.consume_seeds(lambda _: None)
    assert served() == ["Taken"]


@pytest.mark.parametrize("order", [*itertools.permutations(range(3))])
def test_newest_seed_wins_whatever_the_arrival_order(order):
    ages = [
        (1, "2026-01-01T12:00:00+05:00"),
        (1, "2026-01-01T08:00:00Z"),
        (2, "2025-01-01T00:00:00Z"),
    ]
    publish(rule("other domain", domain="other", confidence=0))
    for count, index in enumerate(order, 1):
        publish(rule(str(index)), version=ages[index][0], projected_at=ages[index][1])
        assert served() == [str(max(order[:count])), "other domain"]


def test_seed_that_is_passed_over_gets_a_warning(caplog):
    publish(version=2)
    publish(version=1)
    served()
    assert [record.message.partition(": ")[2] for record in caplog.records] == [
        "a newer seed is stored for io"
    ]


def test_each_imported_file_keeps_its_own_rules_until_it_is_forgotten():
    first = write("first.json", curated("2 spaces", version=2))
    for path in (first, write("second.json", curated("Second"))):
        command("buildlog", "import-seed", path)
    assert served() == ["2 spaces", "Second"]
    write("first.json", curated("4 spaces"))
    assert command("buildlog", "import-seed", first).stdout == (
        "first.json: 1 rule for team; 1 retired\n"
    )
    assert served() == ["4 spaces", "Second"]
    command("buildlog", "forget", first)
    assert served() == ["Second"]
    assert "the personas are team" in command("buildlog", "forget", "tema", status=1).stderr


def test_unapproved_import_stays_in_its_project_and_displaces_nothing():
    shop, covers = repository("shop"), {"graph": "g"}
    publish(rule("Trusted", id="r"), covers=covers)
    served()
    claims = seed(rule("Agent's", id="r"), version=9, covers=covers)
    buildlog.buildlog_import_seed(write("theirs.json", claims), approved=False, folder=shop)
    skills = buildlog.buildlog_gauntlet_rules(folder=shop)
    assert [(each.rule, each.approved) for each in skills] == [
        ("Trusted", True),
        ("Agent's", False),
    ]
    assert served() == ["Trusted"]


def test_text_is_served_once_with_the_paths_of_all_its_rules():
    publish(rule("Write tests", paths=["*.go"]), persona="a")
    publish(rule("write tests.", id="b", domain="py", paths=["*.py"]), persona="b")
    [skill] = buildlog.buildlog_gauntlet_rules()
    assert skill.paths == ["*.go", "*.py"]


def test_every_repeated_option_counts():
    for name in "abc":
        publish(rule(name, domain=name), persona=name)
    for option in ("--domain", "--persona"):
        started = command("buildlog", "session", "start", option, "a", option, "b", "--json")
        assert sorted(each["rule"] for each in json.loads(started.stdout)["skills"]) == ["a", "b"]


def test_mistyped_domain_gets_a_warning(caplog):
    publish(rule(domain="messaging"))
    assert served(domains=["mesaging"]) == []
    assert "did you mean messaging?" in caplog.text


def test_project_stores_its_choice_which_hides_nothing_of_its_own(monkeypatch):
    monkeypatch.chdir(repository("shop", "git@example.org:team/webshop.git"))
    mine = rule("mine", domain="c", projects=["webshop"])
    publish(rule("a", domain="a"), rule("b", domain="b"), mine, rule("no", projects=["blog"]))
    learn("lesson")
    command("buildlog", "scope", "--domain", "a")
    assert served() == ["lesson", "a", "mine"]
    assert served(domains=["b"]) == ["lesson", "b"]
    assert served(folder=repository("other")) == ["a", "b"]
    assert "domains:   all" in command("buildlog", "scope", "--clear").stdout


@pytest.mark.parametrize(
    ("pattern", "path", "applies"),
    [
        ("*.py", "src/deep/a.py", True),
        ("Dockerfile", "ops/Dockerfile", True),
        ("**/x.py", "x.py", True),
        ("**/*.{ts,tsx}", "web/a.tsx", True),
        ("src/", "src/a/b.py", True),
        ("src/**", "src", True),
        ("**/*.yml", ".github/ci.yml", True),
        ("/setup.py", "sub/setup.py", False),
        ("src/*.py", "src/deep/a.py", False),
        ("*.py", "a.go", False),
    ],
)
def test_rule_with_paths_is_left_out_for_other_files(pattern, path, applies):
    shop = repository("shop")
    (shop / "src").mkdir()
    publish(rule("scoped", paths=[pattern]), rule("always"))
    expected = ["scoped", "always"] if applies else ["always"]
    assert served(paths=[path], folder=shop) == expected
    assert served(paths=[str(shop / path)], folder=shop / "src") == expected


def test_code_arrives_as_typed():
    code = "Check with:\n```make\ntest:\n\tmake lint && pytest tests/__init__.py\n\n# done\n```"
    publish(
        rule(code, id="a", category="ci", rationale=code),
        rule("Use `<T>` & *args", id="b", rationale="_h_"),
    )
    assert command("buildlog", "rules").stdout == (
        "1. [a] ci: Check with:\n"
        "   ```make\n"
        "   test:\n"
        "   \tmake lint && pytest tests/__init__.py\n"
        "\n"
        "   # done\n"
        "   ```\n"
        "2. [b] Use `<T>` & *args\n"
        "   - Why: _h_\n"
    )


PIECES = [
    *"\n\n\r\u2028\t  a`*-",
    "```",
    "~~~",
    "# ",
    "1. ",
    "---",
    "===",
    "> ",
    "<!--",
    "<pre>",
    "    ",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@settings(max_examples=400)
@given(TEXTS.filter(str.strip), TEXTS, st.booleans())
def test_no_text_breaks_out_of_its_list_item(text, note, cite):
    skill = buildlog.Skill("id", "p", "d", 1, text, "general", note, "", note, [])
    page = "\n".join(buildlog.markdown_item(skill, "- ", cite=cite) for _ in range(3))
    outer = [token.type for token in MarkdownIt().parse(page) if token.level < 2]
    assert outer == [
        "bullet_list_open",
        *["list_item_open", "list_item_close"] * 3,
        "bullet_list_close",
    ]


@pytest.mark.parametrize("text", ['"Done" means merged', "✅ Test first", "[Style](a.md) applies"])
def test_rule_that_opens_with_a_quote_a_symbol_or_a_link_stays_on_its_line(text):
    publish(rule(text) | {"context": "**Always:**"})
    [skill] = buildlog.buildlog_gauntlet_rules()
    assert buildlog.markdown_item(skill, cite=False) == f"- **Always:** {text}"
