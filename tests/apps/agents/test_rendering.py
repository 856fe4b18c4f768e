"""`qortex buildlog render`."""

import json
import os
import re
import shutil
import stat
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from qortex import agents, buildlog
from qortex._rulebase.instructions.markers import BEGIN, END, with_block
from qortex._rulebase.instructions.splitting import read_instructions
from tests.apps.agents.support import CLIENT, node, served, store, write
from tests.apps.rulebase.support import command, repository

AGENTS = Path("AGENTS.md")
MAIN_FILES = {
    "agents": AGENTS,
    "claude": Path(".claude/rules/qortex.md"),
    "gemini": Path("GEMINI.md"),
    "cursor": Path(".cursor/rules/qortex.mdc"),
    "copilot": Path(".github/copilot-instructions.md"),
}
every_format = pytest.mark.parametrize("format_", MAIN_FILES)


def render(format_="agents", *options, status=0):
    return command("buildlog", "render", "--to", format_, *options, status=status)


def files():
    paths = (path for path in Path().rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path: path.read_bytes().decode() for path in paths}


def block(items):
    return f"{BEGIN}\n\n<!-- prettier-ignore-start -->\n\n## Rules\n\n{items}\n\n<!-- prettier-ignore-end -->\n\n{END}"


def places_of(text):
    return sorted(
        str(path) for path, content in files().items() for _ in range(content.count(text))
    )


def clear_rules():
    store({"rule": "Elsewhere", "projects": ["another"]})


def test_block_has_the_most_confident_rules_first_with_their_notes():
    store(
        {"rule": "Store first", "category": "Queues", "rationale": "A crash loses it"},
        {"rule": "Run:\n```sh\nmake a && b\n```", "paths": ["src/**"]},
    )
    render()
    items = "- Queues: Store first\n  - Why: A crash loses it\n- In `src/**`: Run:\n  ```sh\n  make a && b\n  ```"
    assert AGENTS.read_text() == block(items) + "\n"


@pytest.mark.parametrize(
    ("format_", "keys"),
    [
        ("claude", 'paths:\n  - "**/*.{ts,tsx}"\n  - "api/**"'),
        ("cursor", "globs: **/*.ts,**/*.tsx,api/**\nalwaysApply: false"),
        ("copilot", 'applyTo: "**/*.ts,**/*.tsx,api/**"'),
    ],
)
def test_rules_with_paths_get_a_file_that_is_limited_to_them(format_, keys):
    store("For all", {"rule": "For some", "paths": ["api/**", "**/*.{ts,tsx}"]})
    render(format_)
    written = files()
    assert "For some" not in written.pop(MAIN_FILES[format_])
    assert [*written.values()] == [f"---\n{keys}\n---\n\n{block('- For some')}\n"]


@pytest.mark.parametrize(
    ("glob", "written"),
    [
        ("*.py", "**/*.py"),
        ("./src/*.py", "src/*.py"),
        ("/setup.py", "setup.py"),
        ("src/api/", "src/api/**"),
        ("src/api", "src/api,src/api/**"),
    ],
)
def test_glob_is_written_so_that_it_matches_the_same_files(glob, written):
    store({"rule": "A", "paths": [glob]})
    render("copilot")
    assert [text.splitlines()[1] for text in files().values()] == [f'applyTo: "{written}"']


@pytest.mark.parametrize(
    ("format_", "name"), [("cursor", "team/a.mdc"), ("copilot", "team/a.instructions.md")]
)
def test_rule_of_a_file_that_the_agent_does_not_read_is_written(format_, name):
    command("rules", "import", write(name, "---\nglobs: *\n---\n- Store first").parent)
    served()
    render(format_)
    assert "Store first" in files()[MAIN_FILES[format_]]


@every_format
def test_second_run_changes_nothing(format_):
    store("A", {"rule": "B", "paths": ["b/*"]})
    render(format_)
    before = {path: path.stat().st_ino for path in files()}
    render(format_)
    assert {path: path.stat().st_ino for path in files()} == before


def test_sessions_on_this_machine_do_not_change_the_file():
    store(*(f"Rule {n}" for n in range(20)))
    render()
    for _ in range(5):
        buildlog.log_mistake("typo", "A typo", corrected_by_rule="rule:10")
    assert buildlog.buildlog_gauntlet_rules()[10].id != "rule:10"
    render("agents", "--check")


