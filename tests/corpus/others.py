"""The same measures for datamodel-code-generator's pydantic models and for quicktype's Go."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from tests.corpus import tools
from tests.corpus.ours import Results

QUICKTYPE = "quicktype-core@26.0.0"
DATAMODEL = """
    datamodel_code_generator --ignore-pyproject
    --output-model-type pydantic_v2.BaseModel --target-python-version 3.11 --no-allow-remote-refs
    --formatters builtin
"""
# Each of these prints, for each contract and file, a line with what came back, or an empty line if it is refused.
PYTHON_MAIN = """
import sys
from pathlib import Path
import models
from pydantic import TypeAdapter

by_name = {name.replace("_", "").lower(): each for name, each in vars(models).items()}
for contract, path in zip(sys.argv[1::2], sys.argv[2::2]):
    name = contract.replace("_", "")
    root = by_name.get("corpusroot") or by_name.get(f"{name}payload") or by_name.get(name)
    try:
        model = TypeAdapter(root).validate_json(Path(path).read_bytes())
        print(TypeAdapter(root).dump_json(model, by_alias=True, exclude_unset=True).decode())
    except Exception:
        print()
"""
GO_MAIN = """package main

import (
	"encoding/json"
	"fmt"
	"os"
IMPORTS)

var packages = map[string]func([]byte) (any, error){
TABLE}

func main() {
	for at := 3; at < len(os.Args); at += 2 {
		content, _ := os.ReadFile(os.Args[at])
		var text []byte
		if value, err := packages[os.Args[1]](content); err == nil {
			text, _ = json.Marshal(value)
		}
		fmt.Println(string(text))
	}
}
"""
GO_ENTRY = (
    "func(b []byte) (any, error) { v, err := PACKAGE.UnmarshalCorpusRoot(b); return &v, err }"
)


def datamodel_code_generator(subjects, scratch):
    """Its models count as compiled if they can be imported."""
    results = Results()
    for subject in subjects:
        (folder := scratch / subject.name).mkdir(parents=True)
        kind = ["jsonschema", "--class-name", "CorpusRoot"]
        if subject.contracts:
            kind = ["asyncapi" if b"asyncapi" in subject.path.read_bytes()[:200] else "openapi"]
            # Without these, a required field may not be null, and a dot asks for a folder.
            kind += ["--strict-nullable", "--no-treat-dot-as-module"]
        command = [*DATAMODEL.split(), "--input-file-type", *kind, "--input", subject.path]
        command += ["--output", folder / "models.py"]
        fault, results.cpu_seconds[subject.name] = tools.timed(sys.executable, "-m", *command)
        if fault:
            results.fail(subject.schemas, "generates", fault)
        else:
            echo(results, subject, sys.executable, "-c", PYTHON_MAIN, cwd=folder)
    return results


def quicktype(subjects, scratch):
    results, packages = Results(), {}
    tools.npm_install(scratch, QUICKTYPE)
    script = shutil.copy(Path(__file__).with_name("quicktype.mjs"), scratch)
    for number, subject in enumerate(subjects):
        (folder := scratch / "generated" / subject.name).mkdir(parents=True)
        fault, results.cpu_seconds[subject.name] = tools.timed(
            "node", script, subject.path, folder / "types.go"
        )
        if fault:
            results.fail(subject.schemas, "generates", fault)
        else:
            packages[f"p{number}"] = folder
    faults = tools.compile_go(packages, scratch / "go")
    program = tools.link_go(packages.keys() - faults.keys(), scratch / "go", GO_MAIN, GO_ENTRY)
    for package in packages:
        subject = subjects[int(package[1:])]
        if package in faults:
            results.fail(subject.schemas, "compiles", faults[package])
        else:
            echo(results, subject, program, package)
    return results


def echo(results, subject, *command, **options):
    paths = [part for each in subject.documents for part in (each.contract, each.path)]
    done = subprocess.run([*command, *paths], capture_output=True, check=False, **options)
    if done.returncode:
        results.fail(subject.schemas, "compiles", done.stderr[-200:].decode(errors="replace"))
        return
    for document, line in zip(subject.documents, done.stdout.splitlines(), strict=True):
        if bool(line) != document.valid:
            results.fail([document.schema], "verdicts", document.path.name)
        elif line and json.loads(line) != json.loads(document.path.read_bytes()):
            results.fail([document.schema], "round trip", document.path.name)
