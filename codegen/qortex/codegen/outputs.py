"""The files that a set of contracts gives, and how they differ from those on disk."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from qortex.codegen.drafts import Drafts, output_record
from qortex.codegen.reading import common_folder, is_index, read_sources
from qortex.codegen.settings import OutputSettings
from qortex.codegen.sources import ContractError, contract_name, version_of
from qortex.codegen.style import style_faults
from qortex.codegen.types import Model
from qortex.codegen.writers import MARK, as_json, go, python, reference, spool_facts, typescript
from qortex.codegen.writers.python_distribution import pyproject

LANGUAGES = ("python", "typescript", "go")


@dataclass(frozen=True)
class Plan:
    """What generating would change, and what the user should know."""

    files: dict[Path, str | None]
    """Each file that is not as the contracts give it, with its right text, or None to remove it."""
    notes: list[str]


def plan(
    paths: Sequence[Path],
    output: Path,
    languages: Iterable[str] = LANGUAGES,
    *,
    strict: bool = False,
    cases: Path | None = None,
) -> Plan:
    """Plans the output, and in `cases` a conformance case for each constraint that has none.

    Raises `ContractError` if a contract is refused, or if a file in the way was written by hand.
    """
    folder, sources, languages = common_folder(paths), read_sources(paths), set(languages)
    if not sources.files:
        fault = f"{folder}: holds no contract; give it a JSON Schema, in JSON or YAML"
        raise ContractError("\n".join([*sources.skipped, fault]))
    settings, model = sources.settings, Model(sources)
    warnings = [*sources.warnings, *model.warnings(languages)]
    if (strict or settings.strict) and (faults := warnings + style_faults(sources)):
        raise ContractError("\n".join(faults))
    wanted = _outputs(model, folder, output, languages, settings.for_output(folder, output))
    wanted |= output_record(sources, output, languages)
    if in_the_way := [path for path, text in wanted.items() if _is_foreign(path, text)]:
        remedy = "was not generated, so it is left alone; move it, or choose another output folder"
        raise ContractError("\n".join(f"{path}: {remedy}" for path in in_the_way))
    files: dict[Path, str | None] = {
        path: text for path, text in wanted.items() if _read(path) != text
    }
    notes = [*sources.skipped, *(f"warning: {each}" for each in warnings)]
    if cases:
        drafts = Drafts(sources, cases, folder / "released")
        files, notes = files | drafts.files, notes + drafts.left
    return Plan(files | dict.fromkeys(_orphans(wanted)), notes)


def apply(files: dict[Path, str | None]) -> None:
    for path, text in files.items():
        if text is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8", newline="\n")


def _outputs(
    model: Model, folder: Path, output: Path, languages: set[str], settings: OutputSettings
) -> dict[Path, str]:
    sources = model.sources
    schemas = {
        f"schemas/{file}": as_json(content)
        for file, content in {"index.json": _index(model), **sources.bundles()}.items()
    }
    packages: dict[Path, dict[str, str]] = {}
    if "python" in languages:
        home = output.joinpath("python", *settings.python_package.split("."))
        _refuse_earlier_packages(output / "python", home, list(sources.bundles()))
        packages[home] = python.package(model) | schemas
        packages[output / "python"] = {"pyproject.toml": pyproject(settings)}
    if "typescript" in languages:
        files = typescript.package(model)
        manifest = typescript.manifest(settings.npm_package, settings.version)
        packages[output / "typescript"] = files | manifest | schemas
        packages |= {_beside(folder, copy): files for copy in settings.typescript_copies}
    if "go" in languages:
        homes = [_beside(folder, copy) for copy in settings.go_copies]
        paths = {output / "go": settings.go_module} | {home: _go_import(home) for home in homes}
        for home, path in paths.items():
            packages[home] = go.package(model, settings.go_package, path) | schemas
        packages[output / "go"] |= go.module(settings.go_module)
    page = _beside(folder, settings.reference) if settings.reference else output / "fields.md"
    return {
        page: reference.page(model, os.path.relpath(folder, page.parent)),
        **{home / name: text for home, files in packages.items() for name, text in files.items()},
    }


def _index(model: Model) -> dict[str, dict[str, object]]:
    """What a runtime in any language needs to know of each contract before it opens the schema."""
    index: dict[str, dict[str, object]] = {}
    for file, shape in model.contracts.items():
        place = {key: value for key, value in model.sources.ref(file)._asdict().items() if value}
        about = {
            "type": shape.name,
            "version": version_of(file),
            **spool_facts(model.sources, file),
        }
        index[contract_name(file)] = place | about
    return index


def _refuse_earlier_packages(root: Path, home: Path, contracts: list[str]) -> None:
    """The runtime uses every package in an output folder, so it would find a contract twice."""
    for schema in sorted(root.glob("*/**/schemas/*.schema.json")):
        if schema.name in contracts and (package := schema.parents[1]) != home:
            raise ContractError(f"{package}: holds these contracts under another name; remove it")


def _beside(folder: Path, path: str) -> Path:
    return Path(os.path.relpath((folder / path).resolve()))


def _go_import(copy: Path) -> str:
    """The import path of a folder, which follows from the Go module that it lies in."""
    for outer in (folder := copy.resolve(), *folder.parents):
        if found := re.search(r'^module[\s("]+([^\s"]+)', _read(outer / "go.mod") or "", re.M):
            return str(PurePosixPath(found[1], *folder.relative_to(outer).parts))
    raise ContractError(f"{copy}: go_copies needs a folder in a Go module; run `go mod init`")


def _is_foreign(path: Path, text: str) -> bool:
    present = _read(path)
    if present in (None, text):
        return False
    if path.name == "go.sum":
        present = _read(path.with_name("go.mod"))
    if path.parent.name == "schemas":
        index = path.with_name("index.json")
        return not (index.exists() and is_index(index.read_bytes()))
    return MARK not in (present or "")[:400]


def _orphans(wanted: dict[Path, str]) -> Iterator[Path]:
    """The bundled schemas whose contract is gone."""
    for path in wanted:
        if path.name == "index.json" and path.exists():
            schemas = sorted(path.parent.glob("*.v*.schema.json"))
            yield from (schema for schema in schemas if schema not in wanted)


def _read(path: Path) -> str | None:
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else None
