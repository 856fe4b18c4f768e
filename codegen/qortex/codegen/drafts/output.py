"""Reads the contracts back from an output folder of codegen, so that their types get its names."""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from qortex.codegen.settings import Settings
from qortex.codegen.sources import ContractError, Schema, Sources, bundle_name, target_name
from qortex.codegen.writers import NOTICE, as_json

_RECORD = "origins.json"


def output_record(sources: Sources, output: Path, languages: Iterable[str]) -> dict[Path, str]:
    """The file that says what the packages do not: which there are, and what decided each name."""
    generated = set(languages)
    with suppress(ContractError):
        generated.update(generated_languages(output))
    record = {"$comment": NOTICE, "languages": sorted(generated), "names": sources.settings.names}
    return {output / _RECORD: as_json(record | {"origins": sources.origins})}


def generated_languages(output: Path) -> list[str]:
    """Each language that was ever generated into `output`, though its package may be gone."""
    try:
        return [*json.loads((output / _RECORD).read_bytes())["languages"]]
    except (OSError, ValueError, LookupError, TypeError):
        raise ContractError(f"{output / _RECORD}: cannot be read; run `qortex codegen`") from None


def read_output(output: Path) -> Sources:
    """The contracts in an output folder. Each language has the same schemas."""
    indexes = [
        *(output / each / "schemas/index.json" for each in ("go", "typescript")),
        *sorted(output.glob("python/**/schemas/index.json")),
    ]
    index = next(filter(Path.is_file, indexes), None)
    if index is None:
        raise ContractError(f"{output}: holds no contracts; name the --output of `qortex codegen`")
    try:
        record = json.loads((output / _RECORD).read_bytes()) if (output / _RECORD).exists() else {}
        read = cache(lambda file: json.loads((index.parent / file).read_bytes()))
        entries = {bundle_name(f"{name}.json"): each for name, each in read(index.name).items()}
        return Sources(
            {file: _contract(read(each["file"]), each) for file, each in entries.items()},
            record.get("origins", {}),
            frozenset(file for file, each in entries.items() if each.get("counts_rules")),
            settings=Settings(names=record.get("names", {})),
            shared={file: each["file"] for file, each in entries.items() if "pointer" in each},
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ContractError(f"{index.parent}: {error}; generate it again") from None


def _contract(bundle: Schema, entry: Schema) -> Schema:
    """The bundle itself, or a reference to the one of its definitions that the entry names."""
    if "pointer" not in entry:
        return bundle
    root = {"$ref": f"#{entry['pointer']}"}
    return (
        bundle | root | {"examples": bundle["definitions"][target_name(root)].get("examples", [])}
    )
