"""NAME-1, NAME-2, PUB-1 to PUB-5 and YAML-10."""

import json
import os
import re
from datetime import UTC, datetime

from tests.conformance.reference.signals import Signals


class Producer(Signals):
    def publish(self, contract, label, document):
        name = self.new_name(contract, label)
        content = self.render(document) if contract == "seed" else json.dumps(document).encode()
        self.check_before_publishing(content, name, contract)
        event = self.event("pending", name, self.token()) | self.about(contract, label, document)
        line = self.encode(self.spool.signal_contract, event)
        staged = self.own_folder(self.spool.pending / ".tmp") / name
        try:
            self.stage(staged, content, line)
            self.announce(staged, self.spool.pending / name, line)
        except OSError:
            self.take_back(self.spool.pending / name)
            self.unstage(staged)
            raise
        self.unstage(staged)
        return self.spool.pending / name

    def check_before_publishing(self, content, name, contract):
        self.parse(content, name, contract)

    def about(self, contract, label, document):
        if contract == "seed":
            return {"persona": label, "rule_count": len(document["rules"])}
        return {"type": contract, "project_id": label}

    def stage(self, staged, content, line):
        self.write(note_of(staged), line)
        self.write(staged, content)

    def announce(self, staged, target, line):
        self.show(staged, target)
        self.append(self.spool.log, line)

    def show(self, staged, target):
        os.link(staged, target)

    def take_back(self, target):
        target.unlink(missing_ok=True)

    def unstage(self, staged):
        note_of(staged).unlink(missing_ok=True)
        staged.unlink(missing_ok=True)

    def new_name(self, contract, label):
        label, now = self.reduce(label), self.time_for_name()
        if contract == "seed":
            return f"{label}_{now:%Y-%m-%dT%H-%M-%S-%f}-{self.token()}.yaml"
        return f"{contract}_{label}_{now:%Y%m%dT%H%M%S-%f}-{self.token()}.json"

    def time_for_name(self):
        return datetime.now(UTC)

    def reduce(self, label):
        return self.cut(self.trim(self.replace_unsafe(label))) or "unnamed"

    def replace_unsafe(self, label):
        return re.sub(r"([^A-Za-z0-9_.-]|\.\.+)+", "_", label)

    def trim(self, label):
        return label.strip("_.-")

    def cut(self, label):
        return label[:100]

    def render(self, document):
        """Block style at the top, and below it flow style in which all text is quoted."""
        lines = [f"? {self.quote(key)}\n: {self.flow(value)}\n" for key, value in document.items()]
        return "".join(lines).encode()

    def flow(self, value):
        if isinstance(value, dict):
            pairs = (f"? {self.quote(key)} : {self.flow(item)}" for key, item in value.items())
            return "{" + ", ".join(pairs) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(self.flow, value)) + "]"
        if isinstance(value, float):
            return self.spell_float(value)
        return self.quote(value) if isinstance(value, str) else json.dumps(value)

    def spell_float(self, value):
        return re.sub("^([^.]+)e", r"\1.0e", repr(value))

    def quote(self, text):
        quoted = json.dumps(text, ensure_ascii=False)
        return re.sub(
            "[\x7f-\x9f\u2028\u2029\ufeff-\uffff]", lambda c: f"\\u{ord(c[0]):04x}", quoted
        )


def note_of(staged):
    return staged.with_name(f"{staged.name}.event")
