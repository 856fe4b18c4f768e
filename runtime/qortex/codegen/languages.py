"""One small generator for each language. Each returns its files, by path within its folder."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from qortex.codegen.sources import ContractError, Schema

NOTICE = "Code generated from contracts/ by `nox -s codegen`. DO NOT EDIT."
GO_JSONSCHEMA = "github.com/atombender/go-jsonschema@v0.24.1"
HERE = Path(__file__).parent

_PYTHON_OPTIONS = """
    --input-file-type jsonschema --output-model-type msgspec.Struct
    --preset standard-py311-20261225 --enum-field-as-literal all --keyword-only --strict-nullable
    --use-schema-description --use-field-description --strict-refs --no-allow-remote-refs
    --skip-root-model --no-collapse-root-models --no-use-annotated --formatters builtin
"""
_GO_SCHEMAS = f"""// {NOTICE}

package contracts

import "embed"

// Schemas holds schemas/index.json and every bundled contract that it lists.
//
//go:embed schemas
var Schemas embed.FS
"""


def python(shapes: Schema, schemas: dict[str, str]) -> dict[str, str]:
    header = f'# {NOTICE}\n"""The typed form of each contract. The schemas lie in schemas/."""'
    generate = [sys.executable, "-m", "datamodel_code_generator", *_PYTHON_OPTIONS.split()]
    code = _run([*generate, "--custom-file-header", header], json.dumps(shapes))
    ruff = [sys.executable, "-m", "ruff"]
    settings = ["--config", str(HERE.parents[2] / "pyproject.toml"), "--quiet", "--no-cache", "-"]
    code = _run([*ruff, "check", "--fix-only", *settings], code)
    files = {"__init__.py": _run([*ruff, "format", *settings], code), "py.typed": "", **schemas}
    return {f"qortex/contracts/{path}": text for path, text in files.items()}


def typescript(shapes: Schema, schemas: dict[str, str]) -> dict[str, str]:
    if not (HERE / "node_modules").exists():
        _run(["npm", "ci", "--prefix", str(HERE), "--prefer-offline", "--no-audit"], "")
    code = _run(["node", str(HERE / "typescript.mjs")], json.dumps(shapes))
    package = {
        "name": "qortex-contracts",
        "description": NOTICE,
        "version": "1.0.0",
        "private": True,
        "types": "index.d.ts",
    }
    return {"index.d.ts": f"// {NOTICE}\n\n{code}", "package.json": as_json(package), **schemas}


def go(shapes: Schema, schemas: dict[str, str]) -> dict[str, str]:
    options = "--package contracts --only-models --tags json --capitalization ID,URL,TS"
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "contracts.json")
        source.write_text(json.dumps({"description": NOTICE} | shapes), encoding="utf-8")
        code = _run(["go", "run", GO_JSONSCHEMA, *options.split(), str(source)], "")
    return {
        "go.mod": f"// {NOTICE}\n\nmodule qortex/contracts\n\ngo 1.24\n",
        "types.go": f"// {NOTICE}\n" + code.partition("\n")[2],
        "schemas.go": _GO_SCHEMAS,
        **schemas,
    }


def as_json(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"


def _run(command: list[str], stdin: str) -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        raise ContractError(f"{' '.join(command[:3])} failed:\n{done.stderr}")
    return done.stdout
