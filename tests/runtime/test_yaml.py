"""A file's value never depends on which reader took it."""

import sys

import pytest
import yaml

from qortex.interop import InteropError, InvalidDocument, parse_document, write_yaml
from qortex.interop._formats.yaml_quick import read_quickly
from qortex.interop._formats.yaml_reader import read_yaml
from tests.runtime.yaml_grammar import Grammar
from tests.support import SEED_YAML, rule, seed


def is_taken_quickly(text):
    """Whatever the quick reader takes, the careful one must read as the very same value."""
    quick = read_quickly(text)
    if quick is not None:
        try:
            careful = read_yaml(text)
        except InvalidDocument as error:
            careful = error
        assert repr(quick) == repr(careful), text
    return quick is not None


@pytest.mark.parametrize("count", [20_000, pytest.param(500_000, marks=pytest.mark.soak)])
def test_quick_reader_agrees_with_the_careful_one_or_declines(count):
    taken = sum(is_taken_quickly(Grammar(number).document()) for number in range(count))
    assert count / 4 < taken < count * 3 / 4


# No parser treats one character beyond U+FFFF unlike another, so a sample of those will do.
UNICODE = [*range(0x10000), *range(0x10000, sys.maxunicode, 61), sys.maxunicode]


@pytest.mark.parametrize("codes", [range(0x250), pytest.param(UNICODE, marks=pytest.mark.soak)])
def test_readers_agree_on_each_character_and_escape(codes):
    def texts(code):
        escapes = f"\\x{code:02x}", f"\\u{code:04X}", f"\\U{code:08x}"
        yield from (f'k: "{escape}"\n' for escape in escapes)
        if not 0xD800 <= code < 0xE000:
            forms = (
                "k: ^\n",
                "k: a^\n",
                "k: ^a\n  ^ ^\n",
                "k: [^, a^]\n",
                'k: "\\^"\n',
                "k: >\n ^\n ^\n",
            )
            yield from (form.replace("^", chr(code)) for form in forms)

    assert sum(is_taken_quickly(text) for code in codes for text in texts(code)) > len(codes)


@pytest.mark.parametrize("number", ["9" * 401, "9" * 250 + ".0e+99", "1.0e+999"])
def test_number_beyond_a_float_is_refused(number):
    with pytest.raises(InvalidDocument, match="not a finite number"):
        parse_document(f"{SEED_YAML}x: {number}\n".encode(), "a.yaml")


def test_deepest_file_that_is_read_quickly_is_within_the_limit():
    # A list may stand at its key's own indentation, so each column can hold two levels.
    def nested(levels):
        return "k:\n" + "".join(f"{'  ' * n}- k:\n" for n in range(levels))

    taken = [levels for levels in range(100) if is_taken_quickly(nested(levels))]
    assert 10 < max(taken) < 32


@pytest.mark.parametrize(
    "text",
    [
        "Mind the gap! Really",
        "Use *args & **kwargs, a != b " * 9,
        "x << 2",
        "3e5ab12f",
        "0.8.1",
        "rule:0:1e23456 and the mask 0x1F",
        'Größe: "文字" 🚀 # \\ ' * 9,
        "two\nlines",
    ],
)
@pytest.mark.parametrize("write", [yaml.dump, lambda data: write_yaml(data).decode()])
def test_what_programs_write_takes_the_quick_reader(text, write):
    data = seed(rule(text, tags=[text], references=[], confidence=1e-05))
    assert read_quickly(write(data)) == data


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("[?x]", ["?x"]),
        ("[?]", ["?"]),
        ("{ ?foo: bar}", {"?foo": "bar"}),
        ("[? a: b]", [{"a": "b"}]),
        ("[ruby, :symbol]", ["ruby", ":symbol"]),
        ("{a: :b}", {"a": ":b"}),
        ('{"a" :1}', {"a": 1}),
        ("[what?, https://a.b/c?d=e]", ["what?", "https://a.b/c?d=e"]),
        ("[\n  a,\n]", ["a"]),
        ("|\n  \tgo build\n  done", "\tgo build\ndone\n"),
        ('"a\\/b"', "a/b"),
    ],
)
@pytest.mark.parametrize("comment", ["", "#\ttab\n"])
def test_corner_has_its_yaml_1_2_value_whatever_follows(written, value, comment):
    text = f"{SEED_YAML}x: {written}\n{comment}"
    assert parse_document(text.encode(), "a.yaml").data["x"] == value


@pytest.mark.parametrize("written", ["&an:chor a", "!!str &a?b c", "[&a b, *a:c]"])
def test_anchor_name_that_libyaml_would_cut_is_refused(written):
    with pytest.raises(InvalidDocument, match="needs quotes"):
        read_yaml(f"é: {written}\n")


def test_pyyaml_without_libyaml_is_named_and_is_no_fault_of_the_file(monkeypatch):
    monkeypatch.delattr(yaml, "CSafeLoader")
    with pytest.raises(InteropError, match=r"built without it.*pip install") as error:
        parse_document(f"{SEED_YAML}x: &a 1\n".encode(), "a.yaml")
    assert not isinstance(error.value, InvalidDocument)


def test_plain_file_gets_its_verdict_without_libyaml(monkeypatch):
    monkeypatch.delattr(yaml, "CSafeLoader")
    with pytest.raises(InvalidDocument, match="85 is above the maximum"):
        parse_document(SEED_YAML.replace("0.5", "85").encode(), "a.yaml")
