"""The directory protocol between a knowledge graph and coding-agent tools.

contracts/PROTOCOL.md defines it, and `qortex.contracts` holds the generated types.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qortex.interop.config import (
        EmissionsConfig,
        InteropConfig,
        SeedsConfig,
        SignalsConfig,
        get_interop_config,
        write_config,
    )
    from qortex.interop.consuming import Outcome, Tally
    from qortex.interop.documents import Document, load_document, parse_document
    from qortex.interop.emissions import consume_emissions, emit_artifact
    from qortex.interop.errors import (
        ConfigError,
        InteropError,
        InvalidDocument,
        LeavePending,
        Problem,
        SpoolError,
        UnknownContract,
    )
    from qortex.interop.events import ProjectionEvent
    from qortex.interop.names import generate_seed_filename
    from qortex.interop.seeds import (
        append_signal,
        consume_seeds,
        follow_signals,
        list_failed_seeds,
        list_pending_seeds,
        list_processed_seeds,
        load_seed,
        read_signals,
        write_seed_to_pending,
    )
    from qortex.interop.text import sanitize_rule_text

__all__ = [
    "ConfigError",
    "Document",
    "EmissionsConfig",
    "InteropConfig",
    "InteropError",
    "InvalidDocument",
    "LeavePending",
    "Outcome",
    "Problem",
    "ProjectionEvent",
    "SeedsConfig",
    "SignalsConfig",
    "SpoolError",
    "Tally",
    "UnknownContract",
    "append_signal",
    "consume_emissions",
    "consume_seeds",
    "emit_artifact",
    "follow_signals",
    "generate_seed_filename",
    "get_interop_config",
    "list_failed_seeds",
    "list_pending_seeds",
    "list_processed_seeds",
    "load_document",
    "load_seed",
    "parse_document",
    "read_signals",
    "sanitize_rule_text",
    "write_config",
    "write_seed_to_pending",
]

_MODULES = ("text", "errors", "documents", "config", "consuming", "seeds", "emissions")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        # On first use, so that a command which only validates does not load the spool.
        if name in __all__:
            for module in _MODULES:
                if value := getattr(import_module(f"{__name__}.{module}"), name, None):
                    globals()[name] = value
                    return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
