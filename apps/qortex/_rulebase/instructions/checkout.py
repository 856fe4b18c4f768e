"""The rules that an instruction file gives, and those of a whole checkout."""

import json
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec import UNSET, Struct, to_builtins

from qortex._rulebase.globs import escape, from_the_top
from qortex._rulebase.instructions import OVERRIDE
from qortex._rulebase.instructions.finding import (
    GitError,
    find_files,
    governed_folder,
    is_general,
    may_hold_instructions,
)
from qortex._rulebase.instructions.splitting import LeftOut, read_instructions
from qortex._rulebase.instructions.stamps import Stamps, folder_stamp, stamps
from qortex._rulebase.instructions.text_files import read_text, split_lines
from qortex._rulebase.instructions.wording import is_negative
from qortex._system.files import StrPath
from qortex._system.stamps import CLOCK_TICK
from qortex.contracts import CuratedRule
from qortex.interop import InvalidDocument

# The tags of what must not crowd out a project's standing instructions, and its confidence.
DESCRIPTION, ON_REQUEST = "description", "on-request"
LOW_CONFIDENCE = 0.3

# Beyond this many folders, a new file is noticed beside other instructions, or once git has it.
_WATCHED_FOLDERS = 300


class Checkout(Struct):
    """`rules` is None if the earlier ones still hold. A file with a problem gives none."""

    state: str
    rules: dict[str, list[CuratedRule]] | None
    problems: list[str]


class HandWritten:
    """The rules that people wrote in some files of a checkout. One that cannot be read has none."""

    def __init__(self, root: StrPath, files: Iterable[StrPath]) -> None:
        self._scopes = defaultdict(list)
        for path in filter(Path.exists, map(Path, files)):
            with suppress(InvalidDocument):
                for rule in to_builtins(read_file(path, Path(root), beside=[], prose=True)[0]):
                    self._scopes[_sense(rule)].append(sorted(rule.get("paths", ())))

    def holds(self, rule: Mapping[str, Any]) -> bool:
        """Whether a rule, given by its fields, is there in the same sense and for all its paths."""
        scopes = self._scopes[_sense(rule)]
        return [] in scopes or sorted(rule.get("paths", ())) in scopes


def read_checkout(root: Path, state: str = "") -> Checkout:
    """The rules of the checkout's instruction files, by the path of each from the top.

    `state` is that of the last reading, which `stamps.is_current` also takes.
    """
    earlier = json.loads(state)[0] if state else None
    # Each stamp is taken before what it stands for is read, so a change meanwhile is not lost.
    places = stamps(root, [_index(root), ".gitignore"]) | _top_folders(root)
    try:
        paths = find_files(root)
    except GitError as error:
        return Checkout(state, None, [str(error)])
    names = [path.relative_to(root) for path in paths]
    files = stamps(root, map(str, names))
    for folder in {f"{each}/" for name in names for each in name.parents} - places.keys():
        places[folder], _ = folder_stamp(f"{root}/{folder}")
    _let_the_clock_tick(files)
    state = json.dumps([files, places])
    if files == earlier:
        return Checkout(state, None, [])

    rules, problems = {}, []
    for path, name in zip(paths, files, strict=True):
        try:
            rules[name], _ = read_file(path, root, beside=[])
        except (InvalidDocument, OSError) as error:
            problems.append(str(error))
    return Checkout(state, rules, problems)


def read_file(
    path: Path, root: Path | None, *, beside: list[Path], prose: bool = False
) -> tuple[list[CuratedRule], list[LeftOut]]:
    """The rules of one file, and the lines that gave none. `beside` holds the files read with it.

    If `root` is the top of the file's checkout, the rules of a nested file keep to its folder.
    """
    override = path.with_name(OVERRIDE)
    if path.name == "AGENTS.md" and override in beside and read_text(override).strip():
        return [], [whole_file(path, f"{OVERRIDE} replaces it")]
    found = read_instructions(path, prose=prose)
    globs = found.paths
    folder = governed_folder(path)
    if root and folder and (inner := os.path.relpath(folder.resolve(), root.resolve())) != ".":
        globs = _within(inner, globs)
    topic = "" if is_general(path) else path.name.partition(".")[0]
    rules, first_lines = [], dict[tuple[str, str, str], int]()
    for each in found.rules:
        first = first_lines.setdefault((each.rule, each.category, each.context), each.line)
        if first != each.line:
            last = each.line + each.rule.count("\n")
            found.left_out.append(LeftOut(each.line, last, f"a repeat of line {first}"))
            continue
        tags = [DESCRIPTION] * each.is_description + [ON_REQUEST] * found.on_request
        rule = CuratedRule(
            rule=each.rule,
            category=each.category or topic or UNSET,
            context=each.context or UNSET,
            paths=globs or UNSET,
            tags=tags or UNSET,
            confidence=LOW_CONFIDENCE if tags else UNSET,
        )
        rules.append(rule)
    return rules, sorted(found.left_out, key=lambda each: each.line)


def whole_file(path: Path, reason: str) -> LeftOut:
    return LeftOut(1, len(split_lines(read_text(path).rstrip())), reason)


def _sense(rule: Mapping[str, Any]) -> tuple[str, str, bool]:
    """Under a heading such as "Never", the same words say the opposite."""
    return rule["rule"], rule.get("context", ""), is_negative(rule.get("category", ""))


def _within(folder: str, globs: list[str]) -> list[str]:
    """The globs of a file that speaks only for `folder`."""
    if all(glob.startswith("!") for glob in globs):
        globs = ["**", *globs]
    return [
        f"{'!' * glob.startswith('!')}{escape(folder)}/{each}"
        for glob in globs
        for each in from_the_top(glob.removeprefix("!"))
    ]


def _top_folders(root: Path) -> Stamps:
    found, queue = {}, [Path()]
    for folder in islice(queue, _WATCHED_FOLDERS):
        found[f"{folder}/"], names = folder_stamp(f"{root}/{folder}")
        queue += [folder / name for name in names if may_hold_instructions(name)]
    return found


def _index(root: Path) -> str:
    """The path of git's index. In a worktree, `.git` is a file that names the folder with it."""
    git = root / ".git"
    folder = git.read_text().removeprefix("gitdir:").strip() if git.is_file() else ".git"
    return f"{folder}/index"


def _let_the_clock_tick(files: Stamps) -> None:
    newest = max((stamp[-1] for stamp in files.values() if stamp), default=0)
    if 0 <= (age := time.time() - newest / 1e9) < CLOCK_TICK:
        time.sleep(CLOCK_TICK - age)