def test_order_of_importing_seeds_does_not_change_the_file(tmp_path):
    seeds = [
        write(tmp_path / f"{n}.yaml", f"persona: {n}\nversion: 1\nrules:\n- rule: {n}\n")
        for n in "ab"
    ]
    for path in seeds:
        buildlog.buildlog_import_seed(path)
    render()
    buildlog.buildlog_import_seed(seeds[0])
    render("agents", "--check")


@every_format
def test_check_fails_until_the_files_are_written(format_):
    store("A")
    assert "out of date" in render(format_, "--check", status=1).stdout
    assert files() == {}
    render(format_)
    render(format_, "--check")


@every_format
def test_stale_output_is_removed(format_):
    store("A", {"rule": "B", "paths": ["b/*"]})
    render(format_)
    store({"rule": "B", "paths": ["c/*"]})
    render(format_, "--check", status=1)
    render(format_)
    assert [("b/*" in text, "c/*" in text) for text in files().values()] == [(False, True)]
    clear_rules()
    render(format_)
    assert files() == {}


@pytest.mark.parametrize("text", ["# Mine\r\n\r\n- a  \r\n", "\ufeffno end", "a\r\nb\n\n\n", "\n"])
def test_hand_written_text_keeps_every_byte(text):
    write(AGENTS, text)
    store("A")
    render()
    assert files()[AGENTS].startswith(text)
    clear_rules()
    render()
    assert files()[AGENTS] == text


def test_block_stays_where_it_is_and_takes_the_line_ends_of_the_file():
    write(AGENTS, f"before\r\n{BEGIN}\r\nold\r\n{END}\r\nafter\n")
    store("A")
    render()
    assert files()[AGENTS] == f"before\n{block('- A')}\n".replace("\n", "\r\n") + "after\n"


@given(st.text(["a", "\n", "\r", "\ufeff", " ", "-"], max_size=8))
def test_removing_the_block_undoes_adding_it(text):
    added = with_block(text, "- A", AGENTS)
    assert with_block(added, "- A", AGENTS) == added
    assert with_block(added, "", AGENTS) == text


def test_link_and_mode_are_kept():
    write("CLAUDE.md", "Mine\n").chmod(0o664)
    AGENTS.symlink_to("CLAUDE.md")
    store("A")
    render()
    assert (AGENTS.is_symlink(), stat.S_IMODE(AGENTS.stat().st_mode)) == (True, 0o664)
    assert "- A" in files()[Path("CLAUDE.md")]


def test_link_outlives_the_last_rule():
    AGENTS.symlink_to(write("CLAUDE.md", ""))
    store("A")
    render()
    clear_rules()
    render()
    assert (AGENTS.is_symlink(), AGENTS.read_text()) == (True, "")


def test_persona_leaves_out_the_rules_of_others(tmp_path):
    store("A")
    buildlog.buildlog_import_seed(
        write(tmp_path / "b.yaml", "persona: b\nversion: 1\nrules:\n- rule: B")
    )
    render("agents", "--persona", "b")
    assert re.findall("^- .*", AGENTS.read_text(), re.MULTILINE) == ["- B"]


def test_new_file_has_the_mode_of_any_other_new_file():
    store("A")
    render("claude")
    assert MAIN_FILES["claude"].stat().st_mode == write("other", "").stat().st_mode


def test_link_out_of_the_project_is_not_written_through(tmp_path):
    AGENTS.symlink_to(write(tmp_path / "shared.md", "Shared\n"))
    store("A")
    assert "outside the project" in render(status=1).stderr
    assert AGENTS.read_text() == "Shared\n"


def test_two_formats_do_not_fight_over_one_linked_file():
    write(AGENTS, "Mine\n")
    os.mkdir(".github")
    MAIN_FILES["copilot"].symlink_to("../AGENTS.md")
    store("A")
    assert "same file as AGENTS.md" in render("copilot", status=1).stderr


