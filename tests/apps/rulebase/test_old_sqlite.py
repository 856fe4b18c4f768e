"""RHEL 9 and Debian 11 have SQLite 3.34, so the ends' SQL may use nothing newer."""

import ast
import re

import pytest

from tests.support import CHECKOUT

# From https://sqlite.org/changes.html, 3.35 and later.
NEWER = {
    "RETURNING": r"\bRETURNING\b",
    "ON CONFLICT without a target": r"ON CONFLICT\s+DO UPDATE",
    "several ON CONFLICT clauses": r"ON CONFLICT[^;]*ON CONFLICT",
    "DROP COLUMN": r"ALTER TABLE \w+ DROP",
    "MATERIALIZED": r"\bMATERIALIZED\b",
    "STRICT tables": r"\bSTRICT\b",
    "the JSON arrows": r"->>?\s*'",
    "RIGHT and FULL joins": r"\b(RIGHT|FULL)( OUTER)? JOIN\b",
    "IS DISTINCT FROM": r"\bDISTINCT FROM\b",
    "newer functions": r"\b(unixepoch|timediff|format|concat\w*|string_agg|octet_length|unhex|if"
    r"|jsonb\w*|json_pretty|sqrt|pow|power|ln|log\d*|exp|floor|ceil\w*|sign|trunc|mod)\(",
}
UNNAMED = {
    "SELECT *": r"SELECT \*",
    "INSERT without columns": r"INTO \w+\s+(VALUES|SELECT)",
    "a parameter without a name": r"[(,=] ?\?",
}
STATEMENTS = [
    node.value
    for package in ("_rulebase", "graph", "buildlog")
    for path in (CHECKOUT / "apps/qortex" / package).rglob("*.py")
    for node in ast.walk(ast.parse(path.read_text()))
    if isinstance(node, ast.Constant)
    and isinstance(node.value, str)
    and re.search(r"\b(SELECT|INTO|UPDATE|WHERE|TABLE)\b", node.value)
]


def test_the_statements_are_found():
    assert len(STATEMENTS) > 50


@pytest.mark.parametrize("pattern", (NEWER | UNNAMED).values(), ids=[*NEWER, *UNNAMED])
def test_no_statement_uses(pattern):
    assert [each for each in STATEMENTS if re.search(pattern, each)] == []
