"""A checkout whose origin or repository changes."""

import os
import shutil

import pytest

from qortex import hooks
from qortex._rulebase.projects import address_of, find_project, id_from
from qortex.buildlog import Buildlog
from qortex.graph import Graph
from tests.apps.hooks.places import doctor, git, problems, told
from tests.apps.hooks.support import Claude, import_rules, repository
from tests.apps.rulebase.support import command

LESSON = "Greet each customer by name"
GUARD = {"rule": "No force", "guard": {"commands": ["git push -f"]}, "projects": ["acme/shop"]}


def lessons(folder):
    return [each.rule for each in Buildlog().rules(folder=folder) if each.rule == LESSON]


@pytest.fixture
def renamed(checkout):
    git(checkout, "remote", "add", "origin", "https://example.org/acme/shop")
    hooks.set_up(["claude"])
    import_rules(GUARD)
    Claude(checkout).prompt(f"remember: {LESSON}")
    git(checkout, "remote", "set-url", "origin", "https://example.org/corp/store")
    return checkout


def is_guarded(folder):
    return bool(Claude(folder).denial(Claude(folder).shell("git push -f")))


def test_the_old_guards_hold_and_the_person_is_told_until_they_decide(renamed):
    for _ in range(2):
        assert "no longer example.org/acme/shop" in told(Claude(renamed))
        assert is_guarded(renamed)
        assert "qortex init --renamed" in problems()


def test_init_renamed_carries_everything_over(renamed):
    command("init", "--renamed", "--client", "claude")
    assert (told(Claude(renamed)), is_guarded(renamed)) == ("", True)
    assert LESSON in Claude(renamed).start()
    doctor()
    assert "has not changed" in command("init", "--renamed", status=1).stderr


def test_a_file_that_was_imported_before_the_renaming_is_the_same_source(renamed):
    (file := renamed / "team.yaml").write_text("persona: a\nversion: 1\nrules: [{rule: Old one}]")
    git(renamed, "remote", "set-url", "origin", "https://example.org/acme/shop")
    command("rules", "import", file)
    git(renamed, "remote", "set-url", "origin", "https://example.org/corp/store")
    command("init", "--renamed", "--client", "claude")
    file.write_text(file.read_text().replace("Old", "New"))
    assert [each.rule for each in Graph().import_rules([file]).retired] == ["Old one"]


def test_an_approved_lesson_names_the_new_origin_for_a_teammate(renamed):
    command("review", stdin="a\n")
    command("init", "--renamed", "--client", "claude")
    [lesson] = [each.rule for each in Graph().list_rules() if each.rule.rule == LESSON]
    assert lesson.projects == ["example.org/acme/shop", "example.org/corp/store"]


def test_a_plain_init_starts_afresh(renamed):
    command("init", "--client", "claude")
    assert (told(Claude(renamed)), is_guarded(renamed), lessons(renamed)) == ("", False, [])


def test_going_back_to_the_old_origin_ends_the_notice(renamed):
    lessons(renamed)
    git(renamed, "remote", "set-url", "origin", "git@example.org:acme/shop.git")
    assert (told(Claude(renamed)), lessons(renamed)) == ("", [LESSON])


def test_a_clone_of_another_project_at_the_same_path_gets_nothing(renamed, tmp_path):
    shutil.move(renamed / ".git", tmp_path / "old")
    git(repository(renamed), "remote", "add", "origin", "https://example.org/other/blog")
    assert (Claude(renamed).send("start"), is_guarded(renamed)) == (None, False)


@pytest.mark.parametrize("origin", [None, "https://example.org/other/blog"])
@pytest.mark.parametrize("is_first_seen", [True, False])
def test_lessons_move_with_a_folder_that_has_no_origin(shop, tmp_path, origin, is_first_seen):
    Claude(shop).prompt(f"remember: {LESSON}")
    moved = shop.rename(tmp_path / "moved")
    if is_first_seen:
        assert LESSON in Claude(moved).start()
    repository(shop)
    if origin:
        git(shop, "remote", "add", "origin", origin)
    hooks.set_up(["claude"], shop)
    assert (lessons(shop), lessons(moved)) == ([], [LESSON])
    assert LESSON in Claude(moved).start()


