import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qortex._rulebase import search
from qortex._rulebase.similarity import cluster, nearest, reverses

PAYMENTS = "Send an idempotency key with every payment request"
OTHERS = [
    "Close each file that you open",
    "Keep migrations reversible",
    "Write documentation in the present tense",
    "Cap the number of retries",
    "データベースの接続を閉じる",
]


@pytest.fixture
def index_of():
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(
            f'CREATE VIRTUAL TABLE rule_words USING fts5(rule, detail, history, tokenize = "{search.TOKENIZER}")'
        )

        def filled(*rules):
            for number, rule in enumerate(rules):
                search.index_rule(db, number, rule)
            return db

        yield filled


@pytest.mark.parametrize(
    ("task", "best"),
    [
        ("the payments endpoint", 0),
        ("def build(idempotencyKey):", 0),
        ("MAX_RETRY = 3", 4),
        ("guide/intro.md", 3),
        ("接続を直して", 5),
    ],
)
def test_best_rule_is_found_by_prose_code_or_path(index_of, task, best):
    found = search.relevance(index_of(PAYMENTS, *OTHERS), task, range(6))
    assert next(iter(found.items())) == (best, 1)


def test_rule_is_found_by_the_mistakes_that_it_mended(index_of):
    db = index_of(PAYMENTS, *OTHERS)
    search.index_rule(db, 0, PAYMENTS, history="billing/charge.py: charged twice")
    assert [*search.relevance(db, "billing/refund.go", range(6))] == [0]


def test_rule_out_of_scope_does_not_set_the_scale(index_of):
    db = index_of(PAYMENTS, "Log each payment", *OTHERS)
    assert search.relevance(db, "idempotency key for a payment", [1]) == {1: 1}


@pytest.mark.parametrize("rules", [[PAYMENTS], [PAYMENTS, *OTHERS * 200]], ids=["one", "many"])
@pytest.mark.parametrize(
    ("task", "matches"),
    [
        ("Add idempotency keys to the refund endpoint", [0]),
        ("Bake a cake", []),
        ("commit this", []),
        ("retry failed payments", [0]),
        ("rotate the signing key of the staging cluster before friday", []),
        (" ".join(f"step{n}" for n in range(300)) + " idempotency key payment request", []),
        ("", []),
    ],
)
def test_match_is_clear_in_a_store_of_any_size(index_of, rules, task, matches):
    assert search.clear_matches(index_of(*rules), task, [0]) == matches


def test_long_reasons_do_not_hide_a_rule(index_of):
    db = index_of(PAYMENTS, *OTHERS)
    search.index_rule(db, 0, PAYMENTS, " ".join(f"reason{n}" for n in range(200)))
    assert search.clear_matches(db, "send the refund payment", range(6)) == [0]


def test_everyday_word_alone_is_no_match(index_of):
    db = index_of("Kafka consumers commit offsets after processing", *OTHERS)
    assert search.clear_matches(db, "commit", range(6)) == []


@pytest.mark.parametrize(
    ("rule", "task", "other"),
    [
        ("Attach a re\u0301sume\u0301", "the résumé", "the sume"),
        ("Attach a résumé", "the re\u0301sume\u0301", "the sume"),
        ("किताब बंद करें", "किताब", "कुतुब"),
    ],
)
def test_word_is_not_cut_at_its_marks(index_of, rule, task, other):
    db = index_of(rule, *OTHERS)
    assert search.clear_matches(db, task, range(6)) == [0]
    assert search.relevance(db, other, range(6)) == {}


@pytest.mark.parametrize("in_rule", ["GraphQL", "graphql", "GRAPHQL"])
@pytest.mark.parametrize("in_task", ["GraphQL", "graphql", "Graphql"])
def test_name_matches_however_it_is_capitalised(index_of, in_rule, in_task):
    db = index_of(f"Batch the loads of {in_rule}", *OTHERS)
    assert search.clear_matches(db, f"move this to {in_task}", range(6)) == [0]


def test_file_ending_finds_the_rule_that_names_its_language(index_of):
    db = index_of("Turn on strict mode in TypeScript", *OTHERS)
    assert [*search.relevance(db, "src/cart.ts", range(6))] == [0]


def test_wordings_that_differ_in_capitals_are_one_group():
    assert cluster(["Prefer PostgreSQL", "Prefer postgresql", *OTHERS])[:2] == [0, 0]


@pytest.mark.parametrize(
    ("task", "matches"),
    [("what should we do about findSessionIndex?", []), ("fix createPostgresIndex", [0])],
)
def test_one_part_of_an_identifier_is_no_match(index_of, task, matches):
    db = index_of("Create Postgres indexes concurrently", *OTHERS)
    assert search.clear_matches(db, task, range(6)) == matches


@given(st.text() | st.text(alphabet='"*^:-() NEAROTD'))
def test_task_is_never_read_as_a_query(index_of, task):
    found = search.relevance(index_of(PAYMENTS), f"{task} payment"[-50:], [0])
    assert found == {0: 1}


def test_rewording_resembles_its_rule():
    texts = ["Payment requests need idempotency keys", "Bake a cake", ""]
    assert nearest(texts, [*OTHERS, PAYMENTS]) == [5, None, None]


def test_rewordings_are_grouped_under_the_first():
    assert cluster([OTHERS[0], PAYMENTS, "Always close opened files", OTHERS[1]]) == [0, 1, 0, 3]


@pytest.mark.parametrize(
    ("newer", "older", "verdict"),
    [
        ("Use pnpm, never npm", "Use npm.", True),
        ("Use pnpm, never npm", "use npm rather than pnpm", True),
        ("Don't squash commits", "Always squash commits", True),
        ("Run `a` instead of `b`, which fails with: x", "Run `b` instead of `a`", True),
        ("Use pnpm, never npm", "Use npm for publishing", False),
        ("Use pnpm, never npm", "Use pnpm", False),
        ("Never use npm", "Never use yarn", False),
        ("Use tabs", "Use spaces", False),
        ("Never run `git branch -D`", "Run `git branch -d`", False),
        ("Run `b` instead of `a`", "Run `a` instead of `c`", False),
    ],
)
def test_reversal_is_exact(newer, older, verdict):
    assert reverses(newer, older) == reverses(older, newer) == verdict
