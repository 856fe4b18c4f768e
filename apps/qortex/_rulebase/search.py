"""Finds the rules whose words a task shares, with SQLite's FTS5.

A store that uses this has the table `rule_words USING fts5(rule, detail, history)` with this
module's `TOKENIZER`, in which each rule has a number of the store's choosing.
"""

import json
import math
import re
import sqlite3
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import closing

# Without the last category, the vowel signs of a script such as Hindi would end a word.
TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'"

# What a perfect match adds to a rule's score, which is in log-odds.
RELEVANCE_WEIGHT = 2.0

_MOST_TASK_WORDS = 200
_MOST_TASK_CHARACTERS = 20_000
# A small store says little about which words are rare, so it is judged among this many others.
_IMAGINED_RULES = 300
# The cosine from which a match is clear. It was set on real prompts, as were the weights.
_CLEAR = 0.25
_WEIGHT_OF_DETAIL = 0.5
_WEIGHT_OF_PART_OF_A_NAME = 0.4
_WEIGHT_OF_EVERYDAY_WORD = 0.6
_WEIGHT_OF_UNKNOWN_WORD = 0.6

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ASCII_SEPARATORS = re.compile(r"[\x00-/:-@\[-`{-\x7f]+")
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
# People say these to an agent whatever the work is about, although few rules may have them.
_EVERYDAY = """
    actually address again agent already another anything apply approach back bad better between
    both branch bug build call care case change check clean close code command comment commit
    common complete consider contain content continue correct create current data default delete
    didn different doesn done each end ensure error even example exist explain fail feature few file
    find fine first fix folder follow full function generate get git github give go good got handle
    happen help implement improve include instead isn issue keep know last later like line list
    local log look made main mean merge message method miss move name need new next off ok okay old
    one open option output part pass path place plan point pr problem project pull push put question
    read really remove replace repo return review right run say second see seem session set show
    simple since single something specific start state step still stop suggest sure take task test
    thing thought through time try two type update user using value want way well without work write
    wrong yes
"""


def index_rule(
    db: sqlite3.Connection, number: int, rule: str, detail: str = "", history: str = ""
) -> None:
    """Make a rule findable, in place of what had its number.

    `detail` is the rest of what is served with it, such as its rationale and context. `history`
    is the paths and descriptions of the mistakes that it mended.
    """
    columns = {
        "rule": _whole_words(rule),
        "detail": words(detail) + _parts_of_names(rule),
        "history": words(history),
    }
    db.execute(
        """REPLACE INTO rule_words (rowid, rule, detail, history)
        VALUES (:number, :rule, :detail, :history)""",
        {"number": number} | {column: " ".join(found) for column, found in columns.items()},
    )


def relevance(db: sqlite3.Connection, task: str, among: Collection[int]) -> dict[int, float]:
    """For each rule that shares a word with the task, its BM25 as a share of the best one's."""
    wanted = set(among)
    found = [(number, cost) for number, cost in sharing_words(db, task) if number in wanted]
    return {number: cost / found[0][1] for number, cost in found}


def sharing_words(db: sqlite3.Connection, task: str, limit: int = -1) -> list[tuple[int, float]]:
    """The number and the BM25 of each rule that shares a word with the task, best first."""
    if not (asked := _task_words(task)):
        return []
    return db.execute(
        """SELECT rowid, bm25(rule_words, 1.0, 0.5, 0.25) AS cost FROM rule_words
        WHERE rule_words MATCH :query ORDER BY cost LIMIT :limit""",
        {"query": " OR ".join(f'"{word}"' for word in asked), "limit": limit},
    ).fetchall()


