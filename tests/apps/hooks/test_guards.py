import sqlite3
from contextlib import closing

import pytest

from qortex.buildlog import Buildlog
from tests.apps.hooks.support import Claude, import_rules

NO_FORCE = {"rule": "Never force a push", "guard": {"commands": ["git push --force*"]}}
GENERATED = {"rule": "Change the schema, not its output", "guard": {"paths": ["gen/**"]}}


def test_a_guard_denies_with_its_rule_each_time(new_agent):
    import_rules(NO_FORCE, GENERATED)
    agent = new_agent()
    for _ in range(2):
        assert "Never force a push" in agent.denial(agent.shell("git push --force origin"))
    assert "Change the schema" in agent.denial(agent.editing("gen/types.ts"))
    assert agent.denial(agent.shell("git push origin")) is None
    assert agent.denial(agent.editing("src/gen.ts")) is None


def test_each_command_of_a_line_is_judged_and_no_other_text(shop):
    import_rules(NO_FORCE, GENERATED)
    agent = Claude(shop)
    slips = [
        "make && git  push '--force'",
        "GIT_TRACE=1 timeout 9 /usr/bin/git -C api push --force-with-lease",
        'echo "$(git push --force)"',
        "bash -c 'cd x; git push --force'",
        "cp types.ts gen/types.ts",
        "apply_patch <<EOF\n*** Begin Patch\n*** Delete File: gen/types.ts\nEOF",
        "echo x > gen/types.ts",
        "cd gen && sed -i s/a/b/ types.ts",
    ]
    harmless = [
        "git commit -m 'never git push --force; really'",
        "cat > notes.md <<EOF\ngit push --force\nEOF",
        "git status # git push --force",
        "cat gen/types.ts > copy.ts",
        "cp gen/types.ts copy.ts",
    ]
    assert [line for line in slips + harmless if agent.denial(agent.shell(line))] == slips


@pytest.mark.parametrize("path", ["../gen/a.ts", "../link/a.ts", "{shop}/src/../gen/a.ts"])
def test_a_guarded_file_is_known_by_any_path(shop, path):
    import_rules(GENERATED)
    for folder in ("gen", "src"):
        (shop / folder).mkdir()
    (shop / "link").symlink_to("gen")
    agent = Claude(shop / "src")
    assert agent.denial(agent.editing(path.format(shop=shop)))


def test_a_guard_holds_while_the_store_is_locked(shop):
    import_rules(NO_FORCE)
    agent = Claude(shop)
    agent.start()
    with closing(sqlite3.connect(Buildlog().path)) as db:
        db.execute("BEGIN IMMEDIATE")
        assert agent.denial(agent.shell("git push --force"))
