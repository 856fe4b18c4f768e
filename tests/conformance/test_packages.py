"""A new project outside the checkout, built on each library as its README says."""

import json
import os
import re
import shutil

import pytest

from tests.conformance.languages import LIBRARIES, TOOLS
from tests.environments import REAL_QORTEX, make_environment, run
from tests.support import CHECKOUT, Seeds, qortex

CONSUMERS = CHECKOUT / "conformance/consumers"
EXAMPLES = CHECKOUT / "docs/examples"

# Compiled and never run. Each marked line must be an error, or tsc fails.
TYPED_USES = """
import { applies, consume, defaultSpool, dump, followSignals } from "qortex-consumer";
import { type Delivery, loadDocument, parse, publish, Seed } from "qortex-consumer";
import { Deploy, DeployV2 } from "./generated/typescript/index.js";

const [seeds, emissions] = [defaultSpool("seeds"), defaultSpool("emissions")];
const seed: Seed = loadDocument("seed", "seed.yaml");
publish(seeds, "seed", seed.persona, seed);
await consume(seeds, ({ document }: Delivery) => document.rules[0]?.provenance.confidence);
await consume(emissions, ({ document }) => document.edges, { types: ["mistake_manifest"] });
await consume(emissions, (d) => d.contract === "learned_rules" && d.document.rules.length);
for await (const { events } of followSignals(seeds.log)) events.map(({ event }) => event.length);
parse(Seed, dump("seed", seed)).rules.filter((rule) => applies(rule, { path: "a.py" }));

const deploy: Deploy = parse(Deploy, new Uint8Array());
publish(emissions, DeployV2, "shop", { services: [deploy.service], outcome: deploy.outcome });
await consume(emissions, ({ document }) => document.service.length, { types: [Deploy] });
await consume(
  emissions,
  (d) => (d.contract === "deploy.v2" ? d.document.services : d.document.service).length,
  { types: [Deploy, DeployV2] },
);
await consume(emissions, (d) => d.contract === "deploy" || d.document.rules, {
  types: [Deploy, "learned_rules"],
});

// @ts-expect-error
parse(DeployV2, "").service;
// @ts-expect-error
dump(Deploy, { service: "cart", outcome: "lost" });
// @ts-expect-error
publish(emissions, DeployV2, "shop", deploy);
// @ts-expect-error
await consume(emissions, ({ document }) => document.service, { types: [Deploy, DeployV2] });
// @ts-expect-error
await consume(seeds, ({ document }) => document.rulez);
// @ts-expect-error
await consume(emissions, ({ document }) => document.rules);
// @ts-expect-error
await consume(emissions, (delivery: Delivery<"seed">) => delivery);
// @ts-expect-error
publish(emissions, "mistake_manifest", "shop", seed);
// @ts-expect-error
publish(seeds, "seed", "p", { persona: "p" });
"""

GO_PROGRAM = """package main

import (
    "contracts"
    "fmt"
    "qortex.invalid/consumer"
)

func rollBack(body []byte) ([]byte, error) {
BLOCK}

func main() {
    body, _ := rollBack([]byte(`{"service": "cart", "outcome": "live"}`))
    fmt.Println(string(body))
}
"""

PUBLISH_WITH_REAL_QORTEX = """
import sys
from qortex.core.memory import InMemoryBackend
from qortex.core.models import ExplicitRule
from qortex.interop import write_seed_to_pending
from qortex.projectors.enrichers.template import TemplateEnricher
from qortex.projectors.projection import Projection
from qortex.projectors.sources.flat import FlatRuleSource
from qortex.projectors.targets.buildlog_seed import BuildlogSeedTarget
backend = InMemoryBackend()
backend.connect()
backend.create_domain("net")
for id, text in zip(["7e10234", "089", "rule:2"], sys.argv[1:]):
    backend.add_rule(ExplicitRule(id=id, text=text, domain="net", source_id="s"))
target = BuildlogSeedTarget(persona_name="net_rules")
projection = Projection(source=FlatRuleSource(backend=backend), enricher=TemplateEnricher(), target=target)
write_seed_to_pending(projection.project(domains=["net"]), "net_rules", "net")
"""


