"""An owner ships the three packages as docs/packages.md says, and a service runs on each alone."""

import json
import os
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from tests.codegen.folders import SPECIMENS, program
from tests.conformance.languages import TOOLS
from tests.environments import make_environment, run
from tests.support import CHECKOUT

pytestmark = pytest.mark.package

PAGE = (CHECKOUT / "docs/packages.md").read_text()
VALID = '{"service": "cart", "outcome": "live", "id": 1700000000123456789}'
INVALID = '{"service": "", "outcome": "live"}'
NO_EVAL = "--disallow-code-generation-from-strings"


def block(language, holding=""):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
    return next(each for each in blocks if holding in each)


def shell(script, folder, **variables):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    caches = TOOLS | {"UV_CACHE_DIR": str(CHECKOUT / "build/uv-cache")}
    tools = os.environ | caches | {"PATH": path} | variables
    return run("bash", "-ec", script, cwd=folder, env=tools)


def assert_serves(*command, after=()):
    changed = json.loads(VALID) | {"outcome": "rolled_back"}
    assert json.loads(run(*command, VALID, *after)) == changed
    assert run(*command, INVALID, *after) == "minLength /service\n"


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    folder = tmp_path_factory.mktemp("owner")
    shutil.copytree(CHECKOUT / "docs/examples/contracts", folder / "contracts")
    shutil.copytree(SPECIMENS, folder / "contracts", dirs_exist_ok=True)
    (folder / "contracts/codegen.toml").write_text(block("toml"))
    shell(block("sh", "qortex codegen"), folder)
    return folder


def test_python_service_runs_on_the_wheel(owner, tmp_path):
    shell(block("sh", "uv build"), owner)
    [wheel] = owner.glob("wheels/*-1.4.0-*.whl")
    python = make_environment(tmp_path / "venv", wheel) / "python"
    run(python, "-I", "-c", "import qortex", status=1)
    assert_serves(python, "-I", "-c", block("py"))


@pytest.fixture(scope="module")
def tarballs(owner):
    program("npm")
    package = owner / "generated/typescript"
    shell(block("sh", "npm run build"), owner)
    built = (package / "shop-contracts-1.4.0.tgz").rename(owner / "built.tgz")
    shell("npm pack", package)
    return {"built": built, "plain": package / "shop-contracts-1.4.0.tgz"}


@pytest.fixture(scope="module", params=["built", "plain"])
def form(request):
    return request.param


@pytest.fixture(scope="module")
def service(tarballs, form, tmp_path_factory):
    """A project that has installed the package, and compiled its programs with strict tsc."""
    folder = tmp_path_factory.mktemp(form)
    shutil.copytree(Path(__file__).with_name("service"), folder, dirs_exist_ok=True)
    for name in ("main.mts", "main.cts"):
        (folder / name).write_text(block("ts"))
    shell(f"npm install {tarballs[form]}", folder)
    options = "--strict --module nodenext --target es2022 --types node"
    shell(f"npx tsc {options} main.mts main.cts", folder)
    shell(f"npx tsc {options} --skipLibCheck frameworks.ts", folder)
    return folder


def node(form):
    return ["node", *[NO_EVAL] * (form == "built")]


def bundle(service, file, *options):
    run(
        service / "node_modules/.bin/esbuild",
        "main.mts",
        "--bundle",
        f"--outfile={file}",
        *options,
        cwd=service,
    )
    return file


@pytest.mark.parametrize("main", ["main.mjs", "main.cjs"])
def test_node_service_runs_unbundled(service, form, main):
    assert_serves(*node(form), service / main)


@pytest.mark.parametrize(("kind", "file"), [("esm", "main.mjs"), ("cjs", "main.cjs")])
def test_node_service_runs_as_one_file(service, form, kind, file, tmp_path):
    bundle(service, tmp_path / file, "--platform=node", f"--format={kind}")
    assert_serves(*node(form), tmp_path / file)


def test_browser_bundle_runs_and_holds_only_the_contract_that_it_imports(service, form, tmp_path):
    file = bundle(service, tmp_path / "page.js", "--minify", "--define:process.argv=ARGUMENTS")
    assert_serves("node", service / "browser.cjs", file, after=["eval"] * (form == "plain"))
    assert "dark blue" in (service / "node_modules/@shop/contracts/schemas.js").read_text()
    assert "dark blue" not in file.read_text()


def test_only_the_plain_package_needs_ajv(service, form):
    assert (service / "node_modules/ajv").exists() == (form == "plain")


def test_hono_and_trpc_take_a_contract_as_it_is(service, form):
    lines = run(*node(form), service / "frameworks.js", VALID, INVALID).splitlines()
    issues = [{"message": "must have at least 1 character", "path": ["service"]}]
    assert [*map(json.loads, lines)] == [
        {"hono": [200, "CART"], "trpc": 4},
        {"hono": [400, issues], "trpc": ["BAD_REQUEST", issues]},
    ]


def publish_module(module, proxy):
    """Lays the module out as a Go proxy serves it."""
    versions = proxy / "shop.example/contracts/@v"
    versions.mkdir(parents=True)
    shutil.copy(module / "go.mod", versions / "v1.4.0.mod")
    (versions / "v1.4.0.info").write_text('{"Version": "v1.4.0"}')
    with zipfile.ZipFile(versions / "v1.4.0.zip", "w") as archive:
        for path in filter(Path.is_file, module.rglob("*")):
            archive.write(path, f"shop.example/contracts@v1.4.0/{path.relative_to(module)}")


def test_go_service_runs_on_the_published_module(owner, tmp_path):
    program("go")
    # It also fills the cache of modules, from which the service then gets the public ones.
    shell("go mod tidy -diff", owner / "generated/go")
    publish_module(owner / "generated/go", tmp_path / "proxy")
    public = Path(TOOLS["GOMODCACHE"], "cache/download")
    variables = {
        "GOPROXY": f"{(tmp_path / 'proxy').as_uri()},{public.as_uri()}",
        "GOSUMDB": "off",
        "GOMODCACHE": str(tmp_path / "modules"),
    }
    (folder := tmp_path / "service").mkdir()
    (folder / "main.go").write_text(block("go"))
    shell(f"go mod init service\n{block('sh', 'go get')}go build -trimpath", folder, **variables)
    assert "replace" not in (folder / "go.mod").read_text()
    assert_serves(folder / "service")

    shell("GOOS=windows go build -trimpath", folder, **variables)
    assert (folder / "service.exe").read_bytes().startswith(b"MZ")
    shell("GOOS=js GOARCH=wasm go build -trimpath -o service.wasm", folder, **variables)
    launcher = Path(shell("go env GOROOT", folder).strip(), "lib/wasm/wasm_exec_node.js")
    assert_serves("env", "-i", program("node"), launcher, folder / "service.wasm")
