"""`nox` runs the everyday checks. `nox -l` lists every session."""

import os
import shutil
import sys
from pathlib import Path

import nox

nox.needs_version = ">=2025.2.9"
nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"

PROJECT = nox.project.load_toml("pyproject.toml")
JS = "conformance/consumers/js"
GO = "conformance/consumers/go"
GO_CODE = ["codegen", "conformance/qortex", GO]
GO_ADAPTER = "build/go/adapter"
GO_CACHES = {"GOCACHE": "go-cache", "GOMODCACHE": "go-modules"}
RELEASED = "contracts/released"
STOCK = "conformance/stock"
MCP_CLIENT = "tests/apps/agents/client"
CLIENTS = "tests/apps/clients"
WITH_EXTRAS = f".[{','.join(PROJECT['project']['optional-dependencies'])}]"
NATS_SERVER = "github.com/nats-io/nats-server/v2@v2.15.3"
STATICCHECK = "honnef.co/go/tools/cmd/staticcheck@v0.8.2"


@nox.session(default=False)
def codegen(session: nox.Session) -> None:
    """Check the contracts, then write the types, bundled schemas, references and new cases."""
    generate(session, "--draft-cases", "conformance/cases", *session.posargs)
    commands = session.run("python", "-m", "qortex.cli.reference", silent=True, stderr=None)
    Path("docs/cli.md").write_text(str(commands), encoding="utf-8")


@nox.session
def contracts(session: nox.Session) -> None:
    """Fail if generated files have drifted, or if a contract breaks its released form."""
    generate(session, "--check")
    session.run("qortex", "interop", "compat", RELEASED)


@nox.session
def lint(session: nox.Session) -> None:
    """Run ruff, Biome, gofmt and staticcheck."""
    install(session)
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    if npm_install(session, JS):
        run_in(session, JS, "npm", "run", "--silent", "lint")
    if has(session, "go"):
        if unformatted := session.run("gofmt", "-l", *GO_CODE, external=True, silent=True):
            session.error(f"run gofmt on:\n{unformatted}")
        run_in(session, GO, "go", "run", STATICCHECK, "./...")


@nox.session
def typecheck(session: nox.Session) -> None:
    """Run strict mypy on the source, tsc and go vet."""
    install(session, "typecheck")
    session.run("mypy")
    if npm_install(session, JS):
        run_in(session, JS, "npm", "run", "--silent", "typecheck")
    if has(session, "go"):
        go(session, "vet", "./...")


@nox.session
def tests(session: nox.Session) -> None:
    """Run the test suite. Arguments after -- go to pytest."""
    build_consumers(session)
    for folder in (MCP_CLIENT, STOCK):
        npm_install(session, folder)
    if has(session, "npm"):
        run_in(session, JS, "npm", "--silent", "test")
    if has(session, "go"):
        go(session, "test", "./...")
    pytest(session, "--cov")


@nox.session(default=False, venv_backend="uv", reuse_venv=False)
def lowest(session: nox.Session) -> None:
    """Run the test suite with the oldest release of each dependency that we allow."""
    session.env["UV_RESOLUTION"] = "lowest-direct"
    session.env["PYTEST_ADDOPTS"] = "--no-cov"
    tests(session)


@nox.session(default=False)
def edited(session: nox.Session) -> None:
    """Add to the contracts in a clone, generate, and run the checks there with `lowest`."""
    install(session, "test")
    clone, build = Path("build/edited").absolute(), Path("build").absolute()
    shutil.rmtree(clone, ignore_errors=True)
    session.run("git", "clone", "--quiet", ".", clone, external=True)
    (clone / "build").mkdir()
    for cache in GO_CACHES.values():
        (build / cache).mkdir(parents=True, exist_ok=True)
        (clone / "build" / cache).symlink_to(build / cache)
    session.run("python", "-m", "tests.codegen.edits", clone / "contracts")
    sessions = ["codegen", "contracts", "lint", "typecheck", "lowest"]
    run_in(session, str(clone), sys.executable, "-m", "nox", "-s", *sessions)


@nox.session(default=False)
def conformance(session: nox.Session) -> None:
    """Run the whole suite against Python, JavaScript and Go."""
    session.install("-e", ".")
    for adapter in [[], *build_consumers(session)]:
        session.run("qortex", "conformance", "run", "--", *adapter)