def readme_block(library, language, index=0):
    readme = (CONSUMERS / library / "README.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", readme, re.MULTILINE | re.DOTALL)[index]


def shell(script, project):
    run("bash", "-ec", script, cwd=project, env=TOOLS | os.environ)


def build_js(project, install):
    manifest = json.loads((CONSUMERS / "js/package.json").read_text())
    compiler = {"typescript": manifest["devDependencies"]["typescript"]}
    (project / "package.json").write_text(json.dumps({"type": "module", "dependencies": compiler}))
    (project / "main.ts").write_text(readme_block("js", "ts"))
    (project / "uses.ts").write_text(TYPED_USES)
    (project / "own.ts").write_text(readme_block("js", "ts", 1))
    shell(install, project)
    shell("npm ci; npx tsc --strict --module nodenext --target es2022 *.ts", project)
    return ["node", project / "main.js"]


def build_go(project, install):
    (project / "main.go").write_text(readme_block("go", "go"))
    shell(f"go mod init example\n{install}go vet\ngo build", project)
    assert (project / "go.mod").read_text().count("=>") == 1
    (project / "own").mkdir()
    (project / "own/main.go").write_text(GO_PROGRAM.replace("BLOCK", readme_block("go", "go", 1)))
    shell("go mod edit -replace contracts=./generated/go; go mod tidy; go build -C own", project)
    return [project / "example"]


@pytest.fixture(scope="module", params=LIBRARIES)
def library(request):
    return request.param


@pytest.fixture(scope="module")
def program(library, tmp_path_factory):
    tool = {"js": "npm", "go": "go"}[library]
    if not shutil.which(tool):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is not installed")
    folder = tmp_path_factory.mktemp(library)
    built = shutil.ignore_patterns("node_modules", "*.tgz")
    part = f"conformance/consumers/{library}"
    shutil.copytree(CHECKOUT / part, folder / "checkout" / part, ignore=built)
    (folder / "project").mkdir()
    contracts = [EXAMPLES / "contracts", EXAMPLES / "deploy.v2.schema.json"]
    qortex("codegen", *contracts, "--output", folder / "project/generated")
    install = readme_block(library, "sh").replace("CHECKOUT", "../checkout")
    return {"js": build_js, "go": build_go}[library](folder / "project", install)


@pytest.fixture(scope="session")
def real_python(tmp_path_factory):
    return make_environment(tmp_path_factory.mktemp("qortex"), REAL_QORTEX) / "python"


@pytest.mark.package
def test_readme_example_prints_what_it_shows(library, program, home):
    (home / ".claude").mkdir()
    (home / ".claude/qortex-consumers.yaml").write_text("seeds: {pending: ~/moved}")
    qortex("interop", "publish", EXAMPLES / "queue_rules.yaml")
    assert run(*program) == readme_block(library, "text")
    assert [event["source"] for event in Seeds().logged("processed")] == ["my_tool"]


@pytest.mark.package
def test_readme_example_of_an_own_contract_changes_a_document(library, program):
    project = program[-1].parent
    own = {"js": ["node", project / "own.js"], "go": [project / "own/own"]}[library]
    assert json.loads(run(*own)) == {"service": "cart", "outcome": "rolled_back"}


@pytest.mark.peers
def test_new_project_consumes_a_seed_of_the_real_qortex(program, real_python):
    texts = ["1e3", "no", "Größe: 文字 🚀"]
    run(real_python, "-c", PUBLISH_WITH_REAL_QORTEX, *texts)
    expected = [*(f"net_rules: {text}" for text in texts), "1 processed, 0 failed"]
    assert sorted(run(*program).splitlines()) == sorted(expected)
