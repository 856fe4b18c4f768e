"""From bytes to a valid, typed document, or to its problems."""

from qortex.interop.documents.contract import (
    Contract,
    Schema,
    add_contracts,
    all_contracts,
    contract_to_publish,
    find_contract,
    get_contract,
    known_versions,
)
from qortex.interop.documents.detection import (
    contract_by_content,
    contract_by_name,
    emission_contract,
)
from qortex.interop.documents.formats.yaml_writer import write_yaml
from qortex.interop.documents.loading import (
    Document,
    load_document,
    parse_document,
    parse_json,
    read_limited,
    read_yaml,
)
from qortex.interop.documents.plain import to_plain
from qortex.interop.documents.wording import suggest
from qortex.interop.limits import LINE_TOO_LARGE, MAX_LINE_BYTES, MAX_PROBLEMS, MORE

__all__ = [
    "LINE_TOO_LARGE",
    "MAX_LINE_BYTES",
    "MAX_PROBLEMS",
    "MORE",
    "Contract",
    "Document",
    "Schema",
    "add_contracts",
    "all_contracts",
    "contract_by_content",
    "contract_by_name",
    "contract_to_publish",
    "emission_contract",
    "find_contract",
    "get_contract",
    "known_versions",
    "load_document",
    "parse_document",
    "parse_json",
    "read_limited",
    "read_yaml",
    "suggest",
    "to_plain",
    "write_yaml",
]