@nox.session(default=False)
def soak(session: nox.Session) -> None:
    """Run the long tests: random kills, power cuts, and property tests with many examples."""
    build_consumers(session)
    pytest(session, "-m", "soak")


@nox.session(default=False)
def peers(session: nox.Session) -> None:
    """Exchange files with the real qortex and buildlog, installed from PyPI."""
    pytest(session, "-m", "peers")


@nox.session(default=False)
def relay(session: nox.Session) -> None:
    """Relay between a graph and three members through a NATS server on loopback."""
    install_nats_server(session)
    pytest(session, "-m", "relay")


@nox.session(default=False)
def clients(session: nox.Session) -> None:
    """Drive the real Claude Code, Codex and Gemini CLI against a scripted model server."""
    npm_install(session, CLIENTS)
    pytest(session, "-m", "clients")


@nox.session(default=False)
def corpus(session: nox.Session) -> None:
    """Measure codegen on the public schemas in the clone that is named after --."""
    build_consumers(session)
    install(session, "test")
    session.run("python", "-m", "tests.corpus", *session.posargs)


@nox.session(default=False)
def package(session: nox.Session) -> None:
    """Build the sdist and wheel, and use them and the git URL from clean environments."""
    pytest(session, "-m", "package")


@nox.session(default=False)
def bench(session: nox.Session) -> None:
    """Measure speed beside the alternatives. Name jobs after -- to run only those."""
    session.install(*nox.project.dependency_groups(PROJECT, "test", "bench"))
    # Not editable, and compiled as pip leaves it, so that start-up is what users have.
    afresh = "--reinstall" if session.venv_backend == "uv" else "--force-reinstall"
    session.install(afresh, WITH_EXTRAS)
    session.run(
        "python", "-m", "compileall", "-qq", session.virtualenv.location, success_codes=[0, 1]
    )
    build_consumers(session)
    install_nats_server(session)
    session.run("python", "-m", "tests.benchmarks", *session.posargs)


@nox.session(default=False)
def release(session: nox.Session) -> None:
    """Record today's contracts as the released ones, which later edits must not break."""
    contracts(session)
    session.run("qortex", "interop", "schema", "--output", RELEASED)


def install(session: nox.Session, *groups: str) -> None:
    """Install the project, editable and with every extra, and the given dependency groups."""
    session.install("-e", WITH_EXTRAS, *nox.project.dependency_groups(PROJECT, *groups))


def pytest(session: nox.Session, *arguments: str) -> None:
    install(session, "test")
    # One more than there are cores, since many tests wait for the disk or a timer.
    workers = str((os.cpu_count() or 1) + 1)
    session.run("pytest", "-n", workers, "--dist", "worksteal", *arguments, *session.posargs)


def generate(session: nox.Session, *arguments: str) -> None:
    install(session)
    session.run("qortex", "codegen", "contracts", "--output", "generated", *arguments)


def build_consumers(session: nox.Session) -> list[list[str]]:
    """The command of each adapter that could be built."""
    adapters = [["node", f"{JS}/adapter.js"]] if npm_install(session, JS) else []
    if has(session, "go"):
        go(session, "build", "-o", f"{Path(GO_ADAPTER).parent.absolute()}/", "./cmd/...")
        adapters.append([GO_ADAPTER])
    return adapters


def install_nats_server(session: nox.Session) -> None:
    session.run("go", "install", NATS_SERVER, env={"GOBIN": session.bin}, external=True)


def npm_install(session: nox.Session, folder: str) -> bool:
    if is_there := has(session, "npm"):
        run_in(session, folder, "npm", "ci", "--silent", "--no-audit", "--prefer-offline")
    return is_there


def go(session: nox.Session, *arguments: str) -> None:
    """Run go in the library, with the caches that the tests use under their scratch HOME."""
    caches = {name: str(Path("build", cache).absolute()) for name, cache in GO_CACHES.items()}
    with session.chdir(GO):
        session.run("go", *arguments, env=caches | {"GOFLAGS": "-modcacherw"}, external=True)


def run_in(session: nox.Session, folder: str, *command: str) -> None:
    with session.chdir(folder):
        session.run(*command, external=True)


def has(session: nox.Session, program: str) -> bool:
    if shutil.which(program):
        return True
    if os.environ.get("CI"):
        session.error(f"{program} is not installed, and CI may skip nothing")
    session.warn(f"skipping the steps that need {program}, which is not installed")
    return False
