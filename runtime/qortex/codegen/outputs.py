"""The files that a folder of contracts gives."""

from pathlib import Path

from qortex.codegen import languages
from qortex.codegen.bundle import bundle, index, shapes
from qortex.codegen.reference import reference
from qortex.codegen.sources import Sources

GENERATORS = {"python": languages.python, "typescript": languages.typescript, "go": languages.go}


def outputs(source: Path, output: Path, chosen: list[str]) -> dict[Path, str | None]:
    """The right text of each generated file, and None for each that has lost its contract."""
    from qortex.codegen.checks import check

    sources = Sources.read(source)
    check(sources)
    bundles = {file: bundle(sources, file) for file in sources.contracts}
    schemas = {
        f"schemas/{file}": languages.as_json(content)
        for file, content in {**bundles, "index.json": index(bundles)}.items()
    }
    files: dict[Path, str | None] = {source.parent / "docs/fields.md": reference(bundles)}
    for language in chosen:
        folder = output / language
        present = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"]
        files |= dict.fromkeys(present)
        written = GENERATORS[language](shapes(bundles), schemas)
        files |= {folder / path: text for path, text in written.items()}
    return files