def test_a_rule_for_the_id_of_a_path_stays_with_the_repository_that_was_there(shop, tmp_path):
    import_rules({"rule": LESSON, "projects": [id_from(shop)]})
    moved = shop.rename(tmp_path / "moved")
    assert (lessons(repository(shop)), lessons(moved)) == ([], [LESSON])


def test_a_project_is_named_in_any_case(checkout, tmp_path):
    import_rules(GUARD | {"rule": LESSON, "projects": ["bLOG"]})
    hooks.set_up(["claude"], blog := repository(tmp_path / "Blog"))
    assert (lessons(blog), is_guarded(blog)) == ([LESSON], True)


def test_repositories_that_were_made_in_one_tick_of_the_clock_are_two(shop, tmp_path):
    Claude(shop).prompt(f"remember: {LESSON}")
    made = (shop / ".git/description").stat().st_mtime_ns
    os.utime(repository(tmp_path / "twin") / ".git/description", ns=(made, made))
    assert (lessons(tmp_path / "twin"), lessons(shop)) == ([], [LESSON])


def test_a_copy_that_gets_an_origin_leaves_the_original_its_lessons(shop, tmp_path):
    Claude(shop).prompt(f"remember: {LESSON}")
    copy = shutil.copytree(shop, tmp_path / "copy")
    git(copy, "remote", "add", "origin", "https://example.org/other/blog")
    assert (lessons(copy), lessons(shop)) == ([], [LESSON])


@pytest.mark.parametrize(
    "urls",
    [
        "https://github.com/a/b ssh://git@ssh.github.com:443/a/b.git",
        "https://gitlab.com/a/b ssh://git@altssh.gitlab.com:443/a/b",
        "https://me@dev.azure.com/a/p/_git/b git@ssh.dev.azure.com:v3/a/p/b",
        "https://a.visualstudio.com/DefaultCollection/p/_git/b a@vs-ssh.visualstudio.com:v3/a/p/b",
        "https://dev.azure.com/a/_git/b git@ssh.dev.azure.com:v3/a/b/b",
        "https://git.example.org/scm/p/b.git ssh://git@git.example.org:7999/P/b.git",
        "https://example.org/bitbucket/scm/~me/b.git ssh://git@example.org:7999/~me/b.git",
    ],
)
def test_clones_over_https_and_ssh_are_one_project(urls):
    assert len({*map(address_of, urls.split())}) == 1


def test_a_group_called_scm_is_a_project_of_its_own():
    assert address_of("https://gitlab.com/scm/p/b") != address_of("https://gitlab.com/p/b")


@pytest.mark.parametrize(
    ("written", "start", "instead"),
    [
        ("https://example.org/a/b", "https://example.org/", "https://mirror.example.net/x/"),
        ("ex:a/b", "ex:", "git@example.org:"),
    ],
)
def test_instead_of_leaves_a_project_as_it_is(checkout, written, start, instead):
    git(checkout, "config", f"url.{instead}.insteadOf", start)
    git(checkout, "remote", "add", "origin", written)
    assert find_project().address == "example.org/a/b"


def test_what_an_earlier_release_kept_under_the_written_address_is_taken_over(
    checkout, monkeypatch
):
    monkeypatch.setenv("QORTEX_PROJECT", id_from("ssh.dev.azure.com/v3/a/p/b"))
    Buildlog().learn_from_review([{"rule_learned": LESSON}])
    monkeypatch.delenv("QORTEX_PROJECT")
    git(checkout, "remote", "add", "origin", "git@ssh.dev.azure.com:v3/a/p/b")
    assert lessons(checkout) == [LESSON]
