"""What cannot be generated rightly is refused, with its place and a remedy that works."""

import copy
import random

import pytest

from qortex.codegen import ContractError
from qortex.codegen.bundle import bundle
from qortex.codegen.checks import check
from qortex.codegen.sources import Sources, subschemas
from qortex.codegen.writers import go, reference, typescript
from tests.codegen.folders import SPECIMEN, TEXT, contract, record, variant

FILE = "note.v1.schema.json"
NULL, STRING, NUMBER = {"type": "null"}, {"type": "string"}, {"type": "number"}
LIST, MAP = {"type": "array"}, {"type": "object"}
PERSON = {"$ref": "#/definitions/Person"}
DEFINITIONS = {
    "Person": {"description": "Somebody."} | record(name=TEXT),
    "Either": {"description": "A union.", "anyOf": [STRING, NUMBER]},
}
NO_NEWLINE = {"not": {"type": "string", "pattern": r"\n"}}
A_NEEDS_B = {"if": {"required": ["a"]}, "then": {"required": ["b"]}}
AB = record(a=TEXT, b=TEXT)


def checked(field):
    return check(Sources({FILE: contract(record(new=field), definitions=DEFINITIONS)}))


@pytest.mark.parametrize(
    ("field", "message", "mended"),
    [
        (STRING | {"description": ""}, 'give it a "description"', STRING),
        ({"type": "text"}, "not a draft-07 schema", STRING),
        (STRING | {"format": "date"}, "use a pattern", STRING | {"pattern": "^[0-9]{4}"}),
        (STRING | {"default": ""}, "say it in the description", STRING),
        (STRING | {"contentEncoding": "base64"}, "say it in the description", STRING),
        (STRING | {"x-go-type": "T"}, "not a draft-07 keyword", STRING),
        (STRING | {"nullable": True}, 'add "null" to the list', {"type": ["string", "null"]}),
        (STRING | {"deprecated": "soon"}, "true or false", STRING | {"deprecated": True}),
        ({"type": "integer"}, "a minimum and a maximum", {"type": "integer", "minimum": 0, "maximum": 9}),
        (NUMBER | {"multipleOf": 0.1}, "a smaller unit", NUMBER | {"multipleOf": 10}),
        ({"type": ["string", "number"]}, 'use "anyOf"', {"anyOf": [STRING, NUMBER]}),
        (STRING | {"minimum": 1}, 'needs "type": "number"', NUMBER | {"minimum": 1}),
        (NULL, 'add one beside "null"', {"type": ["string", "null"]}),
        ({"enum": ["a", 1]}, 'a member of "anyOf"', {"anyOf": [{"enum": ["a"]}, {"enum": [1]}]}),
        ({"enum": [1, True]}, 'a member of "anyOf"', {"anyOf": [{"enum": [1]}, {"const": True}]}),
        ({"const": 0.5}, "bound other values", NUMBER | {"minimum": 0.5, "maximum": 0.5}),
        ({"type": ["string", "null"], "enum": ["a"]}, "put it in both", {"type": ["string", "null"], "enum": ["a", None]}),
        (LIST | {"items": [STRING, NUMBER]}, "an object with named fields", record(a=STRING, b=NUMBER)),
        (LIST | {"items": True}, "write {} for true", LIST | {"items": {}}),
        (LIST | {"contains": STRING}, '"not": {"items"', LIST | {"not": {"items": {"not": STRING}}}),
        (MAP | {"patternProperties": {"^a": STRING}}, "propertyNames", MAP | {"propertyNames": STRING | {"pattern": "^a"}, "additionalProperties": STRING}),
        (AB | {"additionalProperties": NUMBER}, "a field of its own", record(a=TEXT, rest=MAP | {"additionalProperties": NUMBER})),
        (AB | {"dependencies": {"a": ["b"]}}, 'use "if"', AB | A_NEEDS_B),
        (record(["b"], a=TEXT), 'lack the field "b"', AB | {"required": ["b"]}),
        (record(a=TEXT) | A_NEEDS_B, 'lack the field "b"', AB | A_NEEDS_B),
        (AB | {"if": {"required": ["a"]}}, '"then" or "else"', AB | A_NEEDS_B),
        (AB | {"if": {}, "then": {"anyOf": [{"required": ["a"]}]}}, '"not": {"not"', AB | {"if": {}, "then": {"not": {"not": {"anyOf": [{"required": ["a"]}]}}}}),
        (AB | {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}, 'use "if"', AB | {"if": {"required": ["a"]}, "else": {"required": ["b"]}}),
        ({"not": NULL}, 'add "type"', STRING),
        (record(größe=TEXT), "ASCII letters", record(size=TEXT)),
        (record(a_b=TEXT, aB=TEXT), "rename it", AB),
        ({"allOf": [PERSON]}, '"$ref" alone', PERSON),
        ({"allOf": [PERSON, AB]}, "share a field", record(a=TEXT, name={"$ref": "#/definitions/Person/properties/name"})),
        (PERSON | {"type": ["object", "null"]}, "To allow null", {"anyOf": [PERSON, NULL]}),
        ({"oneOf": [PERSON, AB]}, "need a tag", {"oneOf": [variant("a"), variant("b")]}),
        ({"oneOf": [variant("a"), variant("a")]}, "need a tag", {"oneOf": [variant("a"), variant("b")]}),
        ({"oneOf": [variant("a-b"), variant("a_b")]}, "change the value of a tag", {"oneOf": [variant("a"), variant("b")]}),
        (AB | {"oneOf": [variant("a"), variant("b")]}, "into each member", MAP | {"oneOf": [variant("a", a=TEXT), variant("b", a=TEXT)]}),
        ({"oneOf": [{"const": "a"}, {"const": "b"}]}, 'one "enum"', {"enum": ["a", "b"]}),
        ({"anyOf": [{"$ref": "#/definitions/Either"}, LIST]}, "list the members", {"anyOf": [STRING, NUMBER, LIST]}),
        ({"anyOf": [{"type": ["string", "null"]}, LIST]}, "a member of its own", {"anyOf": [STRING, LIST, NULL]}),
        ({"oneOf": [{"type": ["string", "null"]}, NULL]}, "allows null already", {"oneOf": [STRING, NULL]}),
        (STRING | {"pattern": "a(?=b)"}, "no lookaround", STRING | {"pattern": "(?:ab)"}),
        (STRING | {"pattern": "(?i)a"}, "flags", STRING | {"pattern": "[Aa]"}),
        (STRING | {"pattern": r"\u00e9"}, "the characters themselves", STRING | {"pattern": "é"}),
        (STRING | {"pattern": r"\p{L}"}, "the characters themselves", STRING | {"pattern": "[a-z]"}),
        (STRING | {"pattern": r"[\d]"}, "spell out a class", STRING | {"pattern": "[0-9]"}),
        (STRING | {"pattern": "a.b"}, "spell out a class", STRING | {"pattern": r"a[^\n]b\."}),
        (STRING | {"pattern": "[[:alpha:]]"}, r"write \[", STRING | {"pattern": r"[\[\-]"}),
        (STRING | {"pattern": r"a\-b"}, "outside a class", STRING | {"pattern": "a-b"}),
        (STRING | {"pattern": "a{1001}"}, "maxLength", STRING | {"pattern": "a+", "maxLength": 1001}),
        (STRING | {"pattern": "a++"}, "possessive", STRING | {"pattern": "a+"}),
        (STRING | {"pattern": "("}, "not a regular expression", STRING | {"pattern": r"\("}),
        (STRING | {"pattern": "^a$"}, "final newline", STRING | {"pattern": "^a$"} | NO_NEWLINE),
        ({"$ref": "#/definitions/Nobody"}, "leads to nothing", PERSON),
        ({"$ref": "#/properties"}, "leads to nothing", PERSON),
        ({"$ref": "https://example.org/a.json"}, "copy it here", PERSON),
        ({"$ref": "#"}, "may not be recursive", STRING),
    ],
)  # fmt: skip
def test_refusal_gives_the_place_and_a_remedy_that_works(field, message, mended):
    with pytest.raises(ContractError) as refused:
        checked(field)
    assert str(refused.value).startswith(f"{FILE}#/properties/new")
    assert message in str(refused.value)
    checked(mended)


