"""Programs that use every identifier of a package. They are made from its text alone."""

import ast
import re
import sys

from tests.codegen.folders import program
from tests.conformance.languages import TOOLS
from tests.environments import run


def go(output):
    text = (output / "go/types.go").read_text()
    yield "package contracts"
    for name, body in re.findall(r"^type (\w+) struct \{\n(.*?)^\}", text, re.M | re.S):
        for field, kind in re.findall(r"^\t(\w+) (\S+)", body, re.M):
            yield f"var _ *{kind} = &new({name}).{field}"
    for name, kind in re.findall(r"^type (\w+) (\S+)$", text, re.M):
        yield f"var _ {name} = {name}(*new({kind}))" if kind != "struct{}" else f"var _ {name}"
    for name, kind, value in re.findall(r"^const (\w+) (\w+) = (.*)", text, re.M):
        # A map cannot have the key `false` twice.
        yield f"var _ = map[bool]{kind}{{false: {name}, {name} == {value}: {name}}}"


def typescript(output):
    text = re.sub(r"/\*\*.*?\*/", "", (output / "typescript/index.d.ts").read_text(), flags=re.S)
    names = re.findall(r"^export (?:interface|type) (\w+)", text, re.M)
    yield f'import type {{ {", ".join(names)} }} from "./index.js";'
    for name, body in re.findall(r"^export (?:interface|type) (\w+) (.*?)\n\n", text, re.M | re.S):
        if body.startswith("="):
            yield f"(value: {body[1:].strip(' ;')}): {name} => value;"
            continue
        yield f"(value: {body}): {name} => value;"
        for key, mark, kind in re.findall(r'^  "?([^[\n]*?)"?(\??): (.*);', body, re.M):
            yield f'(value: {name}): {kind}{" | undefined" * len(mark)} => value["{key}"];'


def python(output):
    yield "from __future__ import annotations\nimport builtins\nfrom typing import *"
    yield "from msgspec import UnsetType\nfrom contracts import *"
    module = ast.parse((output / "python/contracts/__init__.py").read_text())
    for at, node in enumerate(module.body):
        if isinstance(node, ast.AnnAssign) and ast.unparse(node.annotation) == "TypeAlias":
            yield f"def use{at}(old: {ast.unparse(node.value)}) -> {node.target.id}: return old"
        elif isinstance(node, ast.ClassDef) and node.name != "OpenStruct":
            fields = (each for each in node.body if isinstance(each, ast.AnnAssign))
            hints = {each.target.id: ast.unparse(each.annotation) for each in fields}
            hints = {name: hint for name, hint in hints.items() if "ClassVar" not in hint}
            yield f"def use{at}(old: {node.name}) -> {node.name}:"
            yield from (f"    _{name}: {hint} = old.{name}" for name, hint in hints.items())
            yield f"    return {node.name}({', '.join(f'{name}=_{name}' for name in hints)})"


def compile_against(old, new, monkeypatch):
    """Fails unless the programs for the output folder `old` compile with the packages in `new`."""
    for name, value in TOOLS.items():
        monkeypatch.setenv(name, value)
    for language, file in ((go, "uses.go"), (typescript, "uses.ts"), (python, "uses.py")):
        lines = list(language(old))
        assert len(lines) > 100
        (new / language.__name__ / file).write_text("\n".join(lines) + "\n")
    run(program("go"), "build", ".", cwd=new / "go")
    options = ["--strict", "--noEmit", "--target", "es2022", "--module", "nodenext"]
    run(program("tsc"), *options, "uses.ts", cwd=new / "typescript")
    run(sys.executable, "-m", "mypy", "--follow-imports=silent", "uses.py", cwd=new / "python")
