import fnmatch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qortex._rulebase.globs import alternatives, covers, escape, matches_text

# The globs of a rule, paths that they cover, and paths that they do not.
CASES = [
    ([], ["a", "a/b.py"], []),
    (["*.py"], ["a.py", "src/deep/a.py", ".hidden/.a.py"], ["a.pyi", "a.PY", "apy"]),
    (["build"], ["build", "a/build/b.c"], ["builds/a", "rebuild"]),
    (["build/"], ["build/a", "a/build/b.c"], ["builds/a"]),
    (["/build"], ["build/a"], ["a/build/b.c"]),
    (["./*.py"], ["a.py"], ["src/a.py"]),
    (["src/api"], ["src/api", "src/api/v1/a.py"], ["lib/src/api/a.py", "src/apis/a.py"]),
    (["src/*.py"], ["src/a.py"], ["src/deep/a.py"]),
    (["src/*"], ["src/a.py", "src/deep/a.py"], ["src"]),
    (["src/**/a.py"], ["src/a.py", "src/b/c/a.py"], ["src/ba.py", "a.py"]),
    (["src/**.py"], ["src/a.py"], ["src/b/a.py"]),
    (["**"], ["a", "a/b"], []),
    (["."], ["a", "a/b"], []),
    (["a?c"], ["abc", "a😀c"], ["ac", "a/c"]),
    (["*.{ts,tsx}"], ["a.ts", "b/a.tsx"], ["a.js", "a.{ts,tsx}"]),
    (["{src/*.c,*.h}"], ["src/a.c", "deep/a.h"], ["deep/src/a.c"]),
    (["a{,.{b,c}}"], ["a", "a.b", "a.c"], ["a.d"]),
    (["{{name}}/*.py"], ["{{name}}/a.py"], ["name/a.py"]),
    (["a{b,c"], ["a{b,c"], ["ab"]),
    (["v[0-9].md"], ["v1.md"], ["vx.md", "v10.md"]),
    (["[!a-c].md"], ["d.md"], ["b.md"]),
    (["[^a].md"], ["d.md"], ["a.md"]),
    (["[]-]"], ["]", "-"], ["a"]),
    (["a[b"], ["a[b"], ["ab"]),
    (["app/[id]/**"], ["app/[id]/page.tsx", "app/i/page.tsx"], ["app/id/page.tsx"]),
    (["app/[[...slug]]/*"], ["app/[[...slug]]/page.tsx"], ["app/slug/page.tsx"]),
    (["app/(shop)/[user-id]"], ["app/(shop)/[user-id]/a"], ["app/shop/[user-id]/a"]),
    (["app/\\[id\\]/**"], ["app/[id]/page.tsx"], ["app/i/page.tsx"]),
    (["app/[[]id]/[{]a,b}"], ["app/[id]/{a,b}"], ["app/[id]/a"]),
    (["a\\*"], ["a*"], ["ab"]),
    (["\\!a"], ["!a"], ["a", "b"]),
    (["**/*.ts", "!gen/**"], ["a.ts", "src/gen/a.ts"], ["gen/a.ts", "a.js"]),
    (["!gen/**", "**/*.ts"], ["a.ts"], ["gen/a.ts", "a.js"]),
    (["!*.md", "!vendor"], ["a.py"], ["docs/a.md", "lib/vendor/a.py"]),
    (["{a,b}" * 10], [], ["a" * 10]),
    (["*" * 1001], [], ["a"]),
]


@pytest.mark.parametrize(("globs", "covered", "others"), CASES, ids=lambda value: str(value)[:30])
def test_globs_cover_these_paths_and_no_others(globs, covered, others):
    assert [path for path in covered + others if covers(globs, path)] == covered


def test_a_folder_is_covered_if_a_file_in_it_could_be():
    folders = ["./", "src/", "src/api/", "src/api/v1/", "src/web/", "src/api/gen/"]
    covered = [each for each in folders if covers(["src/api/**/*.py", "!gen"], each)]
    assert covered == folders[:4]


def test_a_star_in_a_command_crosses_slashes():
    commands = ["git push --force origin a/b", "git push -f", "git push", "echo git push -f"]
    assert [each for each in commands if matches_text("git push {--force,-f}*", each)] == commands[
        :2
    ]


def test_alternatives_keep_their_order():
    assert alternatives("{a,b{1,2}}.{c,h}") == ["a.c", "a.h", "b1.c", "b1.h", "b2.c", "b2.h"]


def test_many_stars_do_not_backtrack():
    assert not covers(["*a" * 100 + "?b"], "b" + "a" * 250)
    assert not covers(["**/a/" * 100 + "b"], "b/" + "a/" * 200 + "c")


@settings(derandomize=True, deadline=None)
@given(st.text("a*?[]{},!\\-", min_size=1, max_size=8))
def test_an_escaped_name_matches_itself_alone(name):
    assert covers([escape(name)], name)
    assert not covers([escape(name)], name + "a")


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["a", "b", "*", "?", "[ab]", "[!a]"]), max_size=5),
    st.text("abc/", max_size=5),
)
def test_wildcards_agree_with_the_standard_library(pieces, text):
    glob = "".join(pieces)
    assert matches_text(glob, text) == fnmatch.fnmatchcase(text, glob)
