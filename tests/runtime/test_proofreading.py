"""What a person typed is read as they meant it, or refused with the cause."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from qortex.interop import InvalidDocument, parse_document
from qortex.interop._formats.yaml_lint import lint, needs_lint
from qortex.interop._formats.yaml_quick import read_quickly
from tests.runtime.yaml_grammar import ODD, WORDS, Grammar
from tests.support import SEED_YAML, rule, seed

HEAD = "persona: team\nversion: 1\nrules:\n  - "


def proofread(text, name="r.yaml"):
    return parse_document(text.encode(), name, "seed", "rule_file", proofread=True)


def errors(text, name="r.yaml"):
    with pytest.raises(InvalidDocument) as refused:
        proofread(text, name)
    return str(refused.value).splitlines()


# fmt: off
LEGAL_BUT_WRONG = [
    ("rule: Put #include first", '4:11: rules[0].rule: # starts a comment, so the text ends at "Put"'),
    ("rule: Größe zählt\n    rationale: ClaimName #7 says so", "5:16: rules[0].rationale: # starts a comment"),
    ("rule: Begin with #!/bin/sh", "4:11: rules[0].rule: # starts a comment"),
    ("rule: Begin comments with # and a space", "4:11: rules[0].rule: # starts a comment"),
    ("rule: Comments start at #", "4:11: rules[0].rule: # starts a comment"),
    ("rule: Escape # in Makefiles", "4:11: rules[0].rule: # starts a comment"),
    ("rule: Escape # everywhere", "4:11: rules[0].rule: # starts a comment"),
    ("rule: Quote it\n    rationale: Shells read # as a comment", "5:16: rules[0].rationale: # starts a comment"),
    ("rule: Always write\n      #include first", "4:11: rules[0].rule: # starts a comment"),
    ("rule: Log\n    rationale: #7 was an outage", "5:15: rules[0].rationale: # starts a comment"),
    ("rule: Log\n    tags:\n      - chat #ops", "6:9: rules[0].tags[0]: # starts a comment"),
    ("rule: &mut borrows must be short", "4:11: rules[0].rule: &mut is read as an anchor"),
    ("rule: Borrow\n    context: &self", "5:14: rules[0].context: &self is read as an anchor"),
    ("rule: ! negates a pattern", "4:11: rules[0].rule: the ! is read as a tag"),
    ('rule: "Work in D:\\temp"', "4:11: rules[0].rule: \\t is read as an escape"),
    ('rule: "Work in D:\\new"', "4:11: rules[0].rule: \\n is read as an escape"),
    ('rule: "Keep to src\\new"', "4:11: rules[0].rule: \\n is read as an escape"),
    ('rule: "Keep to src\\tests"', "4:11: rules[0].rule: \\t is read as an escape"),
    ('rule: "Keep to src\\themes"', "4:11: rules[0].rule: \\t is read as an escape"),
    ('rule: "End in \\n only"', "4:11: rules[0].rule: \\n is read as an escape"),
    ('rule: "Run .\\test.ps1"', "4:11: rules[0].rule: \\t is read as an escape"),
    ('rule: "Match \\bid\\b"', "4:11: rules[0].rule: \\b is read as an escape"),
    ('rule: "Use \\frac"', "4:11: rules[0].rule: \\f is read as an escape"),
    ("{rule: Wait, then retry}", "4:28: rules[0].then retry: this is read as a key without a value"),
    ('rule: "Log\n    rationale: Noise"', "4:11: rules[0].rule: the quoted text runs on"),
    ("rule: Log\n    tags:\n      - a\n        - b", "6:9: rules[0].tags[0]: the item below"),
    ("rule: Log\n    rational: Noise", "5:15: rules[0].rational: unknown key; did you mean rationale?"),
    ("rule: Log\n    anti-pattern: Noise", "5:19: rules[0].anti-pattern: unknown key; did you mean antipattern?"),
    ("rule: Log\n    tags: [a]\n    Tags: [b]", "6:11: rules[0].Tags: unknown key; did you mean tags?"),
    ("rule: Log\n    tag: [a]", "5:10: rules[0].tag: unknown key; did you mean tags?"),
    ("rule: Log\n\xa0\xa0\xa0\xa0context: io", "5:14: \xa0\xa0\xa0\xa0context: found a no-break space"),
    ("rule: Log\ncontext: io", "5:10: context: this key belongs to an item of rules"),
    ("rule: Log\n    references:\n    - url: u\n      title: t\n      context: io", "8:16: rules[0].references[0].context: this key belongs to the mapping around"),
    ("rule: '  '", "4:11: rules[0].rule: has no text"),
    ("rule: \u200b", "4:11: rules[0].rule: has no text"),
]
NOT_YAML = [
    ("rule: **Always** rebase", "4:11: not YAML: text that starts with * needs quotes"),
    ("rule: Lint\n    context: *.go files", "5:14: not YAML: text that starts with * needs quotes"),
    ("rule: `make` first", "4:11: not YAML: text that starts with ` needs quotes"),
    ("rule: @deprecated goes first", "4:11: not YAML: text that starts with @ needs quotes"),
    ("rule: > 80 columns is too long", "4:11: not YAML: text that starts with > needs quotes"),
    ("rule: [WIP] blocks a merge", "4:11: not YAML: text that starts with [ needs quotes"),
    ("rule: - is a flag", "4:11: not YAML: text that starts with - needs quotes"),
    ("rule: && chains commands", "4:11: not YAML: text that starts with & needs quotes"),
    ("rule: !important is banned", "4:11: rules[0].rule: the tag !important is not allowed; text that starts with !"),
    ("rule: Remember: log once", "4:19: not YAML: text that holds ': ' or ends in ':' needs quotes"),
    ('rule: "Never" means never', "4:11: not YAML: put the whole text in single quotes"),
    ("rule: 'Don't log'", "4:11: not YAML: put the whole text in single quotes"),
    ('rule: "Log once', "4:11: not YAML: this quote is never closed"),
    ('rule: "Match \\w+"', "4:18: not YAML: a backslash in double quotes starts an escape"),
    ('rule: "In C:\\Users"', "4:17: not YAML: a backslash in double quotes starts an escape"),
    ("rule: Log\n      context: io", "5:14: not YAML: line this key up"),
    ("rule: Log\n   context: io", "5:4: not YAML: this line does not line up"),
    ("rule: Log\n    context:io\n    tags: []", "5:5: not YAML: expected `key: value`"),
    ("rule: Log\n\t\n  - rule: Test", "5:1: not YAML: found a tab; remove it from this blank line"),
    ("rule: Log\n<<<<<<< HEAD\n  - rule: Test", "5:1: not YAML: found the marker of a merge conflict"),
    ("rule: Log\n    rule: Test", "5:5: rules[0].rule: the key 'rule' appears twice; put a dash before it"),
    ("rule:Log", '4:5: rules[0]: expected a mapping, found the text "rule:Log"; a key needs a space'),
    ("rule:", "4:10: rules[0].rule: expected text, found no value"),
]
# fmt: on


@pytest.mark.parametrize(("typed", "start"), LEGAL_BUT_WRONG + NOT_YAML)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_typing_mistake_is_an_error_with_its_place_and_cause(typed, start, line_end):
    [message] = errors(f"{HEAD}{typed}\n".replace("\n", line_end))
    assert message.startswith(f"r.yaml:{start}")


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("rule: Log once  # agreed in March", "Log once"),
        ("rule: Log once. # in the wiki", "Log once."),
        ('rule: "Lint first\\nthen test"', "Lint first\nthen test"),
        ("rule: Log once\n    category: io # or net", "Log once"),
        ("rule: Log once\n    #context: later\n  # - rule: Old", "Log once"),
        ("rule: Log once\n    confidence: 1 #sure", "Log once"),
        ("rule: 'Put #include first' #ok", "Put #include first"),
        ("rule: >-\n      Put #include first", "Put #include first"),
        ("rule: Prefer C# to F#", "Prefer C# to F#"),
        ("rule: 'Work in D:\\temp'", "Work in D:\\temp"),
        ('rule: "Work in D:\\\\temp"', "Work in D:\\temp"),
        ('rule: "Like this:\\nfoo\\n\\tbar"', "Like this:\nfoo\n\tbar"),
        ("rule: &text Log once\n    context: *text", "Log once"),
        ("{rule: 'Wait, then retry', context: }", "Wait, then retry"),
        ("rule: Log once\n    owner: ops\n    pattern: x\n    severity: high", "Log once"),
    ],
)
def test_ordinary_typing_passes_without_a_warning(typed, text):
    document = proofread(f"{HEAD}{typed}\n")
    assert (document.document.rules[0].rule, list(document.warnings)) == (text, [])


@pytest.mark.parametrize("typed", ["Escape # in Makefiles", '"Keep to src\\tests"'])
def test_text_that_is_surely_changed_is_an_error_in_a_seed_too(typed):
    [message] = errors(SEED_YAML.replace("Close what you open", typed))
    assert "rules[0].rule: " in message


@pytest.mark.parametrize("typed", ["Log once # agreed in March", "Put  #include first"])
def test_what_may_be_meant_either_way_is_a_warning(typed):
    [warning] = proofread(f"{HEAD}rule: {typed}\n").warnings
    assert str(warning).startswith("4:11: warning: rules[0].rule: ")


@pytest.mark.parametrize(
    "more", ["    rationale:\n    tags:\n", "    context: null\n", "---\n", "--- # end\n\n# bye"]
)
def test_rule_file_with_empty_fields_or_a_last_marker_reads_as_the_clean_one(more):
    clean = f"---\n{HEAD}rule: Log once\n"
    assert proofread(clean + more).data == proofread(clean).data


@pytest.mark.parametrize(
    "text", [SEED_YAML + "---\n", SEED_YAML.replace("general", "general\n    tags:")]
)
def test_seed_that_a_consumer_would_refuse_is_refused(text):
    with pytest.raises(InvalidDocument) as refused:
        parse_document(text.encode(), "r.yaml", "seed")
    assert errors(text) == str(refused.value).splitlines()


def test_second_document_is_not_dropped():
    [message] = errors(f"{HEAD}rule: Log\n---\n{HEAD}rule: Test\n---\n")
    assert "a second document starts here" in message


def test_consumer_gets_the_protocols_verdict():
    text = SEED_YAML.replace("Close what you open", "&a Put #include first")
    assert parse_document(text.encode(), "r.yaml").document.rules[0].rule == "Put"
    assert errors(text)


def test_near_miss_in_a_seed_is_a_warning_and_the_field_is_kept():
    document = proofread(SEED_YAML.replace("general", "general\n    contxt: io"))
    assert [*map(str, document.warnings)] == [
        "6:13: warning: rules[0].contxt: unknown key; did you mean context?"
    ]
    assert document.data["rules"][0]["contxt"] == "io"


def test_seed_with_misspelt_sections_does_not_pass_as_a_rule_file():
    text = SEED_YAML.replace("provenance", "provenence").replace("metadata", "meta_data")
    assert [message.rpartition("; ")[2] for message in errors(text)] == [
        "did you mean provenance?",
        "did you mean metadata?",
    ]


def test_text_that_pyyaml_wraps_and_escapes_passes_in_a_seed():
    text = "Keep\ttabs, M.\xa0Dupont\u2028here and # signs, a \n b:\nsee #1 - & more " * 9
    data = seed(rule(text), rule("Wrap - " * 40 + "it"))
    document = proofread(yaml.dump(data))
    assert (document.data, list(document.warnings)) == (data, [])


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*WORDS, *ODD, "key: ", " - "])), st.sampled_from([False, None]))
def test_no_seed_that_pyyaml_writes_is_refused(parts, flow_style):
    text = "Do " + " ".join(parts)
    shared = [text]
    data = seed(rule(text, tags=shared), rule("Again", tags=shared))
    assert proofread(yaml.dump(data, width=20, default_flow_style=flow_style)).data == data


def test_json_rule_file_is_proofread_too():
    data = {"persona": "p", "version": 1, "rules": [{"rule": "In C:\tools", "Tags": []}]}
    assert [message.split(": ")[1] for message in errors(json.dumps(data), "r.json")] == [
        "rules[0].rule",
        "rules[0].Tags",
    ]


def test_advice_fits_a_whole_number():
    [message] = errors(HEAD.replace("1", '"1"') + "rule: Log\n")
    assert message.endswith("write only its digits, without quotes")


def test_report_of_many_mistakes_is_capped():
    assert len(errors(HEAD + "rule: a #b\n" + "  - rule: a #b\n" * 500)) == 101


def test_plain_file_that_is_not_searched_holds_no_slip():
    texts = (Grammar(number).document() for number in range(8000))
    skipped = [text for text in texts if read_quickly(text) and not needs_lint(text)]
    assert len(skipped) > 500
    assert [text for text in skipped if any(lint(text, by_hand=True))] == []
