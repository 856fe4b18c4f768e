"""The files that a folder of contracts gives, and how they differ from those on disk."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from qortex.codegen.bundle import bundle, index
from qortex.codegen.settings import read_settings
from qortex.codegen.sources import ContractError, Sources
from qortex.codegen.writers import MARK, as_json, go, python, reference, typescript

LANGUAGES = ("python", "typescript", "go")


def stale_files(
    folder: Path, output: Path, languages: Iterable[str] = LANGUAGES
) -> dict[Path, str | None]:
    """Each file that is not as the contracts give it, with its right text, or None to remove it.

    Raises `ContractError` if a contract is refused, or if a file in the way was written by hand.
    """
    wanted = _outputs(folder, output, set(languages))
    if in_the_way := [path for path, text in wanted.items() if _is_foreign(path, text)]:
        remedy = "was not generated, so it is left alone; move it, or choose another output folder"
        raise ContractError("\n".join(f"{path}: {remedy}" for path in in_the_way))
    stale: dict[Path, str | None] = {
        path: text for path, text in wanted.items() if _read(path) != text
    }
    return stale | dict.fromkeys(_orphans(wanted))


def draft_cases(folder: Path, cases: Path) -> tuple[dict[Path, str | None], list[str]]:
    """The files that give each untested constraint a case, and what is left to write by hand."""
    from qortex.codegen.checks import check
    from qortex.codegen.drafts.cases import Drafts

    drafts = Drafts(check(Sources.read(folder)), cases, folder / "released")
    return drafts.files, drafts.left


def apply(files: dict[Path, str | None]) -> None:
    for path, text in files.items():
        if text is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")


def _outputs(folder: Path, output: Path, languages: set[str]) -> dict[Path, str]:
    # jsonschema takes longer to import than most commands take to run.
    from qortex.codegen.checks import check

    sources, settings = Sources.read(folder), read_settings(folder, output)
    if not sources.contracts:
        raise ContractError(f"{folder}: holds no contract; name one <name>.v1.schema.json")
    model = check(sources)
    bundles = {file: bundle(sources, file) for file in sources.contracts}
    schemas = {
        f"schemas/{file}": as_json(content)
        for file, content in {"index.json": index(bundles), **bundles}.items()
    }
    packages: dict[Path, dict[str, str]] = {}
    if "python" in languages:
        home = output.joinpath("python", *settings.python_package.split("."))
        _refuse_earlier_packages(output / "python", home, sources.contracts)
        packages[home] = python.package(model) | schemas
    if "typescript" in languages:
        packages[output / "typescript"] = typescript.package(model, settings.npm_package) | schemas
    if "go" in languages:
        files = go.package(model) | schemas
        packages[output / "go"] = files | go.module(settings.go_module)
        packages |= {_beside(folder, copy): files for copy in settings.go_copies}
    page = _beside(folder, settings.reference) if settings.reference else output / "fields.md"
    return {
        page: reference.page(model, os.path.relpath(folder, page.parent)),
        **{home / name: text for home, files in packages.items() for name, text in files.items()},
    }


def _refuse_earlier_packages(root: Path, home: Path, contracts: list[str]) -> None:
    """The runtime uses every package in an output folder, so it would find a contract twice."""
    for schema in sorted(root.glob("*/**/schemas/*.schema.json")):
        if schema.name in contracts and (package := schema.parents[1]) != home:
            raise ContractError(f"{package}: holds these contracts under another name; remove it")


def _beside(folder: Path, path: str) -> Path:
    return Path(os.path.relpath((folder / path).resolve()))


def _is_foreign(path: Path, text: str) -> bool:
    present = _read(path)
    if present in (None, text):
        return False
    # JSON has no comments, so a folder of schemas is known by its index.
    if path.parent.name == "schemas":
        return '"counts_rules"' not in (_read(path.with_name("index.json")) or "")
    return MARK not in (present or "")[:400]


def _orphans(wanted: dict[Path, str]) -> Iterator[Path]:
    """The bundled schemas whose contract is gone."""
    for path in wanted:
        if path.name == "index.json" and path.exists():
            schemas = sorted(path.parent.glob("*.v*.schema.json"))
            yield from (schema for schema in schemas if schema not in wanted)


def _read(path: Path) -> str | None:
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else None
