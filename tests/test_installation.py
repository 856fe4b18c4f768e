import json
import re
import socket
import subprocess
import tarfile

import pytest

from tests.environments import make_environment, run, uv
from tests.support import CHECKOUT, SEED_YAML

pytestmark = pytest.mark.package


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--out-dir", folder, CHECKOUT)  # The wheel is built from the sdist.
    return folder


@pytest.fixture
def dead_server():
    """The URL of a loopback port that this test holds, and where nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"nats://127.0.0.1:{holder.getsockname()[1]}"


def requirement(source, dist, extra=""):
    url = next(dist.glob("*.whl")).as_uri() if source == "wheel" else f"git+{CHECKOUT.as_uri()}"
    return f"qortex-interop[{extra}] @ {url}"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_package_works_outside_the_checkout(source, dist, tmp_path, monkeypatch):
    programs = make_environment(tmp_path / "env", requirement(source, dist))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "seed.yaml").write_text(SEED_YAML)

    run(programs / "qortex", "interop", "schema", "--output", "schemas")
    assert (tmp_path / "schemas/seed.v1.schema.json").is_file()
    run(programs / "qortex", "interop", "publish", "seed.yaml")
    assert json.loads(run(programs / "qortex", "interop", "consume"))["persona"] == "tester"
    assert " passed, 0 failed" in run(programs / "qortex", "conformance", "run", "--level", "1")
    assert "breaking" not in run(programs / "qortex", "interop", "compat", "schemas")

    [site] = (tmp_path / "env/lib").glob("*/site-packages")
    installed = {path.name.partition("-")[0].lower() for path in site.glob("*.dist-info")}
    assert not installed & {"datamodel_code_generator", "mcp", "nats_py", "pytest", "nox", "ruff"}
    assert not (site / "qortex/__init__.py").exists()
    assert all((package / "py.typed").exists() for package in (site / "qortex").iterdir())


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("extra", ["codegen", "relay"])
def test_command_names_its_missing_extra_and_works_with_it(
    extra, source, dist, tmp_path, dead_server
):
    command, status, expected = {
        "codegen": (["codegen", CHECKOUT / "contracts", "-o", "out", "-l", "python"], 0, "wrote"),
        "relay": (["relay", "send", "seeds", "--server", dead_server], 1, "server is down"),
    }[extra]

    def attempt():
        return subprocess.run(
            [programs / "qortex", *command],
            cwd=tmp_path,
            input="",
            capture_output=True,
            text=True,
            check=False,
        )

    programs = make_environment(tmp_path / "env", requirement(source, dist))
    assert f"[{extra}]" in attempt().stderr
    uv("pip", "install", "--python", programs.parent, requirement(source, dist, extra))
    done = attempt()
    assert done.returncode == status, done.stderr
    assert expected in done.stdout + done.stderr


def test_sdist_holds_no_installed_dependencies(dist):
    with tarfile.open(next(dist.glob("*.tar.gz"))) as sdist:
        names = sdist.getnames()
    assert any(name.endswith("contracts/PROTOCOL.md") for name in names)
    assert not [name for name in names if "node_modules" in name or "site-packages" in name]


def test_types_reach_a_users_type_checker(dist, tmp_path):
    programs = make_environment(tmp_path / "env", next(dist.glob("*.whl")), "mypy")
    (tmp_path / "use.py").write_text(
        "from qortex.interop import SeedsConfig, consume_seeds\n"
        "reveal_type(SeedsConfig(pending='in').pending)\n"
        "consume_seeds(lambda seed: seed.document.rules[0].provenance.confidence + 'x')\n"
    )
    notes = run(programs / "mypy", "--strict", "use.py", cwd=tmp_path, status=1)
    assert 'pathlib.Path"' in notes
    assert '("float" and "str")' in notes


def test_pre_commit_hook_refuses_an_invalid_seed(tmp_path):
    programs = make_environment(tmp_path / "env", "pre-commit")
    run("git", "clone", "-q", CHECKOUT, tmp_path / "hooks")
    repository = tmp_path / "repository"
    (repository / "seeds").mkdir(parents=True)
    (repository / "seeds/bad.yaml").write_text(SEED_YAML.replace("0.5", "85"))
    (repository / "unrelated.yaml").write_text("a: 1\n")
    run("git", "init", "-q", cwd=repository)
    run("git", "add", ".", cwd=repository)
    hook = ["try-repo", tmp_path / "hooks", "qortex-validate"]
    output = run(programs / "pre-commit", *hook, status=1, cwd=repository)
    assert "85 is above the maximum of 1" in output
    assert "unrelated.yaml" not in output


def test_first_commands_of_the_readme_work_in_a_fresh_clone(tmp_path, home):
    run("git", "clone", "-q", CHECKOUT, tmp_path)
    readme = (tmp_path / "README.md").read_text()
    commands = re.findall(r"^(?:python3 .*activate$|\$ .*)", readme, re.MULTILINE)
    [owners] = re.findall(r"^## If you own schemas.*?```sh\n(.*?)```", readme, re.M | re.DOTALL)
    script = "\n".join([*(command.removeprefix("$ ") for command in commands), owners])
    printed = run("bash", "-ec", script, cwd=tmp_path).splitlines()
    assert json.loads(printed[1])["persona"] == "reviewer"
    assert printed[-1] == "cart is live"
    assert not (home / ".qortex").exists()
    assert run("git", "status", "--porcelain", cwd=tmp_path) == ""
