"""Which rules the Markdown of one instruction file gives."""

import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from qortex.agents.markers import BEGIN, END
from qortex.agents.splitting import read_instructions
from qortex.interop import InvalidDocument
from tests.agents.support import write


def read(text, **options):
    return read_instructions(write("rules.md", text), **options)


def texts(text, **options):
    return [each.rule for each in read(text, **options).rules]


def left_out(text):
    return [(each.line, each.last_line, each.reason) for each in read(text).left_out]


SPLITS = {
    "markup stays as typed": ("* `a && b` in __init__.py, \\* &amp;", ["`a && b` in __init__.py, \\* &amp;"]),
    "nested items": ("- A\n  - b\n    - c\n- D", ["A\n- b\n  - c", "D"]),
    "nested with tabs": ("- A\n\t- b\n\t\t- c", ["A\n  - b\n  \t- c"]),
    "wrapped without indentation": ("- A\nb\n- C", ["A\nb", "C"]),
    "bullets and headings in a fence": ("- A\n  ```\n  - b\n  # c\n  ```", ["A\n```\n- b\n# c\n```"]),
    "tab in code": ("1. A\n   ```make\n   x:\n   \ty\n   ```", ["A\n```make\nx:\n\ty\n```"]),
    "code after the list": ("- A\n- B:\n\n```\nc\n```", ["A", "B:\n\n```\nc\n```"]),
    "paragraph with code": ("Run:\n\n```\nc\n```\n\n- A", ["Run:\n\n```\nc\n```", "A"]),
    "code under a heading": ("## Build\n```\nmake\n```\n## B\n- A", ["```\nmake\n```", "A"]),
    "table": ("## T\n| a |\n|---|\n| b |\n## B\n- A", ["| a |\n|---|\n| b |", "A"]),
    "numbered rules": ("9. A\n10) B\n    c", ["A", "B\nc"]),
    "introduced steps": ("To release:\n1. A\n2. B\n\n- C", ["To release:\n1. A\n2. B", "C"]),
    "no list": ("# T\nOne.\nTwo.\n\n> Three.", ["One.\nTwo.", "> Three."]),
    "a section with no list": ("# T\nAbout.\n## A\nDo it.\n## B\n- C", ["Do it.", "C"]),
    "list between tags": ("<important>\n- A\n- B\n</important>", ["A", "B"]),
    "closing tag right after a list": ("<rules>\nAbout.\n\n- A\n</rules>", ["A"]),
    "tags in code between tags": ("<a>\nDo:\n```\n<div>\n\n- b\n</div>\n```\n\nC\n</a>", ["Do:\n```\n<div>\n\n- b\n</div>\n```", "C"]),
    "tags that label code": ("Do:\n<good>\n```\na\n```\n</good>\n<bad>\n```\nb\n```\n</bad>", ["Do:\n<good>\n```\na\n```\n</good>\n<bad>\n```\nb\n```\n</bad>"]),
    "tags in an item": ("- A\n  <bad>\n  b\n  </bad>", ["A\n<bad>\nb\n</bad>"]),
    "a link is no tag": ("Read\n<https://example.org>", ["Read\n<https://example.org>"]),
    "item that is commented out": ("- A\n<!--\n- B\n-->\n- C", ["A", "C"]),
    "no-break spaces": ("#\xa0T\n-\xa0A\xa0b\n\xa0\xa0- c\n-\xa0D", ["A\xa0b\n- c", "D"]),
    "form feed": ("- A\x0cb\n- C", ["A\x0cb", "C"]),
    "thematic breaks, not front matter": ("---\n- A\n\n---\n- B", ["A", "B"]),
    "an example of the markers": (f"```\n{BEGIN}\n```", [f"```\n{BEGIN}\n```"]),
    "empty file": ("", []),
}  # fmt: skip


@pytest.mark.parametrize(("text", "rules"), SPLITS.values(), ids=SPLITS)
@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_rules_are_the_same_however_the_file_is_saved(text, rules, start, line_end):
    assert texts(start + text.replace("\n", line_end)) == rules


def test_category_is_the_headings_below_the_title():
    text = "# Shop\n- a\n## Web\n- b\n### Never\n- c\n\nAPI\n---\n- d"
    assert [each.category for each in read(text).rules] == ["Shop", "Web", "Web / Never", "API"]