COUNTED = record(rules=LIST, metadata=record(rule_count=NUMBER))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({FILE: contract() | {"$schema": "https://json-schema.org/draft/2020-12/schema"}}, "plain Ajv"),
        ({FILE: contract() | {"examples": []}}, 'give it "examples"'),
        ({FILE: contract(example={"text": 1})}, "examples/0: $.text"),
        ({FILE: contract(COUNTED, example={"rules": [], "metadata": {"rule_count": 1}})}, "rule_count is 1"),
        ({FILE: contract(title="a note")}, "in CamelCase"),
        ({FILE: contract(title="Struct")}, "Struct is taken by the generated code"),
        ({FILE: contract(LIST)}, "move this value into a field"),
        ({FILE: contract(definitions={"person": TEXT})}, "a definition in CamelCase"),
        ({FILE: contract() | {"$comment": "role: other"}}, "one of seed, emission"),
        ({"Note.json": contract()}, "<name>.v<1 to 99>.schema.json"),
        ({FILE: contract(), "memo.v1.schema.json": contract()}, "Note is taken by memo.v1"),
        ({FILE: contract(record(a=AB)), "a.v1.schema.json": contract(title="NoteA")}, "NoteA is taken"),
        ({FILE: contract(), "note_x.v1.schema.json": contract(title="X")}, "can also start with note_x_"),
    ],
)  # fmt: skip
def test_faulty_contract_is_refused(files, message):
    with pytest.raises(ContractError) as refused:
        check(Sources(dict(sorted(files.items()))))
    assert message in str(refused.value)


def test_any_edit_is_generated_or_refused_and_never_crashes():
    chance = random.Random(3)
    donors = [node for pointer, node in subschemas(SPECIMEN) if pointer and node]
    donors.append({"items": [STRING], "not": False})
    generated = 0
    for _ in range(150):
        fields = dict(chance.sample(list(SPECIMEN["properties"].items()), 4))
        schema = copy.deepcopy(contract(record(**fields), definitions=SPECIMEN["definitions"]))
        _, target = chance.choice(list(subschemas(schema)))
        keyword, value = chance.choice(list(chance.choice(donors).items()))
        if target and chance.random() < 0.3:
            del target[chance.choice(list(target))]
        else:
            target[keyword] = copy.deepcopy(value)
        try:
            model = check(sources := Sources({FILE: schema}))
        except ContractError:
            continue
        generated += all(
            [
                bundle(sources, FILE),
                go.package(model),
                typescript.package(model, "x"),
                reference.page(model, "."),
            ]
        )
    assert 20 < generated < 130
