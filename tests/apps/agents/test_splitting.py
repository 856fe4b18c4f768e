"""Which rules the Markdown of one instruction file gives."""

import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from qortex._rulebase.instructions.markers import BEGIN, END
from qortex._rulebase.instructions.splitting import read_instructions
from qortex.interop import InvalidDocument
from tests.apps.agents.support import write


def read(text, name="AGENTS.md", **options):
    return read_instructions(write(name, text), **options)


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
    "a section with no list": ("# T\nThis is a shop.\n## A\nDo it.\n## B\n- C", ["Do it.", "C"]),
    "list between tags": ("<important>\n- A\n- B\n</important>", ["A", "B"]),
    "closing tag right after a list": ("<rules>\nThis is a shop.\n\n- A\n</rules>", ["A"]),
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
    "an instruction beside a list": ("- A\n\n**Never edit gen.ts.**\n\nLogs go in `var/`.", ["A", "**Never edit gen.ts.**", "Logs go in `var/`."]),
    "a denial beside a list": ("The cache is not shared.\n\n- A", ["The cache is not shared.", "A"]),
    "another language beside a list": ("不要编辑 gen.ts。\n\n- A", ["不要编辑 gen.ts。", "A"]),
    "a heading that is a rule": ("## Never push to main\n## Tests\n- A", ["Never push to main", "A"]),
    "pieces of a sentence": ("A change must:\n\n- be small\n- have tests", ["A change must:\n\n- be small\n- have tests"]),
    "a sentence over two items": ("- Open an issue, or\n- Ask first", ["- Open an issue, or\n- Ask first"]),
    "a lead-in that forbids": ("Do not:\n- Use tabs\n- Push", ["Do not:\n- Use tabs\n- Push"]),
    "alternatives": ("Do one of these:\n- Use tabs\n- Use spaces", ["Do one of these:\n- Use tabs\n- Use spaces"]),
    "steps under a heading": ("## Reset\n1. Back up\n2. Drop it all", ["1. Back up\n2. Drop it all"]),
    "numbered rules under a heading": ("## Rules\n1. Use tabs\n2. Log once", ["Use tabs", "Log once"]),
    "steps around code": ("1. Run:\n```\na\n```\n2. Push", ["1. Run:\n```\na\n```\n2. Push"]),
    "an exception to an item": ("- Use tabs\n- Exception: YAML\n- Log once", ["- Use tabs\n- Exception: YAML", "Log once"]),
    "a paragraph that goes on": ("Use tabs.\n\nOtherwise CI fails.\n\nLog once.", ["Use tabs.\n\nOtherwise CI fails.", "Log once."]),
    "descriptions in a row": ("- `a/` - the API\n- `b/` - the site\n- Log once", ["- `a/` - the API\n- `b/` - the site", "Log once"]),
    "phrases under a heading": ("## Stack\n- Redis for locks\n- Vite and React\n- pnpm 9", ["- Redis for locks\n- Vite and React\n- pnpm 9"]),
    "a short section": ("## Commits\nAdd a trailer.\n\nOmit the line for bots.", ["Add a trailer.\n\nOmit the line for bots."]),
    "a link that git saved as text": ("../AGENTS.md", []),
    "a pointer": ("See @AGENTS.md\n", []),
    "a fence around it all": ("```markdown\n- A:\n  ```\n  b\n  ```\n- C\n```\n", ["A:\n```\nb\n```", "C"]),
    "a bare fence around it all": ("```\n- A\n- B\n```", ["A", "B"]),
    "an example of a conflict": ("Mend:\n```\n<<<<<<< a\n```", ["Mend:\n```\n<<<<<<< a\n```"]),
}  # fmt: skip


@pytest.mark.parametrize(("text", "rules"), SPLITS.values(), ids=SPLITS)
@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_rules_are_the_same_however_the_file_is_saved(text, rules, start, line_end):
    assert texts(start + text.replace("\n", line_end)) == rules


