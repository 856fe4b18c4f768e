"""`qortex rules import` on instruction files, checked by what each project is then served."""

import json
import os
import re

import pytest

from qortex import buildlog
from tests.apps.agents.support import repository, served, write
from tests.apps.rulebase.support import command

FILES = {
    "AGENTS.md": ("- agents", []),
    "CLAUDE.md": ("- claude", []),
    "api/AGENTS.md": ("- nested", ["api/**"]),
    ".claude/rules/web/style.md": ("---\npaths:\n  - web/**\n---\n- claude rule", ["web/**"]),
    ".cursor/rules/py.mdc": ("---\nglobs: **/*.py\n---\n- cursor", ["**/*.py"]),
    "api/.cursor/rules/sql.mdc": ("---\nglobs: *.sql\n---\n- nested cursor", ["api/**/*.sql"]),
    "web/GEMINI.md": ("- gemini", ["web/**"]),
    ".claude/CLAUDE.md": ("- hidden claude", []),
    ".github/workflows/CLAUDE.md": ("- workflows", [".github/workflows/**"]),
    "lib/AGENTS.override.md": ("- override", ["lib/**"]),
    "lib/.clinerules": ("- old cline", ["lib/**"]),
    ".clinerules/a.txt": ("---\npaths: [a/*]\n---\n- cline", ["a/*"]),
    ".windsurfrules": ("- old windsurf", []),
    ".windsurf/rules/a.md": ("---\ntrigger: glob\nglobs: a/*\n---\n- windsurf", ["a/*"]),
    "web/.claude/rules/a.md": ("---\npaths: '!gen'\n---\n- excluding", ["web/**", "!web/**/gen"]),
    ".cursorrules": ("- old cursor", []),
    ".github/copilot-instructions.md": ("- copilot", []),
    ".github/instructions/go.instructions.md": ('---\napplyTo: "a/*,b/*"\n---\n- go', ["a/*", "b/*"]),
}  # fmt: skip
NOT_OURS = [
    "README.md",
    "CLAUDE.local.md",
    "node_modules/x/AGENTS.md",
    "submodule/AGENTS.md",
    "deps/x/.cursor/rules/a.mdc",
    "examples/a.mdc",
    "lib/AGENTS.md",
    ".clinerules/workflows/release.md",
]


def test_folder_gives_every_kind_of_instruction_file_and_nothing_else(shop):
    for name, (text, _) in FILES.items():
        write(name, text)
    repository(shop / "submodule")
    write(".gitignore", "deps/")
    for name in NOT_OURS:
        write(name, "---\nalwaysApply: true\n---\n- not ours")
    command("rules", "import", ".")
    expected = {text.rpartition("- ")[2]: paths for text, paths in FILES.values()}
    assert {text: skill.paths for text, skill in served().items()} == expected


def test_rules_linked_into_an_agents_folder_are_found(shop, tmp_path):
    shared = write(tmp_path / "shared/style.md", "- Shared").parent
    (shared / "loop").symlink_to(shared)
    os.makedirs(".claude/rules")
    os.symlink(shared, ".claude/rules/team")
    os.symlink(write(tmp_path / "other/AGENTS.md", "- Not ours").parent, "other")
    command("rules", "import", ".")
    assert set(served()) == {"Shared"}


def test_same_text_in_two_repositories_is_served_in_both(shop, blog):
    for project in (shop, blog):
        command("rules", "import", write(project / "AGENTS.md", "- Same"))
    assert (set(served(shop)), set(served(blog))) == ({"Same"}, {"Same"})
    command("rules", "import", write(blog / "AGENTS.md", ""))
    assert (set(served(shop)), set(served(blog))) == ({"Same"}, set())


def test_text_reaches_the_agent_as_typed():
    text = "Run `make lint && pytest tests/__init__.py`:\n```make\nall:\n\techo <a> *b*\n```"
    write("AGENTS.md", "## Checks\n- " + text.replace("\n", "\n  "))
    command("rules", "import", "AGENTS.md")
    assert {text: skill.category for text, skill in served().items()} == {text: "Checks"}


def test_repository_may_have_more_rules_than_the_real_buildlog_takes():
    command("rules", "import", write("AGENTS.md", "".join(f"- Rule {n}\n" for n in range(600))))
    assert len(served()) == 600


def test_rules_stay_in_the_repository_of_the_file(blog):
    command("rules", "import", write(blog / "AGENTS.md", "- Blog only"))
    assert (set(served(blog)), set(served())) == ({"Blog only"}, set())


def test_rules_reach_other_projects_when_the_user_says_so(blog):
    command("rules", "import", "--everywhere", write("AGENTS.md", "- All"))
    command("rules", "import", "--project", blog, write("CLAUDE.md", "- Blog"))
    assert (set(served(blog)), set(served())) == ({"All", "Blog"}, {"All"})


def test_subfolder_of_a_file_does_not_limit_its_rules_in_other_projects(blog):
    command("rules", "import", "--everywhere", write("team/AGENTS.md", "- A"))
    assert served(blog)["A"].paths == []


