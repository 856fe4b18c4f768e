import pytest
from hypothesis import given
from hypothesis import strategies as st

from qortex.hooks.shell import split_line


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("a 1 && b 2 || c; d | e & f\ng", ["a 1", "b 2", "c", "d", "e", "f", "g"]),
        ("a 'x; y' \"p && q\" r\\;s", ["a x; y p && q r;s"]),
        ("a \\\n  --long 2>&1 >out <in", ["a --long"]),
        ("a # b; c\nd#e", ["a", "d#e"]),
        ('a "$(b 1; c)" `d`', ["b 1", "c", "d", "a $() $()"]),
        ("(cd x && a) && { b; }", ["cd x", "a", "b"]),
        ("if a; then b; else ! c; fi", ["a", "b", "c"]),
        ("a <<'EOF' | b\nc; it's (\nEOF\nd", ["a", "b", "d"]),
        ('a -m "$(cat <<EOF\ndon\'t b)\nEOF\n)"; c', ["cat", "a -m $()", "c"]),
        ("bash -lc 'a 1; b'", ["bash -lc a 1; b", "a 1", "b"]),
        ("X=1 sudo -u me timeout 5 /usr/bin/a -u 1", ["a -u 1"]),
        ("a 'never closed; b", ["a never closed; b"]),
    ],
)
def test_a_line_is_split_as_a_shell_would(line, commands):
    assert [" ".join(each.bare()) for each in split_line(line)] == commands


def test_a_command_keeps_its_own_text():
    assert [each.text for each in split_line("if X=1 a  'b c' 2>&1; then d; fi")] == [
        "X=1 a  'b c'",
        "d",
    ]


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("a > x 2>&1; b >>'y z' 2>/dev/null", ["/top/x", "/top/y z"]),
        ("cd sub && sed -i s/a/b/ x", ["/top/sub/x"]),
        ("a | tee -a /x", ["/x"]),
        ("sed -n 1p x; cat x; echo '> x'", []),
    ],
)
def test_the_files_that_a_line_overwrites(line, files):
    commands = split_line(line, "/top")
    assert [each.path(word) for each in commands for word in each.edits()] == files


@given(st.text("a '\"`$()\\<>|&;#\n-", max_size=30))
def test_any_line_is_split(line):
    assert all(each.text in line for each in split_line(line))
