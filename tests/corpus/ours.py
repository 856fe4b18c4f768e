"""Takes each schema through `qortex codegen`, the three compilers and the three packages."""

import json
import shutil
import sys
from collections import defaultdict
from pathlib import Path

from qortex import conformance
from qortex.conformance import Adapter, AdapterError, Mismatch, check_round_trip
from tests.corpus import tools
from tests.support import QORTEX

STAGES = ("generates", "compiles", "verdicts", "round trip")
DRIVERS = Path(conformance.__file__).with_name("drivers")
# One program holds all the Go packages, since linking one for each would take far longer.
GO_MAIN = """package main

import (
	"encoding/json"
	"os"

	"contracts/jsondoc"
IMPORTS)

var packages = map[string]func(string, []byte) ([]byte, error){
TABLE}

func main() {
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	var request struct{ Contract, Path string }
	for requests.Decode(&request) == nil {
		data, _ := os.ReadFile(request.Path)
		if text, err := packages[os.Args[1]](request.Contract, data); err == nil {
			replies.Encode(map[string]any{"text": string(text)})
		} else if invalid, is := err.(*jsondoc.Problem); is {
			problem := map[string]any{"code": invalid.Code, "pointer": invalid.Pointer}
			replies.Encode(map[string]any{"problems": []any{problem}})
		} else {
			replies.Encode(map[string]any{"error": err.Error()})
		}
	}
}
"""
GO_ENTRY = """func(contract string, data []byte) ([]byte, error) {
		value := PACKAGE.ByName[contract]()
		if err := PACKAGE.Unmarshal(data, value); err != nil {
			return nil, err
		}
		return PACKAGE.Marshal(value)
	}"""


class Results:
    """For one generator, what went wrong with each schema, and how long each subject took."""

    def __init__(self):
        self.faults = defaultdict(dict)
        self.cpu_seconds = {}

    def fail(self, schemas, stage, fault, language=""):
        for schema in schemas:
            self.faults[schema].setdefault((stage, language), fault)

    def passes(self, schema, stage, language=None):
        """Whether the schema gets through this stage and those before it."""
        stages = STAGES[: STAGES.index(stage) + 1]
        failed = self.faults.get(schema, ())
        return not any(
            at in stages and (language is None or of in ("", language)) for at, of in failed
        )


def generate(subject, output, languages):
    options = [f"--language={each}" for each in languages]
    return tools.timed(*QORTEX, "codegen", subject.path, "--output", output, *options)


def measure(subjects, scratch, languages):
    results, outputs, by_package = Results(), {}, {}
    for number, subject in enumerate(subjects):
        output = scratch / "generated" / subject.name
        fault, results.cpu_seconds[subject.name] = generate(subject, output, languages)
        for schema, reason in subject.refused.items():
            results.fail([schema], "generates", reason)
        if fault:
            results.fail(subject.schemas, "generates", fault)
        else:
            outputs[f"p{number}"], by_package[f"p{number}"] = output, subject
    for language in languages if outputs else ():
        faults, command = PREPARE[language](outputs, scratch / language)
        for package, subject in by_package.items():
            if package in faults:
                results.fail(subject.schemas, "compiles", faults[package], language)
                continue
            with Adapter(command(package), tools.PATIENCE) as adapter:
                for document in subject.documents:
                    if found := judge(adapter, document):
                        results.fail([document.schema], *found, language)
    return results


def judge(adapter, document):
    """The stage at which the document goes wrong and how, if it does."""
    try:
        check_round_trip(adapter, document.contract, document.path, valid=document.valid)
    except AdapterError as error:
        return "verdicts", f"{document.path.name}: {str(error)[-200:]}"
    except Mismatch as wrong:
        fault = f"{document.path.name}: {wrong.where} is {wrong.actual}, not {wrong.expected}"
        return "verdicts" if wrong.where == "verdict" else "round trip", fault
    return None


def prepare_python(outputs, folder):
    driver = [sys.executable, "-BP", str(DRIVERS / "driver.py")]
    faults = tools.compile_python(outputs, folder)
    return faults, lambda package: [*driver, str(outputs[package] / "python"), "contracts"]


def prepare_typescript(outputs, folder):
    """Each package is installed beside a driver, and all find one copy of their dependencies."""
    manifest = json.loads((next(iter(outputs.values())) / "typescript/package.json").read_text())
    tools.npm_install(folder, *map("@".join, manifest["dependencies"].items()))
    for package, output in outputs.items():
        shutil.copytree(output / "typescript", folder / package / "node_modules/shipped")
        shutil.copy(DRIVERS / "driver.js", folder / package / "driver.mjs")
    faults = tools.compile_typescript(outputs, folder)
    return faults, lambda package: ["node", str(folder / package / "driver.mjs")]


def prepare_go(outputs, folder):
    """The packages share one copy of the module's own files, which are the same for all."""
    first = next(iter(outputs.values())) / "go"
    shutil.copytree(first / "jsondoc", folder / "jsondoc")
    for name in ("go.mod", "go.sum"):
        shutil.copy(first / name, folder)
    faults = tools.compile_go({package: each / "go" for package, each in outputs.items()}, folder)
    program = tools.link_go(outputs.keys() - faults.keys(), folder, GO_MAIN, GO_ENTRY)
    return faults, lambda package: [str(program), package]


PREPARE = {"python": prepare_python, "typescript": prepare_typescript, "go": prepare_go}
