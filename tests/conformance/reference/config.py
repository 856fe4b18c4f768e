"""DIR-3 to DIR-5."""

import os
import re
from pathlib import Path

from tests.conformance.reference.documents import Documents

FOLDERS = ("pending", "processed", "failed")
DEFAULTS = {
    "seeds": ("~/.qortex/seeds", "projections", "~/.qortex/signals/projections.jsonl"),
    "emissions": ("~/.buildlog/emissions", "emissions", "~/.buildlog/emissions/signal.jsonl"),
}


class Config(Documents):
    def locate(self):
        self.file = self.home() / ".claude/qortex-consumers.yaml"
        settings, spools = self.settings(), {}
        for direction, (base, log_key, log) in DEFAULTS.items():
            paths = {name: f"{base}/{name}" for name in FOLDERS} | (settings.get(direction) or {})
            paths["log"] = (settings.get("signals") or {}).get(log_key, log)
            spools[direction] = {name: str(self.resolve(path)) for name, path in paths.items()}
            self.check_apart(spools[direction])
        return spools

    def home(self):
        return Path(os.environ.get("QORTEX_ROOT") or Path.home())

    def settings(self):
        return self.load(self.file, "consumers_config") if self.file.exists() else {}

    def check_apart(self, paths):
        if len({paths[name] for name in FOLDERS}) < len(FOLDERS):
            raise ValueError("two folders have the same path")

    def resolve(self, text):
        if self.has_variable(text) or self.has_outer_space(text):
            raise ValueError(f"the path {text!r} is unclear")
        first, _, rest = text.partition("/")
        if first.startswith("~"):
            return (self.home() if first == "~" else self.home_of(first)) / rest
        return self.base() / text

    def has_variable(self, text):
        return re.search(r"\$[A-Za-z_{(]|%\w+%", text)

    def has_outer_space(self, text):
        return text != text.strip()

    def home_of(self, user):
        raise ValueError(f"{user} is not supported")

    def base(self):
        return self.file.parent