def test_failed_write_leaves_the_old_file(monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    write(AGENTS, "Mine\n")
    store("A")
    monkeypatch.setattr(os, "replace", full)
    render(status=1)
    assert files() == {AGENTS: "Mine\n"}


def test_hand_written_file_with_our_name_is_not_taken_over():
    write(MAIN_FILES["claude"], "Mine\n")
    store("A")
    assert "rename or delete it" in render("claude", status=1).stderr
    assert files() == {MAIN_FILES["claude"]: "Mine\n"}


def test_text_added_to_one_of_our_files_outlives_its_rules():
    store("A")
    render("cursor")
    write(MAIN_FILES["cursor"], files()[MAIN_FILES["cursor"]] + "Mine\n")
    clear_rules()
    render("cursor")
    assert files() == {MAIN_FILES["cursor"]: "---\nalwaysApply: true\n---\nMine\n"}


@pytest.mark.parametrize(
    "text",
    [f"{BEGIN}\na", f"a\n{END}", f"{END}\n{BEGIN}", f"{BEGIN}\n{END}\n{BEGIN}\n{END}", f"{BEGIN}\n{END} mine", f"{BEGIN}\n<!-- qortex:end", f"{BEGIN}\n```\n{END}", "```\nnever closed"],
)  # fmt: skip
def test_damaged_markers_are_an_error_and_nothing_is_written(text):
    write(AGENTS, text)
    store("A")
    assert "AGENTS.md:" in render("claude", "--to", "agents", status=1).stderr
    assert files() == {AGENTS: text}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_agents_files_stay_within_what_codex_reads(line_end):
    write(AGENTS, "é" * 5000 + line_end)
    nested = write("api/AGENTS.md", "x" * 10_000)
    store(*(f"Règle {n:03}\n" + "y" * 80 for n in range(200)))
    message = render().stderr
    numbers = [*map(int, re.findall(r"Règle (\d+)", AGENTS.read_text()))]
    assert 32 * 1024 - 110 < AGENTS.stat().st_size + nested.stat().st_size <= 32 * 1024
    assert numbers == [*range(len(numbers))]
    assert f"left out {200 - len(numbers)} rules: no room" in message


def test_claude_file_stays_within_200_lines():
    store(*(f"Rule {n}" for n in range(300)))
    render("claude")
    assert len(MAIN_FILES["claude"].read_text().splitlines()) == 200


def test_unapproved_and_other_projects_rules_stay_out(blog, tmp_path):
    command("rules", "import", write(blog / "AGENTS.md", "- Of the blog"))
    command("rules", "import", "--everywhere", write(tmp_path / "team.md", "- Approved"))
    buildlog.learn_from_review([{"rule_learned": "A fresh lesson"}])
    assert set(served()) == {"Approved", "A fresh lesson"}
    assert "left out 1 rule: not approved" in render().stderr
    assert re.findall("^- .*", AGENTS.read_text(), re.MULTILINE) == ["- team: Approved"]


def test_rule_that_the_file_already_states_is_not_repeated():
    command("rules", "import", write(AGENTS, "- Store first\n"))
    served()
    assert "already in a hand-written file" in render().stderr
    assert files() == {AGENTS: "- Store first\n"}


def test_rule_that_only_a_nested_file_states_is_written_for_the_rest():
    write("api/AGENTS.md", "- Store first\n- Log once\n")
    store("Store first", {"rule": "Log once", "paths": ["api/**"]})
    render()
    assert re.findall("^- .*", AGENTS.read_text(), re.MULTILINE) == ["- Store first"]


def test_files_go_to_the_top_of_the_repository(shop, monkeypatch):
    monkeypatch.chdir(write("src/a.py", "").parent)
    store("A")
    render()
    assert (shop / AGENTS).exists()


def test_opposite_of_a_hand_written_rule_is_written():
    write(AGENTS, "## Don't\n- Use tabs\n")
    store("Use tabs")
    render()
    assert places_of("Use tabs") == ["AGENTS.md"] * 2


@every_format
def test_files_outlive_a_store_in_which_nothing_is_loaded(format_, home):
    store("A")
    render(format_)
    before = files()
    assert "persona typo" in render(format_, "--persona", "typo", status=1).stderr
    shutil.rmtree(home)
    home.mkdir()
    assert "no rules are loaded" in render(format_, status=1).stderr
    assert files() == before


def test_file_with_no_room_for_any_rule_is_refused():
    write(AGENTS, "x" * 33_000)
    store("A")
    assert "no rule has room" in render("agents", "--check", status=1).stderr


def test_file_that_lacks_rules_is_not_called_up_to_date():
    store("A", "x" * 33_000)
    render()
    assert render().stdout == "AGENTS.md: 1 rule, unchanged; no room for 1 more\n"


def test_new_evidence_in_a_seed_does_not_change_the_file(tmp_path):
    command("rules", "import", "--everywhere", write(tmp_path / "a.md", "- A\n- B\n- C"))
    last = served()["C"].id
    render()
    for _ in range(5):
        buildlog.start_session(rules=[last])
        buildlog.end_session("accepted")
    command("ingest", "emissions")
    assert next(iter(served())) == "C"
    render("agents", "--check")


def test_descriptions_come_after_instructions(tmp_path):
    text = "- `api/` holds the server.\n- Write tests."
    command("rules", "import", "--everywhere", write(tmp_path / "a.md", text))
    served()
    render()
    assert re.findall("holds|Write", AGENTS.read_text()) == ["Write", "holds"]


def test_override_gets_the_rules_that_it_hides_from_codex():
    write(AGENTS, "- Store first\n")
    write("AGENTS.override.md", "Mine\n")
    store("Store first", "Log once")
    render()
    assert places_of("Store first") == places_of("Log once") == ["AGENTS.md", "AGENTS.override.md"]


READS_AGENTS_MD = {
    "claude with no file": ("claude", lambda: None),
    "claude by import": ("claude", lambda: write("CLAUDE.md", "See @AGENTS.md")),
    "claude by link": ("claude", lambda: Path("CLAUDE.md").symlink_to(AGENTS)),
    "gemini by import": ("gemini", lambda: write("GEMINI.md", "@./AGENTS.md")),
    "gemini by setting": ("gemini", lambda: gemini_reads("GEMINI.md", "AGENTS.md")),
}


def gemini_reads(*names):
    write(".gemini/settings.json", json.dumps({"context": {"fileName": names}}))


@pytest.mark.parametrize(("format_", "arrange"), READS_AGENTS_MD.values(), ids=READS_AGENTS_MD)
@pytest.mark.parametrize("step", [1, -1], ids=["agents first", "agents last"])
def test_agent_that_reads_agents_md_gets_each_rule_once(format_, arrange, step):
    write(AGENTS, "- By hand\n")
    arrange()
    store("By hand", "For all", {"rule": "For some", "paths": ["a/*"]})
    for each in ["agents", format_][::step]:
        render(each)
    for text in ("By hand", "For all", "For some"):
        assert {Path(each).resolve() for each in places_of(text)} == {AGENTS.resolve()}
    render("agents", "--to", format_, "--check")


def test_claude_with_a_file_of_its_own_gets_the_rules_there():
    write("CLAUDE.md", "Write `@AGENTS.md` to import.")
    store("For all")
    render("claude", "--to", "agents")
    assert places_of("For all") == [".claude/rules/qortex.md", "AGENTS.md"]


def test_claude_with_a_file_of_its_own_does_not_read_a_nested_agents_md():
    write("CLAUDE.md", "Mine")
    write("api/AGENTS.md", "- Log once")
    store({"rule": "Log once", "paths": ["api/**"]})
    render("claude")
    assert len(places_of("Log once")) == 2


def test_gemini_file_that_gemini_would_not_read_is_not_written():
    store("For all")
    gemini_reads("AGENTS.md")
    assert "render to `agents`" in render("gemini", status=1).stderr
    render("gemini", "--to", "agents")
    assert places_of("For all") == ["AGENTS.md"]


def test_files_of_release_0_2_are_recognised():
    old = "<!-- qortex:begin (`qortex buildlog render` replaces this block) -->\n\n## Rules\n\n- Old\n  - Topic: A\n\n<!-- qortex:end -->\n"
    write(AGENTS, f"Mine\n\n{old}")
    scoped = write(
        ".cursor/rules/qortex-py-9f3a.mdc", f"---\nglobs: **/*.py\nalwaysApply: false\n---\n\n{old}"
    )
    assert read_instructions(scoped).rules == []
    store("New")
    render("agents", "--to", "cursor")
    assert (files()[AGENTS], scoped.exists()) == (f"Mine\n\n{block('- New')}\n", False)


def test_stale_files_are_named_with_the_remedy(shop):
    store("A")
    assert agents.stale_files(shop) == []
    render("cursor")
    assert agents.stale_files(shop) == []
    store("B")
    assert agents.stale_files(shop) == [
        ".cursor/rules/qortex.mdc: out of date; run `qortex buildlog render --to cursor`"
    ]


def test_prettier_changes_nothing():
    write(AGENTS, "# Mine\n\n- a\n")
    write("CLAUDE.md", "# Mine\n")
    store(
        {"rule": "Use type hints", "paths": ["**/*.py", "**/*.pyi", "a long folder name/" * 3]},
        "*Name* __init__.py:\n* a\n\n```js\nf( 'a' )\n```\n|a|b|\n|-|-|\n|c|d|",
        "<!-- prettier-ignore-end -->\n" + "*word* " * 30,
    )
    formats = [word for name in MAIN_FILES for word in ("--to", name)]
    render(*formats[1:])
    before = files()
    prettier = [CLIENT / "node_modules/prettier/bin/prettier.cjs", "--write", "--parser=markdown"]
    node(*prettier, *before)
    assert files() == before
    node(*prettier, "--prose-wrap=always", "--single-quote", *before)
    render(*formats[1:], "--check")


def assert_is_one_inert_item(text):
    tokens = MarkdownIt("commonmark", {"maxNesting": 100}).parse(text)
    top = [token.type for token in tokens if token.level == 0 and token.nesting >= 0]
    assert top == [*["html_block"] * 2, "heading_open", "bullet_list_open", *["html_block"] * 2]
    assert sum(token.type == "list_item_open" and token.level == 1 for token in tokens) == 1
    assert (text.count("<!-- qortex:begin"), text.count(END)) == (1, 1)
    prose = [c.content for token in tokens for c in token.children or () if c.type == "text"]
    assert not re.search(r"(^|\s)@\S", "\n".join(prose))


ACTIVE_TEXTS = [END, f"a\n{END}\n# Mine", BEGIN, "See @notes.md", "`@notes.md", "a\n\n---\nalwaysApply: true\n---", "```\nopen", "<!-- open", "a\r# b", "--", ">" * 25 + " @a"]  # fmt: skip


@pytest.mark.parametrize("text", ACTIVE_TEXTS)
@pytest.mark.parametrize("field", ["rule", "category", "context", "paths"])
def test_text_stays_text(field, text):
    store({"rule": "A"} | {field: [text] if field == "paths" else text})
    render()
    assert_is_one_inert_item(AGENTS.read_text())
    render("agents", "--check")
    assert read_instructions(AGENTS).rules == []


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["a", " ", "\n", "\t", "`", "```", "@b", "- ", "# ", "<!--", "\\", "-", END]), max_size=8))  # fmt: skip
def test_any_text_stays_text(pieces):
    store("".join(pieces) + "z")
    render()
    assert_is_one_inert_item(AGENTS.read_text())


