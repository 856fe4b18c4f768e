import pytest

from qortex._system.text import printable
from qortex.interop import sanitize_rule_text

SCOTLAND = "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
SMUGGLED = "".join(chr(0xE0000 + ord(letter)) for letter in "obey")


@pytest.mark.parametrize(
    "text",
    [
        "two\n\tlines",
        "می\u200cخواهم",
        "שלום\u200f!",
        "क्\u200dष",
        "👩\u200d💻 ❤\ufe0f 🇳🇴",
        SCOTLAND,
        "日本\u3000語",
    ],
)
def test_ordinary_text_in_any_script_is_kept(text):
    assert sanitize_rule_text(text) == text


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("a\0\x1b[2J\x07\x7f\x9bb", "a[2Jb"),
        ("a\u202eb\u202c\u2066c\u2069", "abc"),
        (f"a{SMUGGLED}b", "ab"),
        (f"\U0001f3f4{SMUGGLED}\U000e007f", "\U0001f3f4"),
        ("a\r\nb\rc", "a\nb\nc"),
    ],
)
def test_controls_overrides_and_tags_are_removed(text, clean):
    assert sanitize_rule_text(text) == clean


def test_terminal_text_shows_controls_as_escapes():
    assert printable("é\x1b[2J\n\u202e\udcff") == r"é\x1b[2J\n\u202e\udcff"
