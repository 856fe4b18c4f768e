"""Finds the rules whose words a task shares, with SQLite's FTS5.

A store that uses this has the table
`rule_words USING fts5(rule, detail, history, tokenize = 'porter unicode61')`,
in which each rule has a number of the store's choosing.
"""

import math
import re
import sqlite3
from collections.abc import Collection, Iterable
from contextlib import closing

# What a perfect match adds to a rule's score, which is in log-odds.
RELEVANCE_WEIGHT = 2.0

_MOST_TASK_WORDS = 200
_MOST_TASK_CHARACTERS = 20_000
# A small store says little about which words are rare, so it is judged among this many others.
_IMAGINED_RULES = 300

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# Chinese and Japanese have no spaces, so each of their characters is a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]{2,}")
_FILE_ENDING = re.compile(r"(?<=\w)\.(\w+)")
_KIND_OF_FILE = {
    ending: kind
    for kind, endings in {
        "documentation": "md mdx rst",
        "configuration": "json toml yaml yml",
        "javascript": "js jsx",
        "typescript": "ts tsx",
        "python": "py",
        "ruby": "rb",
        "rust": "rs",
        "shell script": "sh",
    }.items()
    for ending in endings.split()
}
_COMMON = """
    about add after all also always an and any are as at be because been before being but by can
    could did do does doing don for from had has have he here how if in into is it its just let ll
    make may maybe me might more most my never no not now of on once only or other our out over
    please re same shall she should so some such than that the their them then there these they
    think this those to too up us use ve very was we were what when where which while who why will
    with would you your
"""
_STOP_WORDS = frozenset(_COMMON.split())


def index_rule(
    db: sqlite3.Connection, number: int, rule: str, detail: str = "", history: str = ""
) -> None:
    """Make a rule findable, in place of what had its number.

    `detail` is the rest of what is served with it, such as its rationale and context. `history`
    is the paths and descriptions of the mistakes that it mended.
    """
    texts = {"rule": rule, "detail": detail, "history": history}
    db.execute(
        """REPLACE INTO rule_words (rowid, rule, detail, history)
        VALUES (:number, :rule, :detail, :history)""",
        {"number": number} | {column: " ".join(words(text)) for column, text in texts.items()},
    )


def purge_index(db: sqlite3.Connection) -> None:
    """Drop the words of removed and replaced rules, which FTS5 otherwise keeps for a while."""
    db.execute("INSERT INTO rule_words (rule_words) VALUES ('rebuild')")


def relevance(db: sqlite3.Connection, task: str, among: Collection[int]) -> dict[int, float]:
    """For each rule that shares a word with the task, its BM25 as a share of the best one's."""
    return _ranked(db, _task_words(task), among)


def clear_matches(db: sqlite3.Connection, task: str, among: Collection[int]) -> list[int]:
    """The rules that share too many rare words with the task for it to be chance, best first.

    BM25 cannot say this: it gives no weight to any word while a store has only a few rules.
    """
    asked = _task_words(task)
    [[size]] = db.execute("SELECT count(*) FROM rule_words")
    shared = dict.fromkeys(_ranked(db, asked, among), 0.0)
    for word in asked:
        query = "SELECT rowid FROM rule_words WHERE rule_words MATCH :word"
        holders = [number for [number] in db.execute(query, {"word": f'"{word}"'})]
        rarity = math.log((size + _IMAGINED_RULES) / (len(holders) + 0.5))
        for number in shared.keys() & holders:
            shared[number] += rarity
    # Two rare words are enough for a short task. Chance grows with the task and the store.
    needed = 4.5 + 2.5 * math.log(len(asked) + 1) + 0.5 * math.log(size + 1)
    return [number for number, weight in shared.items() if weight >= needed]


def words(text: str) -> list[str]:
    """The words of prose and code that carry meaning. `retryCount` and `retry_count` are two."""
    found = _WORD.findall(_CAMEL_HUMP.sub(" ", text).lower())
    return [word for word in found if word not in _STOP_WORDS]


def stems(all_words: Iterable[str]) -> dict[str, str]:
    """The form in which the index holds each word, such as `retri` for `retries`."""
    distinct = [*dict.fromkeys(all_words)]
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE words USING fts5(word, tokenize = 'porter unicode61')")
        db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")
        db.executemany(
            "INSERT INTO words (rowid, word) VALUES (:number, :word)",
            [{"number": number, "word": word} for number, word in enumerate(distinct)],
        )
        found = dict(db.execute("SELECT doc, term FROM stems").fetchall())
    return {word: found.get(number, word) for number, word in enumerate(distinct)}


def _task_words(task: str) -> list[str]:
    """One word for each stem, with words for the kinds of the files that the task names."""
    task = task[:_MOST_TASK_CHARACTERS]
    kinds = [_KIND_OF_FILE.get(ending, "") for ending in _FILE_ENDING.findall(task)]
    by_stem = {stem: word for word, stem in stems(words(" ".join([task, *kinds]))).items()}
    return [*by_stem.values()][:_MOST_TASK_WORDS]


def _ranked(db: sqlite3.Connection, asked: list[str], among: Collection[int]) -> dict[int, float]:
    if not asked:
        return {}
    rows = db.execute(
        """SELECT rowid, bm25(rule_words, 1.0, 0.5, 0.25) AS cost FROM rule_words
        WHERE rule_words MATCH :query ORDER BY cost""",
        {"query": " OR ".join(f'"{word}"' for word in asked)},
    )
    wanted = set(among)
    found = [(number, cost) for number, cost in rows if number in wanted]
    return {number: cost / found[0][1] for number, cost in found}
