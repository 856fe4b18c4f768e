"""The packages that some schemas give, and a trip of documents through their types."""

import importlib.util
import json
import os
import shutil
import sys
from functools import cached_property
from pathlib import Path

from qortex.codegen.reading import sources_from
from qortex.codegen.types import Model
from tests.codegen.folders import codegen, program, write
from tests.conformance.languages import TOOLS
from tests.environments import run
from tests.support import JS_CONSUMER


def model_of(**schemas):
    """`note=...` stands for note.schema.json, and `note__v2=...` for its successor."""
    files = {f"{name.replace('__', '.')}.schema.json": each for name, each in schemas.items()}
    return Model(sources_from({name: json.dumps(each).encode() for name, each in files.items()}))


def exactly(value):
    """A form that is equal for equal JSON values. Python counts True as 1, which JSON does not."""
    if isinstance(value, dict):
        return {key: exactly(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(exactly, value)]
    return (value,) if isinstance(value, bool) else value


def _texts(documents):
    """Bytes stand for a document's own text, in which a number keeps its spelling."""
    return json.dumps(
        {
            contract: [
                each.decode() if type(each) is bytes else json.dumps(each) for each in listed
            ]
            for contract, listed in documents.items()
        }
    )


class Packages:
    def __init__(self, folder, schemas):
        self.output = folder / "generated"
        self.messages = codegen(write(folder / "contracts", **schemas), self.output)
        self._index = json.loads((self.output / "go/schemas/index.json").read_text())

    def type_name(self, contract):
        return self._index[contract]["type"]

    @cached_property
    def python(self):
        path = self.output / "python/contracts/__init__.py"
        spec = importlib.util.spec_from_file_location(f"contracts_{id(self)}", path)
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def typed(self, contract, document):
        return self.python.parse(contract, json.dumps(document))

    def through_python(self, contract, documents):
        typed = (self.typed(contract, each) for each in documents)
        return [json.loads(self.python.dump(contract, each)) for each in typed]

    def go(self, *arguments, **options):
        tools = os.environ | TOOLS
        return run(program("go"), *arguments, cwd=self.output / "go", env=tools, **options)

    def run_go(self, command, given=""):
        """Runs the folder `command` of these tests inside the generated module."""
        source = Path(__file__).with_name(command)
        shutil.copytree(source, self.output / "go" / command, dirs_exist_ok=True)
        return self.go("run", "-trimpath", f"./{command}", input=given)

    def through_go(self, documents):
        """By contract, what each document comes back as, or else {"refused": its pointer}."""
        return {
            contract: [each.get("value", {"refused": each.get("pointer")}) for each in answers]
            for contract, answers in self.go_answers(documents).items()
        }

    def go_answers(self, documents):
        """By contract, the `value` and `variant`, or the `code` and `pointer`, of each document."""
        return json.loads(self.run_go("round_trip", _texts(documents)))

    def typescript_answers(self, documents, *, built=False):
        """As `go_answers`. With `built`, the package is the one that `npm run build` writes."""
        folder = self.output / "typescript"
        if not (folder / "node_modules").exists():
            program("tsc")  # It is installed together with Ajv.
            (folder / "node_modules").symlink_to(JS_CONSUMER / "node_modules")
        if built and not (folder / "dist").exists():
            run(program("node"), folder / "runtime/build.js")
        driver = Path(__file__).with_name("round_trip") / "main.mjs"
        entry = folder / ("dist/index.js" if built else "index.js")
        options = ["--disallow-code-generation-from-strings"] * built
        return json.loads(run(program("node"), *options, driver, entry, input=_texts(documents)))

    def check_typescript(self, code):
        folder = self.output / "typescript"
        (folder / "use.ts").write_text(f'import type * as c from "./index.js";\n{code}')
        options = ["--strict", "--noEmit", "--target", "es2020", "--module", "nodenext"]
        run(program("tsc"), *options, "use.ts", cwd=folder)
