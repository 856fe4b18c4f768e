"""SUB."""

import hashlib
import os
import re
from contextlib import suppress

from tests.conformance.reference.consumer import Consumer
from tests.conformance.reference.spool import Spool


class Subscriber(Consumer):
    def subscribe(self, name):
        """Fill the subscriber's spool, and make it the one to consume."""
        self.check_name(name)
        home = self.own_folder(self.own_folder(self.spool.pending / ".subscribers") / name)
        self.main, self.spool = self.spool, self.spool_in(home)
        self.incoming = self.own_folder(self.spool.pending / ".incoming")
        self.seen = self.own_folder(self.spool.pending / ".seen")
        self.resume()
        for folder in self.places():
            for path in self.artifacts_in(folder):
                with suppress(FileNotFoundError):
                    if self.has_settled(path) and not self.has(path):
                        self.take_in(path)

    def check_name(self, name):
        if not re.fullmatch("[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
            raise ValueError(f"{name} is no name for a subscriber")

    def spool_in(self, home):
        paths = [home / each for each in ("pending", "processed", "failed", "signal.jsonl")]
        return Spool(self.spool.direction, *paths)

    def resume(self):
        for folder in list(self.incoming.iterdir()):
            self.empty(folder)

    def places(self):
        yield self.main.pending
        yield from filter(self.is_claim, (self.main.pending / ".claims").glob("*"))
        yield from (self.main.processed, self.main.failed)

    def artifacts_in(self, folder):
        return list(filter(self.is_artifact, folder.glob("*")))

    def stamp(self, path):
        status = path.lstat()
        return f"{status.st_size}-{status.st_mtime_ns // 10**6}"

    def local_names(self, name, stamp):
        return [name, self.second_name(name, hashlib.sha256(stamp.encode()).hexdigest()[:16])]

    def earlier_names(self, name):
        return {name, re.sub(r"-[0-9a-f]{16}(\.\w+)$", r"\1", name)}

    def mark(self, name):
        return os.readlink(self.seen / name) if (self.seen / name).is_symlink() else ""

    def has(self, path):
        stamp = self.stamp(path)
        return any(
            self.mark(local).startswith(f"{stamp}-")
            for name in self.earlier_names(path.name)
            for local in self.local_names(name, stamp)
        )

    def take_in(self, path):
        folder = self.make_folder(self.incoming / self.token())
        with suppress(FileNotFoundError):
            self.fetch(path, folder / path.name)
        self.empty(folder)

    def fetch(self, path, target):
        os.link(path, target)

    def empty(self, folder):
        # Another process may be emptying it too, or still be filling it.
        with suppress(OSError):
            for path in list(folder.iterdir()):
                self.admit(path, self.stamp(path), folder.name)
            folder.rmdir()

    def admit(self, path, stamp, token):
        for name in self.local_names(path.name, stamp):
            with suppress(FileExistsError):
                self.make_mark(name, f"{stamp}-{token}")
            if self.is_ours(self.mark(name), token):
                return path.rename(self.spool.pending / name)
            if self.mark(name).startswith(f"{stamp}-"):
                return path.unlink()
        return None

    def make_mark(self, name, text):
        os.symlink(text, self.seen / name)

    def is_ours(self, mark, token):
        return mark.endswith(token)