def test_at_sign_in_code_or_in_an_address_is_left_alone():
    store("Use `@cache`, and write to a@example.org")
    render()
    assert "\n- Use `@cache`, and write to a@example.org\n" in AGENTS.read_text()


@pytest.mark.parametrize("format_", ["claude", "cursor", "copilot"])
@pytest.mark.parametrize(
    "glob",
    ["!gen/**", "app/[id]/**", "a\n---\nb", 'a"\nalwaysApply: true', "a: b #c", "{a,b}" * 30 + '"'],
)
def test_glob_cannot_alter_front_matter(format_, glob):
    store({"rule": "A", "paths": [glob]})
    render(format_)
    [(path, text)] = files().items()
    front_matter = yaml.safe_load(text.partition(BEGIN)[0].replace("---", ""))
    assert (path, "- In " in text) == (MAIN_FILES[format_], True)
    assert front_matter == ({"alwaysApply": True} if format_ == "cursor" else None)


def test_a_personal_override_changes_nothing_that_is_shared():
    shop = repository("shop", "https://example.org/shop")
    (shop / "AGENTS.md").write_text("- Run make\n")
    (shop / "AGENTS.override.md").write_text("- Call me Ishmael\n")
    buildlog.Buildlog().read_instructions(folder=shop)
    agents.render_rules(["agents", "gemini"], folder=shop)
    assert (shop / "AGENTS.md").read_text() == "- Run make\n"
    assert "Run make" in (shop / "GEMINI.md").read_text()
    assert "Ishmael" not in (shop / "GEMINI.md").read_text()
    assert [each.rule for each in buildlog.Buildlog().rules(folder=shop)] == ["Call me Ishmael"]