def test_name_of_the_file_is_the_category_of_rules_without_a_heading():
    command("rules", "import", write("testing.md", "- A"), write("AGENTS.md", "- B"))
    assert {text: each.category for text, each in served().items()} == {
        "A": "testing",
        "B": "general",
    }


def test_file_in_a_subfolder_outside_git_is_for_the_current_folder(tmp_path, monkeypatch):
    write(tmp_path / "plain/docs/style.md", "- A")
    monkeypatch.chdir(tmp_path / "plain")
    command("rules", "import", "docs/style.md")
    assert set(served()) == {"A"}


def test_repositories_that_link_to_one_file_each_keep_its_rules(shop, blog, tmp_path):
    for project in (shop, blog):
        os.symlink(write(tmp_path / "shared.md", "- Shared"), project / "AGENTS.md")
        command("rules", "import", project / "AGENTS.md")
    assert (set(served(shop)), set(served(blog))) == ({"Shared"}, {"Shared"})


def test_importing_again_follows_edits_and_deleted_files():
    write("AGENTS.md", "- Indent by 2 spaces\n- Keep")
    gone = write(".cursor/rules/a.mdc", "- Gone")
    command("rules", "import", ".")
    served()
    write("AGENTS.md", "- Indent by 4 spaces\n- Keep")
    gone.unlink()
    command("rules", "import", ".")
    assert set(served()) == {"Indent by 4 spaces", "Keep"}


def test_edit_retires_a_rule_that_was_imported_through_a_link():
    write("AGENTS.md", "- Old")
    os.symlink("AGENTS.md", "CLAUDE.md")
    command("rules", "import", "CLAUDE.md")
    write("AGENTS.md", "- New")
    command("rules", "import", ".")
    assert set(served()) == {"New"}


def test_nested_file_applies_to_a_folder_whose_name_looks_like_a_glob():
    command("rules", "import", write("app/[slug]/AGENTS.md", "- A"))
    served()
    assert len(buildlog.buildlog_gauntlet_rules(paths=["app/[slug]/page.tsx"])) == 1
    assert buildlog.buildlog_gauntlet_rules(paths=["app/s/page.tsx"]) == []


def test_opposites_stay_two_rules_each_with_its_sense_first():
    write("api/AGENTS.md", "## Do\n- Use tabs\n## Don't\n- Use tabs")
    write("web/AGENTS.md", "Always use:\n\n- default exports")
    write("lib/AGENTS.md", "Never use:\n\n- default exports")
    command("rules", "import", ".")

    def shown(path):
        return buildlog.as_markdown(buildlog.buildlog_gauntlet_rules(paths=[path]))

    assert re.findall(r"(Do|Don't): Use tabs", shown("api/a")) == ["Do", "Don't"]
    assert re.findall("Always|Never", shown("web/a") + shown("lib/a")) == ["Always", "Never"]


def test_edit_of_a_repositorys_own_file_needs_no_import():
    command("rules", "import", write("AGENTS.md", "- Old"))
    write("AGENTS.md", "- Run `git branch -d`\n- Run `git branch -D`")
    assert set(served()) == {"Run `git branch -d`", "Run `git branch -D`"}


def test_command_says_what_it_left_out():
    write("AGENTS.md", "This is\nus.\n\n- A\n- A\n")
    assert command("rules", "import", "AGENTS.md").stderr.splitlines() == [
        "AGENTS.md: 1 rule for shop",
        "AGENTS.md:1-2: left out: a description beside a list",
        "AGENTS.md:5: left out: a repeat of line 4",
        "add --prose to import the descriptions too",
    ]


def test_json_says_what_was_left_out():
    result = command("rules", "import", write("AGENTS.md", "This is\nus.\n\n- A\n"), "--json")
    assert json.loads(result.stdout)["left_out"] == [
        {"path": "AGENTS.md", "line": 1, "last_line": 2, "reason": "a description beside a list"}
    ]


def test_dry_run_shows_the_rules_and_stores_none():
    write("AGENTS.md", "- Store first\n  - then acknowledge")
    assert "then acknowledge" in command("rules", "import", "--dry-run", "AGENTS.md").stdout
    assert json.loads(command("rules", "list", "--json").stdout) == []


def test_one_unreadable_file_stops_the_whole_import(shop):
    write("AGENTS.md", "- A")
    (shop / "CLAUDE.md").write_bytes("- B".encode("utf-16"))
    assert "CLAUDE.md:1: this is not UTF-8" in command("rules", "import", ".", status=1).stderr
    assert json.loads(command("rules", "list", "--json").stdout) == []


def test_folder_without_instruction_files_is_pointed_out():
    write("notes/style.md", "- A")
    assert "no instruction files" in command("rules", "import", "notes", status=1).stderr


@pytest.mark.parametrize("format_", ["agents", "claude", "cursor", "copilot"])
def test_rendered_rules_are_never_imported_back(blog, format_):
    source = (
        write(blog / "a.md", "- For all"),
        write(blog / "b.mdc", "---\nglobs: a/*\n---\n- Some"),
    )
    command("rules", "import", "--everywhere", *source)
    assert len(served()) == 2
    assert "written" in command("buildlog", "render", "--to", format_).stdout
    assert json.loads(command("rules", "import", ".", "--json").stdout)["rules"] == 0
