"""Runs the generators and the compilers. Each compiler takes many packages at once."""

import os
import re
import resource
import shutil
import subprocess
import sys
from typing import NamedTuple

from tests.environments import run
from tests.support import JS_CONSUMER

PATIENCE = 900
"""The seconds after which a generator counts as hanging."""


class Outcome(NamedTuple):
    fault: str
    """Empty if the command succeeded."""
    cpu_seconds: float


def timed(*command, **options):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=PATIENCE, check=False, **options
        )
        fault = done.stderr.strip().rpartition("\n")[2] or "failed" if done.returncode else ""
        fault = f"traceback: {fault}" if "Traceback (most recent" in done.stderr else fault
    except subprocess.TimeoutExpired:
        fault = "hangs"
    return Outcome(fault, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def npm_install(folder, *packages):
    folder.mkdir(parents=True, exist_ok=True)
    run(
        "npm",
        "install",
        "--prefix",
        folder,
        "--ignore-scripts",
        "--no-audit",
        "--no-fund",
        *packages,
    )


def faults_by_package(*command, cwd):
    """The first complaint about each of the packages p0, p1 and so on."""
    environment = os.environ | {"GOWORK": "off", "GOFLAGS": ""}
    done = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, check=False
    )
    output = done.stdout + done.stderr
    faults = {
        found[1]: found[0]
        for found in reversed([*re.finditer(r"\b(p[0-9]+)/.*[:(][0-9]+.*", output)])
    }
    assert faults or not done.returncode, output
    return faults


def compile_python(outputs, folder):
    faults = {}
    for package, output in outputs.items():
        # The code behind `parse` is the same in each, so it is checked once.
        home = output / "python/contracts"
        shutil.copytree(home / "_codec", folder / "_codec", dirs_exist_ok=True)
        (folder / package).mkdir()
        code = (home / "__init__.py").read_text().replace("from ._codec", "from _codec")
        (folder / package / "__init__.py").write_text(code)
    # One syntax error stops mypy, so it runs again without the packages that have failed.
    while left := outputs.keys() - faults.keys():
        found = faults_by_package(
            sys.executable, "-m", "mypy", "--strict", *sorted(left), cwd=folder
        )
        if not found:
            break
        faults |= found
    return faults


def compile_typescript(outputs, folder):
    faults, declarations = {}, "node_modules/shipped/index.d.ts"
    tsc = (JS_CONSUMER / "node_modules/.bin/tsc", "--strict", "--noEmit", "--module", "nodenext")
    while left := outputs.keys() - faults.keys():
        if not (
            found := faults_by_package(
                *tsc, *(f"{each}/{declarations}" for each in left), cwd=folder
            )
        ):
            break
        faults |= found
    return faults


def compile_go(packages, folder):
    """`packages` gives the folder of each. They become one module."""
    for package, source in packages.items():
        ignored = shutil.ignore_patterns("go.mod", "go.sum", "jsondoc")
        shutil.copytree(source, folder / package, ignore=ignored)
    if not (folder / "go.mod").exists():
        (folder / "go.mod").write_text("module contracts\n\ngo 1.24\n")
    return faults_by_package("go", "vet", "./...", cwd=folder)


def link_go(packages, folder, main, entry):
    """One program with all `packages`. Its `main` has a table of each one's `entry`."""
    imports = "".join(f'\t{each} "contracts/{each}"\n' for each in packages)
    table = "".join(f'\t"{each}": {entry.replace("PACKAGE", each)},\n' for each in packages)
    (folder / "main").mkdir()
    (folder / "main/main.go").write_text(main.replace("IMPORTS", imports).replace("TABLE", table))
    run("go", "build", "-ldflags=-s -w", "-o", "program", "./main", cwd=folder)
    return folder / "program"