def test_category_is_the_headings_below_the_title():
    text = "# Shop\n- a\n## Web\n- b\n### Never\n- c\n\nAPI\n---\n- d"
    assert [each.category for each in read(text).rules] == ["Shop", "Web", "Web / Never", "API"]


@pytest.mark.parametrize(
    "opening", ["In tests:", "**Tests**", "**Tests:**", "If you test, take care."]
)
def test_sentence_that_introduces_a_list_is_the_context_of_its_items(opening):
    found = read(f"{opening}\n- Use a\n- Use b\n\nThe rest is plain.\n\n- c")
    assert [each.context for each in found.rules] == [opening, opening, ""]


@pytest.mark.parametrize(
    ("text", "context"),
    [
        ('<important if="you test">\n- A\n</important>\n- B', 'important if="you test":'),
        ("## Old\nThis section applies to v1.\n### API\n- A\n## New\n- B", "This section applies to v1."),
        ("## Old\nThe guidance in this section applies to v1.\n\n- A\n## New\n- B", "The guidance in this section applies to v1."),
        ("## Git\nNever do these:\n### Pushing\n- A\n## Web\n- B", "Never do these:"),
        ("- Never edit this file\n- B", "From AGENTS.md:"),
    ],
)  # fmt: skip
def test_condition_reaches_the_rules_that_it_governs_and_no_others(text, context):
    assert [each.context for each in read(text).rules] == [context, ""]


@pytest.mark.parametrize("label", ["**Things to avoid**", "Things to avoid", "Things to avoid:"])
def test_label_governs_its_paragraphs_until_the_next_label(label):
    found = read(f"{label}\n\nUsing tabs.\n\nPushing on Friday.\n\n**Tools**\n- Use git")
    assert [each.category for each in found.rules] == ["Things to avoid", "Things to avoid", ""]


def test_heading_can_make_a_description_an_instruction():
    text = "## Kinds\n- Enums: `kind`\n## Do use:\n- Enums: `kind`"
    assert [each.is_description for each in read(text).rules] == [True, False]


def test_title_stays_in_the_category_if_it_gives_the_sense_or_the_topic():
    assert read("# Forbidden\n## Git\n- A").rules[0].category == "Forbidden / Git"
    assert read("# Releasing\n## Git\n- A", "release.md").rules[0].category == "Releasing / Git"


def test_long_list_under_a_prohibition_is_split_and_each_item_keeps_it():
    found = read("Never use:\n" + "".join(f"- module {n}\n" for n in range(300)))
    assert [each.context for each in found.rules] == ["Never use:"] * 300


@pytest.mark.parametrize("lead_in", ["word " * 4000 + ":", "Some words. " * 2000 + "Never use:"], ids=["one sentence", "many"])  # fmt: skip
def test_long_lead_in_is_not_repeated(lead_in):
    text = lead_in + "\n" + "".join(f"- Item {n}\n" for n in range(3000))
    assert (
        len(text) / 2
        < sum(len(each.rule + each.context) for each in read(text).rules)
        < 2 * len(text)
    )


def test_what_is_left_out_has_its_lines():
    text = f"---\nglobs: a\n---\n# T\nThis is\nus.\n\n@docs/more.md\n\n<!-- x -->\n- A\n-\n\n[a]: b\n## Empty\n{BEGIN}\n- B\n{END}\n"
    assert left_out(text) == [
        (5, 6, "a description beside a list"),
        (8, 8, "it points to another file; import that file too"),
        (10, 10, "a comment"),
        (12, 12, "an empty item"),
        (14, 14, "a link definition"),
        (15, 15, "a heading with nothing under it"),
        (16, 18, "rendered by qortex"),
    ]


