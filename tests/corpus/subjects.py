"""The schemas to measure, with documents whose verdict is known."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from qortex.codegen import ContractError
from qortex.codegen.dialect.formats import FORMATS
from qortex.codegen.reading import sources_from
from qortex.codegen.sources import bundle_name, contract_name

DRAFTS = {
    "draft4": "http://json-schema.org/draft-04/schema#",
    "draft6": "http://json-schema.org/draft-06/schema#",
    "draft7": "http://json-schema.org/draft-07/schema#",
    "draft2019-09": "https://json-schema.org/draft/2019-09/schema",
    "draft2020-12": "https://json-schema.org/draft/2020-12/schema",
}
OPTIONAL = ["ecmascript-regex", "non-bmp-regex", *(f"format/{name}" for name in FORMATS)]


class Document(NamedTuple):
    schema: str
    """The name under which its schema is counted."""
    contract: str
    path: Path
    valid: bool


@dataclass
class Subject:
    """What one run of `qortex codegen` is given."""

    name: str
    path: Path
    documents: list[Document] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)
    """The schemas that were left out, because they would stop the others from being generated."""
    contracts: int = 0
    """How many an API description has."""

    @property
    def schemas(self):
        return list(dict.fromkeys(each.schema for each in self.documents)) or [self.name]


def key_of(name):
    return contract_name(bundle_name(name))


def subjects_in(clone, scratch):
    if (clone / "src/schemas/json").is_dir():
        return list(schemastore(clone / "src"))
    if (clone / "tests/draft2020-12").is_dir():
        return [test_suite(clone, draft, scratch / draft) for draft in DRAFTS]
    if (clone / "cloudevents/formats").is_dir():
        return [cloudevents(clone / "cloudevents/formats", scratch)]
    return [mcp(schema) for schema in sorted(clone.glob("schema/*/schema.json"))]


def schemastore(source):
    """Each schema that has valid JSON documents and no reference to another file."""
    for path in sorted(source.glob("schemas/json/*.json")):
        documents = [
            Document(path.stem, key_of(path.name), each, folder == "test")
            for folder in ("test", "negative_test")
            for each in sorted((source / folder / path.stem).glob("*.json"))
        ]
        if (
            documents
            and documents[0].valid
            and not re.search(rb'"\$ref": *"[^#]', path.read_bytes())
        ):
            yield Subject(path.stem, path, documents)


def mcp(path):
    examples = sorted(path.parent.glob("examples/*/*.json"))
    name = f"mcp-{path.parent.name}"
    return Subject(
        name, path, [Document(name, key_of(each.parent.name), each, True) for each in examples]
    )


def cloudevents(formats, scratch):
    """The events that the specification of the JSON format shows, where they are whole JSON."""
    subject = Subject("cloudevents", formats / "cloudevents.json")
    text = (formats / "json-format.md").read_text()
    for block in re.findall(r"(?ims)^```json\n(\{.*?)^```", text):
        event = json.loads(re.sub(r'"\.\.\. base64[^"]*"', '"AA=="', block))
        if "specversion" in event:
            add_documents(
                subject, "cloudevents", "cloudevents", scratch, [event], [event | {"id": ""}]
            )
    return subject


def add_documents(subject, schema, contract, folder, valid, invalid):
    folder.mkdir(parents=True, exist_ok=True)
    for values, is_valid in ((valid, True), (invalid, False)):
        for value in values:
            path = folder / f"{len(subject.documents)}.json"
            path.write_text(json.dumps(value))
            subject.documents.append(Document(schema, contract, path, is_valid))


def from_table(name, table, folder):
    """`table` gives, by name, a schema with its valid and its invalid documents."""
    subject = Subject(name, folder / "schemas")
    subject.path.mkdir(parents=True)
    for label, (schema, valid, invalid) in table.items():
        (subject.path / bundle_name(label)).write_text(json.dumps(schema))
        add_documents(subject, f"{name}/{label}", key_of(label), folder, valid, invalid)
    return subject


def test_suite(clone, draft, folder):
    """The required groups of one draft, and the optional ones on patterns and on our formats.

    A group that needs remotes is given them as local files.
    """
    table, refused, remotes = {}, {}, remote_files(clone / "remotes", draft)
    home = clone / "tests" / draft
    optional = [home / f"optional/{name}.json" for name in OPTIONAL] * (draft == "draft2020-12")
    for path in [*sorted(home.glob("*.json")), *optional]:
        for number, group in enumerate(json.loads(path.read_bytes())):
            label, schema = (
                "-".join([*path.relative_to(home).with_suffix("").parts, str(number)]),
                group["schema"],
            )
            schema = {"$schema": DRAFTS[draft]} | schema if isinstance(schema, dict) else schema
            text = json.dumps(schema)
            needs_remotes = "localhost:1234" in text
            files = (remotes if needs_remotes else {}) | {"group.schema.json": text.encode()}
            try:
                bundle = normalised(files)
            except ContractError as error:
                refused[f"{draft}/{label}"] = str(error)
                continue
            valid, invalid = (
                [t["data"] for t in group["tests"] if t["valid"] == v] for v in (True, False)
            )
            # Groups reuse each other's addresses, so these are bundled one by one.
            table[label] = (bundle if needs_remotes else schema, valid, invalid)
    subject = from_table(draft, table, folder)
    subject.refused = refused
    return subject


def normalised(files):
    sources = sources_from(files, lenient=True)
    if reason := sources.refused.get("group.v1.schema.json"):
        raise ContractError(reason)
    return sources.files["group.v1.schema.json"]


def remote_files(remotes, draft):
    """Each with its address as its id, as the refusal of a remote reference advises."""
    files = {}
    for number, path in enumerate(sorted(remotes.rglob("*.json"))):
        name = path.relative_to(remotes).as_posix()
        if name.startswith(f"{draft}/") or not name.startswith(("draft", "v1/")):
            key = "id" if draft == "draft4" else "$id"
            own = {"$schema": DRAFTS[draft], key: f"http://localhost:1234/{name}"}
            files[f"remote{number}.json"] = json.dumps(own | json.loads(path.read_bytes())).encode()
    return files
