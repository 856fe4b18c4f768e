"""Records file-system calls, and builds the disks that a power cut could have left.

The model promises little, so that any real file system does better:

- What was written to a file is safe once the file is synced, and so is the name it was made under.
- A change to a folder is safe once the folder is synced. A rename happens whole or not at all.
- Anything else may be lost, in any combination that leaves a consistent tree.
"""

import os
import random
import shutil
import stat
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest

RANDOM_STATES = 4


@dataclass(eq=False)
class Node:
    """An inode, with what it held when the recording began."""

    kind: str
    content: object
    modified_ns: int = 0
    made_by: int | None = None


@dataclass
class Change:
    names: list = field(default_factory=list)
    """Each is a folder, a name, and the node that the name now leads to, or None."""
    data: tuple | None = None
    needs: set = field(default_factory=set)
    saved_by: set = field(default_factory=set)
    safe_from: float = float("inf")
    """The number of changes that had been made when a sync made this one safe."""


class Disk:
    def __init__(self, root):
        self.root = root
        self.changes = []
        self.nodes = {}
        self.top = self._snapshot(root)
        self._last = {}

    @contextmanager
    def recording(self):
        with pytest.MonkeyPatch.context() as patch:
            for name in ("open", "write", "fsync", "mkdir", "symlink", "link", "unlink", "rmdir"):
                patch.setattr(os, name, getattr(self, f"_{name}")(getattr(os, name)))
            for name in ("rename", "replace"):
                patch.setattr(os, name, self._rename(getattr(os, name)))
            yield

    def power_cuts(self):
        """Put each possible disk in place in turn, and yield whether the recorded job had ended."""
        chance, seen, end = random.Random(0), set(), len(self.changes)
        # A cut can come before or after the syncs that follow a change.
        moments = [(count, synced) for count in range(end + 1) for synced in (count - 1, count)]
        for count, synced in reversed(moments):
            safe = self._with_needs(n for n in range(count) if self.changes[n].safe_from <= synced)
            unsure = [n for n in range(count) if n not in safe]
            choices = [safe, set(range(count))]
            choices += [safe | self._with_needs([n]) for n in unsure]
            choices += [self._without(n, count) for n in unsure]
            for _ in range(RANDOM_STATES):
                choices.append(safe | self._with_needs(n for n in unsure if chance.random() < 0.4))
            for kept in choices:
                if (tree := self._tree(kept)) not in seen:
                    seen.add(tree)
                    self._restore(tree)
                    yield synced == end

    def _with_needs(self, numbers):
        numbers = set(numbers)
        return numbers.union(*(self.changes[n].needs for n in numbers))

    def _without(self, lost, count):
        return {n for n in range(count) if n != lost and lost not in self.changes[n].needs}

    def _tree(self, kept):
        contents = {}
        for change in (self.changes[n] for n in sorted(kept)):
            for folder, name, node in change.names:
                contents.setdefault(folder, dict(folder.content))[name] = node
            if change.data:
                contents[change.data[0]] = change.data[1]

        def walk(path, node):
            content = contents.get(node, node.content)
            yield path, node, None if node.kind == "folder" else content
            for name in sorted(content) if node.kind == "folder" else ():
                if content[name]:
                    yield from walk(f"{path}/{name}", content[name])

        return tuple(walk(str(self.root), self.top))

    def _restore(self, tree):
        shutil.rmtree(self.root)
        placed = {}
        for path, node, content in tree:
            if node.kind == "folder":
                os.mkdir(path)
            elif node.kind == "symlink":
                os.symlink(content, path)
            elif node in placed:
                os.link(placed[node], path)
            else:
                with open(placed.setdefault(node, path), "wb") as file:
                    file.write(content)
                os.utime(path, ns=(node.modified_ns, node.modified_ns))

    def _snapshot(self, path):
        status = os.lstat(path)
        if status.st_ino not in self.nodes:
            if stat.S_ISDIR(status.st_mode):
                node = Node("folder", {each.name: self._snapshot(each) for each in path.iterdir()})
            elif stat.S_ISLNK(status.st_mode):
                node = Node("symlink", os.readlink(path))
            else:
                node = Node("file", path.read_bytes(), status.st_mtime_ns)
            self.nodes[status.st_ino] = node
        return self.nodes[status.st_ino]

    def _node(self, path):
        return self.nodes[os.lstat(path).st_ino]

    def _slot(self, path):
        return self._node(os.path.dirname(path)), os.path.basename(path)

    def _add(self, change, *places):
        """A change needs the last one at each of its places, and the making of their folders."""
        earlier = {self._last.get(place) for place in places}
        earlier |= {folder.made_by for folder, _, _ in change.names}
        change.needs = self._with_needs((change.needs | earlier) - {None})
        self._last |= dict.fromkeys(places, len(self.changes))
        self.changes.append(change)

    def _name(self, *names, needs=(), saved_by=()):
        folders = {folder for folder, _, _ in names}
        change = Change([*names], needs=set(needs), saved_by=folders | set(saved_by))
        self._add(change, *(name[:2] for name in names))

    def _made(self, path, kind, content):
        status = os.lstat(path)
        node = self.nodes[status.st_ino] = Node(
            kind, content, status.st_mtime_ns, len(self.changes)
        )
        self._name((*self._slot(path), node), saved_by=[node] if kind == "file" else [])

    def _open(self, real):
        def call(path, flags, *mode):
            is_new = flags & os.O_CREAT and not os.path.lexists(path)
            descriptor = real(path, flags, *mode)
            if is_new:
                self._made(path, "file", b"")
            return descriptor

        return call

    def _write(self, real):
        def call(descriptor, data):
            written, status = real(descriptor, data), os.fstat(descriptor)
            node = self.nodes[status.st_ino]
            node.modified_ns = status.st_mtime_ns
            before = self.changes[self._last[node]].data[1] if node in self._last else node.content
            # In two halves, as a write can reach the disk in part.
            for length in (written * 2 // 3, written):
                self._add(Change(data=(node, before + bytes(data[:length])), saved_by={node}), node)
            return written

        return call

    def _fsync(self, _real):
        def call(descriptor):
            node = self.nodes[os.fstat(descriptor).st_ino]
            for change in self.changes:
                if node in change.saved_by:
                    change.safe_from = min(change.safe_from, len(self.changes))

        return call

    def _mkdir(self, real):
        return lambda path, *mode: (real(path, *mode), self._made(path, "folder", {}))[0]

    def _symlink(self, real):
        return lambda text, path: (real(text, path), self._made(path, "symlink", text))[0]

    def _link(self, real):
        def call(source, target, **options):
            real(source, target, **options)
            self._name((*self._slot(target), self._node(target)))

        return call

    def _rename(self, real):
        def call(source, target):
            real(source, target)
            self._name((*self._slot(source), None), (*self._slot(target), self._node(target)))

        return call

    def _unlink(self, real):
        return lambda path: (real(path), self._name((*self._slot(path), None)))[0]

    def _rmdir(self, real):
        def call(path):
            folder = self._node(path)
            real(path)
            emptying = [n for n, change in enumerate(self.changes) if folder in change.saved_by]
            self._name((*self._slot(path), None), needs=emptying)

        return call