@pytest.mark.parametrize("opening", ["Never do these:", "**Forbidden**", "**Forbidden:**"])
def test_sentence_that_introduces_a_list_is_the_context_of_its_items(opening):
    found = read(f"{opening}\n- a\n- b\n\nAside.\n\n- c")
    assert [each.context for each in found.rules] == [opening, opening, ""]


def test_what_is_left_out_has_its_lines():
    text = f"---\nglobs: a\n---\n# T\nAbout\nus.\n\n@docs/more.md\n\n<!-- x -->\n- A\n-\n\n[a]: b\n## Empty\n{BEGIN}\n- B\n{END}\n"
    assert left_out(text) == [
        (5, 6, "prose beside a list"),
        (8, 8, "it includes another file; import that file too"),
        (10, 10, "a comment"),
        (12, 12, "an empty item"),
        (14, 14, "a link definition"),
        (15, 15, "a heading with nothing under it"),
        (16, 18, "rendered by qortex"),
    ]


def test_prose_can_be_asked_for():
    assert texts("About.\n\n- A\n\nMore.", prose=True) == ["About.", "A", "More."]


FRONT_MATTER = {
    "globs: **/*.py": ["**/*.py"],
    "globs: *.ts, src/**/*.{js,jsx}\nalwaysApply: false": ["*.ts", "src/**/*.{js,jsx}"],
    "globs: [\"a/**\", 'b c/*']": ["a/**", "b c/*"],
    "globs: [\n  \"a/**\",\n  \"b/**\"\n]": ["a/**", "b/**"],
    "globs: app/[id]/*.tsx": ["app/[id]/*.tsx"],
    "globs: *.py\nalwaysApply: true": [],
    "globs: **/*": [],
    "globs:\ndescription: a: b": [],
    "globs: []": [],
    "applyTo: '**/*.ts, **/*.{a,b}'": ["**/*.ts", "**/*.{a,b}"],
    'applyTo: "**"': [],
    'paths:\n  # the API\n  - "api/**/*.{ts,tsx}"  # all\n  - lib/*': ["api/**/*.{ts,tsx}", "lib/*"],
    "description: |\n  globs: no\npaths:\n- a/*": ["a/*"],
}  # fmt: skip


@pytest.mark.parametrize(("keys", "paths"), FRONT_MATTER.items())
def test_globs_become_paths(keys, paths):
    found = read(f"---\n{keys}\n---\n- A")
    assert (found.paths, [each.rule for each in found.rules]) == (paths, ["A"])


def test_cursor_rule_that_applies_by_its_description_has_that_as_context():
    found = read("---\ndescription: When releasing\nglobs:\nalwaysApply: false\n---\n- A")
    assert found.rules[0].context == "When releasing"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"- a\n- caf\xe9", "rules.md:2: this is not UTF-8"),
        (b"- a\n" * 300_000, "larger than the limit of 1 MiB"),
        (f"- a\n{BEGIN}\n- b".encode(), "rules.md:2: the markers of the rendered block are damaged"),
    ],
    ids=["encoding", "size", "markers"],
)  # fmt: skip
def test_unusable_file_is_refused(shop, content, message):
    (shop / "rules.md").write_bytes(content)
    with pytest.raises(InvalidDocument, match=message):
        read_instructions(shop / "rules.md")


LINES = ["", "W", "W:", "- W", "  - W", "\t* W", "1. W", "*", "# W", "## W", "```", "  ```", "> W", "    W", "<!-- W -->", "<W>", "[W]: x", "| W |", "|---|", "***"]  # fmt: skip


@settings(max_examples=300)
@given(st.lists(st.sampled_from(LINES), max_size=10))
@example(["W:", "", "*"])
def test_every_word_is_in_a_rule_or_reported(lines):
    lines = [line.replace("W", f"w{number}w") for number, line in enumerate(lines, 1)]
    found = read("\n".join(lines))
    kept = " ".join(f"{each.rule} {each.context} {each.category}" for each in found.rules)
    reported = {n for each in found.left_out for n in range(each.line, each.last_line + 1)}
    words = [re.search(r"w(\d+)w", line) for line in lines if not line.startswith("#")]
    assert [w[0] for w in words if w and w[0] not in kept and int(w[1]) not in reported] == []
