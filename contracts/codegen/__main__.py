"""Brings generated/ and docs/fields.md in line with contracts/, or with --check reports drift."""

import argparse
import sys
from pathlib import Path

from codegen import languages
from codegen.bundle import bundle, index, shapes
from codegen.checks import check
from codegen.reference import reference
from codegen.sources import ContractError, Sources

GENERATORS = {"python": languages.python, "typescript": languages.typescript, "go": languages.go}


def outputs(root: Path, chosen: list[str]) -> dict[Path, str | None]:
    """The right text of each generated file, and None for each that has lost its contract."""
    sources = Sources.read(root / "contracts")
    check(sources)
    bundles = {file: bundle(sources, file) for file in sources.contracts}
    schemas = {
        f"schemas/{file}": languages.as_json(content)
        for file, content in {**bundles, "index.json": index(bundles)}.items()
    }
    files: dict[Path, str | None] = {root / "docs/fields.md": reference(bundles)}
    for language in chosen:
        folder = root / "generated" / language
        present = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"]
        files |= dict.fromkeys(present)
        written = GENERATORS[language](shapes(bundles), schemas)
        files |= {folder / path: text for path, text in written.items()}
    return files


def main() -> int:
    parser = argparse.ArgumentParser(prog="codegen", description=__doc__)
    parser.add_argument("languages", nargs="+", choices=GENERATORS)
    parser.add_argument("--check", action="store_true", help="change nothing; exit 1 on drift")
    parser.add_argument("--root", type=Path, default=Path(), help="the checkout")
    arguments = parser.parse_args()
    try:
        files = outputs(arguments.root, arguments.languages)
    except ContractError as error:
        print(error, file=sys.stderr)
        return 1

    stale = {path: text for path, text in files.items() if _read(path) != text}
    for path, text in stale.items():
        if arguments.check:
            print(f"{path} does not match contracts/; run `nox -s codegen`", file=sys.stderr)
        elif text is None:
            path.unlink()
            print(f"removed {path}")
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            print(f"wrote {path}")
    return int(arguments.check and bool(stale))


def _read(path: Path) -> str | None:
    return path.read_text(encoding="utf-8") if path.exists() else None


if __name__ == "__main__":
    sys.exit(main())