def test_prose_can_be_asked_for():
    assert texts("We sell hats.\n\n- A", prose=True) == ["We sell hats.", "A"]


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
    'applyTo: "**, !gen/**"': ["!gen/**"],
    'paths: ["app/\\\\[id\\\\]/**"]': ["app/\\[id\\]/**"],
    "  globs: a/{b,c.{d,e}}": ["a/{b,c.{d,e}}"],
    "trigger: glob\nglobs: *.py": ["*.py"],
    "trigger: always_on\nglobs: *.py": [],
    'paths:\n  # the API\n  - "api/**/*.{ts,tsx}"  # all\n  - lib/*': ["api/**/*.{ts,tsx}", "lib/*"],
    "description: |\n  globs: no\npaths:\n- a/*": ["a/*"],
}  # fmt: skip


@pytest.mark.parametrize(("keys", "paths"), FRONT_MATTER.items())
def test_globs_become_paths(keys, paths):
    found = read(f"---\n{keys}\n---\n- A")
    assert (found.paths, [each.rule for each in found.rules]) == (paths, ["A"])


def test_front_matter_may_follow_a_licence():
    assert read("<!--\nMIT\n-->\n\n---\napplyTo: a/*\n---\n- A").paths == ["a/*"]


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("a.mdc", "globs:\nalwaysApply: false"),
        ("a.mdc", ""),
        ("a.instructions.md", ""),
        (".windsurf/rules/a.md", "trigger: model_decision\nglobs: *.py"),
    ],
)
def test_file_that_applies_on_request_has_its_description_as_a_condition(name, keys):
    def context(description):
        return read(f"---\ndescription: {description}\n{keys}\n---\n- A", name).rules[0].context

    assert context("When releasing") == "When releasing"
    assert context("Releases") == "Only if the task is about this: Releases"


@pytest.mark.parametrize(
    ("name", "keys", "reason"),
    [
        ("a.mdc", "description:\nglobs:\nalwaysApply: false", "by hand"),
        ("a.mdc", None, "by hand"),
        ("a.instructions.md", None, "by hand"),
        ("a.instructions.md", "applyTo: '**'\nexcludeAgent: coding-agent", "excludeAgent"),
        (".windsurf/rules/a.md", "trigger: manual\ndescription: Resets", "by hand"),
        (".clinerules/a.md", "paths: []", "switch it off"),
        ("a.mdc", "globs: **/!(*.test).ts", "cannot match"),
        ("a.mdc", "globs: src\\api\\**", "cannot match"),
    ],
)
def test_file_whose_condition_cannot_be_kept_is_left_out(name, keys, reason):
    found = read((f"---\n{keys}\n---\n" if keys else "") + "- Drop the database", name)
    assert found.rules == []
    assert [reason in each.reason for each in found.left_out] == [True]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"- a\n- caf\xe9", "rules.md:2: this is not UTF-8"),
        (b"- a\n" * 300_000, "larger than the limit of 1 MiB"),
        (b"- a\n<<<<<<< HEAD\n- b\n=======\n- c\n>>>>>>> topic", "rules.md:2: this is a merge conflict"),
        (b"---\nglobs: *.py\n- a", "rules.md:1: the front matter never ends"),
        (b"## " + b"h" * 20_000 + b"\n- a" * 300, "repeat a long heading"),
        (f"- a\n{BEGIN}\n- b".encode(), "rules.md:2: the markers of the rendered block are damaged"),
    ],
    ids=["encoding", "size", "conflict", "front matter", "heading", "markers"],
)  # fmt: skip
def test_unusable_file_is_refused(shop, content, message):
    (shop / "rules.md").write_bytes(content)
    with pytest.raises(InvalidDocument, match=message):
        read_instructions(shop / "rules.md")


LINES = ["", "W", "W:", "It is W.", "- Use W:", "</W>", "W. " + "Long. " * 250 + "So:", "- W", "  - W", "\t* W", "1. W", "*", "# W", "## W", "```", "  ```", "> W", "    W", "<!-- W -->", "<W>", "[W]: x", "| W |", "|---|", "***"]  # fmt: skip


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
