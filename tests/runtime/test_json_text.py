import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qortex._system import json_text

KEYS = ["hooks", "Stop", -1]
FILES = [
    "",
    '{"a": 1}',
    '\ufeff{\r\n\t"a": "é // no comment" // a comment\r\n}\r\n',
    '// top\n{\n    "hooks": { /* mine */\n        "Stop": [1.50, {"x": []}] // last\n    },\n    "z": 1e3\n}\n',
    "{\n  // nothing yet\n}\n",
]


@pytest.mark.parametrize("text", FILES)
def test_removing_what_was_added_gives_the_same_bytes(text):
    added = json_text.add(text, KEYS, {"new": [1]})
    stops = json_text.loads(added)["hooks"]["Stop"]
    assert stops[-1] == {"new": [1]}
    assert json_text.remove(added, ["hooks", "Stop", len(stops) - 1]) == text


def test_a_new_member_follows_the_layout_of_the_file():
    text = '{\r\n\t"a": 1 // one\r\n}\r\n'
    assert (
        json_text.add(text, ["b", -1], 2)
        == '{\r\n\t"a": 1, // one\r\n\t"b": [\r\n\t\t2\r\n\t]\r\n}\r\n'
    )


def test_an_error_gives_its_line():
    with pytest.raises(ValueError, match="line 3"):
        json_text.add('/* a\nb */ {\n"a" 1}', KEYS, 1)


VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"\\/*,]} ', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("a/", max_size=2), inner),
    max_leaves=6,
)


@given(st.lists(VALUES, min_size=2, max_size=4), st.sampled_from([None, 2]), st.data())
def test_removing_any_item_leaves_the_others(items, indent, data):
    index = data.draw(st.integers(0, len(items) - 1))
    text = json_text.remove(json.dumps({"a": items}, indent=indent), ["a", index])
    assert json.loads(text) == {"a": items[:index] + items[index + 1 :]}