def clear_matches(db: sqlite3.Connection, task: str, among: Collection[int]) -> list[int]:
    """Those of a few rules that are about much the same as the task, best first.

    The measure is the cosine of their stemmed TF-IDF vectors. BM25 ranks well but has no floor,
    since it grows with the task: a long plan would always pass, and a short request never.
    """
    rows = db.execute(
        """SELECT rowid, rule, detail || ' ' || history FROM rule_words
        WHERE rowid IN (SELECT value FROM json_each(:among))""",
        {"among": json.dumps([*among])},
    ).fetchall()
    if not rows:
        return []
    task = task[:_MOST_TASK_CHARACTERS]
    asked, parts = _whole_words(task), _parts_of_names(task)
    known = [word for _, rule, detail in rows for word in f"{rule} {detail}".split()]
    stem_of = stems([*asked, *parts, *known, *_EVERYDAY.split()])
    everyday = {stem_of[word] for word in _EVERYDAY.split()}
    [[size]] = db.execute("SELECT count(*) FROM rule_words_docsize")
    holders = _holders(db, {stem_of[word] for word in asked + parts})

    def rarity(count: int) -> float:
        return math.log((size + _IMAGINED_RULES) / (count + 0.5))

    def vector(some_words: list[str], weight: float = 1) -> dict[str, float]:
        return {
            stem: weight
            * rarity(holders.get(stem, 0))
            * (1 if stem in holders else _WEIGHT_OF_UNKNOWN_WORD)
            * (_WEIGHT_OF_EVERYDAY_WORD if stem in everyday else 1)
            for stem in map(stem_of.__getitem__, some_words)
        }

    wanted, rare_word = vector(parts, _WEIGHT_OF_PART_OF_A_NAME) | vector(asked), rarity(1)
    # A prompt of one word, such as "continue", is also about whatever came before it.
    length = math.hypot(*wanted.values(), rare_word / 2)
    cosines = {}
    for number, rule, detail in rows:
        own = {stem_of[word] for word in f"{rule} {detail}".split()}
        # No cosine is above the share of the task that the rule has, and counting holders is slow.
        if math.hypot(*[wanted[stem] for stem in own & wanted.keys()]) < _CLEAR * length:
            continue
        holders.update(_holders(db, own - holders.keys()))
        # However long a rule's reasons are, they must not drown the rule itself.
        reasons = _at_most(vector(detail.split(), _WEIGHT_OF_DETAIL), 2 * rare_word)
        weights = _at_most(reasons | vector(rule.split()), 1)
        cosines[number] = sum(wanted.get(stem, 0) * weights[stem] for stem in weights) / length
    return sorted((each for each in cosines if cosines[each] >= _CLEAR), key=lambda x: -cosines[x])


def words(text: str) -> list[str]:
    """The words of prose and code that carry meaning.

    `GitHub` gives `github`, as people also type it, and then `git` and `hub`, as `git_hub` does.
    """
    return _whole_words(text) + _parts_of_names(text)


def stems(all_words: Iterable[str]) -> dict[str, str]:
    """The form in which the index holds each word, such as `retri` for `retries`."""
    distinct = [*dict.fromkeys(all_words)]
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f'CREATE VIRTUAL TABLE words USING fts5(word, tokenize = "{TOKENIZER}")')
        db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")
        db.executemany(
            "INSERT INTO words (rowid, word) VALUES (:number, :word)",
            [{"number": number, "word": word} for number, word in enumerate(distinct)],
        )
        found = dict(db.execute("SELECT doc, term FROM stems").fetchall())
    return {word: found.get(number, word) for number, word in enumerate(distinct)}


def _whole_words(text: str) -> list[str]:
    if not text.isascii():
        text = "".join(map(_set_apart, unicodedata.normalize("NFKC", text)))
    found = _ASCII_SEPARATORS.split(text.lower())
    return [x for x in found if (len(x) > 1 or _is_a_word_alone(x)) and x not in _STOP_WORDS]


def _parts_of_names(text: str) -> list[str]:
    """The words within those that are written in camel case."""
    names = map(_CAMEL_HUMP.split, _ASCII_SEPARATORS.split(text))
    return _whole_words(" ".join(part for name in names if len(name) > 1 for part in name))


def _task_words(task: str) -> list[str]:
    """One word for each stem, with words for the kinds of the files that the task names."""
    task = task[:_MOST_TASK_CHARACTERS]
    kinds = [_KIND_OF_FILE.get(ending, "") for ending in _FILE_ENDING.findall(task)]
    by_stem = {stem: word for word, stem in stems(words(" ".join([task, *kinds]))).items()}
    return [*by_stem.values()][:_MOST_TASK_WORDS]


def _holders(db: sqlite3.Connection, some_stems: set[str]) -> dict[str, int]:
    """How many rules have each stem, if any has."""
    db.execute(
        "CREATE VIRTUAL TABLE IF NOT EXISTS temp.stems USING fts5vocab(main, rule_words, row)"
    )
    query = "SELECT term, doc FROM json_each(:stems) CROSS JOIN temp.stems WHERE term = value"
    return dict(db.execute(query, {"stems": json.dumps([*some_stems])}).fetchall())


def _at_most(vector: dict[str, float], length: float) -> dict[str, float]:
    factor = length / max(length, math.hypot(*vector.values()))
    return {stem: weight * factor for stem, weight in vector.items()}


def _set_apart(character: str) -> str:
    """A space for what is no letter, digit or mark, and spaces around what is a word alone."""
    if unicodedata.category(character)[0] not in "LNM":
        return " "
    return f" {character} " if _is_a_word_alone(character) else character


def _is_a_word_alone(character: str) -> bool:
    """Chinese and Japanese have no spaces, so each of their characters counts as a word."""
    return "\u3040" <= character <= "\u9fff"
