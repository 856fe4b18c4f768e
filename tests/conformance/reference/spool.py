"""DIR-1 and DIR-2, and what producers and consumers share."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from tests.conformance.reference.documents import Documents

EVENTS = {
    "seeds": {
        "pending": "projection_complete",
        "processed": "seed_ingested",
        "failed": "seed_failed",
    },
    "emissions": {"pending": "emitted", "processed": "consumed", "failed": "failed"},
}


class Spool(NamedTuple):
    direction: str
    pending: Path
    processed: Path
    failed: Path
    log: Path

    @classmethod
    def at(cls, direction, **paths):
        return cls(direction, **{name: Path(path) for name, path in paths.items()})

    @property
    def signal_contract(self):
        return "event" if self.direction == "seeds" else "emission_signal"


class Files(Documents):
    spool: Spool
    folder_mode = 0o700
    file_mode = 0o600

    def make_folder(self, path):
        if not path.is_dir():
            self.make_folder(path.parent)
            path.mkdir(self.folder_mode, exist_ok=True)
        return path

    def own_folder(self, path):
        if path.is_symlink():
            raise OSError(f"{path} is a symlink")
        return self.make_folder(path)

    def open(self, path, flags, mode):
        return open(os.open(path, flags | os.O_CREAT, self.file_mode), mode, buffering=0)

    def write(self, path, content):
        with self.open(path, os.O_WRONLY | os.O_TRUNC, "wb") as file:
            file.write(content)

    def token(self):
        return os.urandom(8).hex()

    def event(self, folder, name, token):
        return {
            "event": EVENTS[self.spool.direction][folder],
            "path": str(getattr(self.spool, folder) / name),
            "ts": datetime.now(UTC).isoformat(),
            "source": "reference",
            "id": token,
        }
