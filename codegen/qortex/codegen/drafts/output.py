"""Reads the contracts back from an output folder of codegen, so that their types get its names."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from qortex.codegen.settings import Settings
from qortex.codegen.sources import ContractError, Sources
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
        entries = {each["file"]: each for each in json.loads(index.read_bytes()).values()}
        return Sources(
            {file: json.loads((index.parent / file).read_bytes()) for file in entries},
            record.get("origins", {}),
            frozenset(file for file, entry in entries.items() if entry.get("counts_rules")),
            settings=Settings(names=record.get("names", {})),
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ContractError(f"{index.parent}: {error}; generate it again") from None
