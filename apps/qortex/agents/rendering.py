"""The project's rules, written into the instruction files that coding agents read by themselves."""

import hashlib
import os
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from qortex._rulebase.instructions import OVERRIDE
from qortex._rulebase.instructions.checkout import HandWritten
from qortex._rulebase.instructions.finding import agent_of, find_files, governed_folder
from qortex._rulebase.instructions.front_matter import read_front_matter
from qortex._rulebase.instructions.markers import find_block, with_block
from qortex._rulebase.instructions.text_files import read_text, refuse, split_lines
from qortex._rulebase.projects import find_project
from qortex._system.files import StrPath, replace_file
from qortex._system.text import suggest
from qortex.agents.clients import CLIENTS
from qortex.agents.clients.codex import Codex
from qortex.agents.formats import FORMATS, Format, spelled_out
from qortex.agents.items import as_item
from qortex.agents.loaded import loaded_files
from qortex.buildlog import Buildlog, InvalidArgument, Skill
from qortex.interop import InteropError

# Prettier would change the rules' text, and the next rendering would change it back.
_OPENING = "<!-- prettier-ignore-start -->\n\n## Rules\n"
_CLOSING = "\n<!-- prettier-ignore-end -->"
# Codex reads no more than this of all its files together, and no other file grows past it either.
_MOST_BYTES = Codex.instruction_bytes


class NothingToRender(InteropError):
    """No rules are stored, so rendering could only empty the project's files."""


class RenderedFile(Struct):
    """One file of a format. `too_long` counts the rules for which it had no room."""

    path: Path
    changed: bool
    rules: int
    too_long: int


class Rendering(Struct):
    """The files of one format, and the counts of the rules that were left out of them.

    The agent reads the `hand_written` ones in a person's words, and the `rendered_elsewhere` ones
    in the file of another format.
    """

    format: str
    files: list[RenderedFile]
    unapproved: int
    hand_written: int = 0
    rendered_elsewhere: int = 0


def render_rules(
    formats: Iterable[str],
    *,
    persona: str | None = None,
    check: bool = False,
    folder: StrPath | None = None,
) -> list[Rendering]:
    """Bring the files of the project in `folder` up to date, or with `check` only compare them."""
    asked = {*formats}
    for name in asked - FORMATS.keys():
        raise InvalidArgument(f"there is no format {name}; {suggest(name, FORMATS)}")
    root, store = find_project(folder).root, Buildlog()
    skills = sorted(store.rules(persona, local_evidence=False, folder=root), key=_order)
    if persona and not skills:
        raise NothingToRender(f"no rule of this project has the persona {persona}")
    # Every file is made before any is written, so that an error in one leaves all as they were.
    draft = _Draft(root, asked)
    results = [
        draft.render(name, skills)
        for name in FORMATS
        if name in asked or (not persona and draft.would_repeat(name))
    ]
    files = [file for each in results for file in each.files]
    only_removes = files and not any(file.rules for file in files)
    if (only_removes or not skills) and not store.has_seeds():
        raise NothingToRender(
            "no rules are loaded here, so no file was changed; load them with "
            "`qortex buildlog import-seed FILE`, or delete the rendered block by hand"
        )
    for path, content in {} if check else draft.changed.items():
        if content or path.is_symlink():
            replace_file(path, content.encode(), durable=True, private=False)
        else:
            path.unlink()
    return results


def stale_files(folder: StrPath | None = None) -> list[str]:
    """For each format that the project has rendered and that is out of date, what to do."""
    root = find_project(folder).root
    problems = []
    for name in FORMATS:
        try:
            if _Draft(root, set()).has_rendered(name) and (paths := _out_of_date(name, root)):
                remedy = f"run `qortex buildlog render --to {name}`"
                problems.append(f"{', '.join(paths)}: out of date; {remedy}")
        except (InteropError, OSError) as error:
            problems.append(str(error))
    return [*dict.fromkeys(problems)]


def _out_of_date(name: str, root: Path) -> list[str]:
    """The files that would change, unless they are right for the rules of a single persona."""

    def changes(persona: str | None) -> list[str]:
        rendering, *_ = render_rules([name], persona=persona, check=True, folder=root)
        return [str(file.path) for file in rendering.files if file.changed]

    paths = changes(None)
    personas = {skill.persona for skill in Buildlog().rules(folder=root)} if paths else set()
    return paths if len(personas) < 2 or all(map(changes, personas)) else []


def _order(skill: Skill) -> tuple[object, ...]:
    """The files get committed, so only what a rule itself says may decide its place."""
    text = skill.category, skill.context, skill.rule, skill.paths
    return not skill.pinned, -skill.confidence, skill.persona, skill.domain, text


class _Draft:
    """A checkout's files as they will be. `changed` has the text of those that differ."""

    def __init__(self, root: Path, asked: set[str]) -> None:
        self.root, self.asked = root, asked
        self.changed: dict[Path, str] = {}
        self._by_target: dict[Path, str] = {}
        self._agents_file = root / FORMATS["agents"].main

    @cached_property
    def _listed(self) -> list[Path]:
        return find_files(self.root)

    @cached_property
    def _gemini_names(self) -> list[str]:
        return CLIENTS["gemini"].instruction_files(str(self.root), [str(self.root)], os.path.isfile)

    def text(self, path: Path) -> str:
        if (text := self._by_target.get(path.resolve())) is not None:
            return text
        return read_text(path) if path.exists() else ""

    def block(self, path: Path) -> str:
        lines = split_lines(self.text(path))
        return "".join(f"{lines[index]}\n" for index in find_block(lines, path))

    def has_rendered(self, name: str) -> bool:
        paths = _files(FORMATS[name], self.root / FORMATS[name].main, self.root, [])
        return any(map(self.block, paths)) and not self._is_agents_file(name)

    def would_repeat(self, name: str) -> bool:
        """Whether this format's agent has rendered files, and also reads one that changes."""
        if name not in ("claude", "gemini") or not self.changed or not self.has_rendered(name):
            return False
        read = self._read_with(self.root / FORMATS[name].main, name)
        return any(path.resolve() in self._by_target for path in read)

    def render(self, name: str, skills: list[Skill]) -> Rendering:
        approved = [skill for skill in skills if skill.approved]
        result = Rendering(name, [], len(skills) - len(approved))
        if self._is_agents_file(name):
            if "agents" not in self.asked:
                message = "the agent reads the same file as AGENTS.md; render to `agents` instead"
                refuse(self.root / FORMATS[name].main, "link", message)
            result.rendered_elsewhere = len(approved)
            return result
        for main in self._main_files(name):
            read = self._read_with(main, name)
            hand_written = HandWritten(self.root, read)
            unstated = [skill for skill in approved if not hand_written.holds(asdict(skill))]
            own = _files(FORMATS[name], main, self.root, [])
            others = {*map(Path.resolve, read)} - {*map(Path.resolve, own)}
            blocks = "".join(map(self.block, others))
            wanted = [each for each in unstated if not (blocks and _holds(blocks, each))]
            result.hand_written = len(approved) - len(unstated)
            result.rendered_elsewhere = len(unstated) - len(wanted)
            room = _MOST_BYTES - (_longest_chain(read, self.root) if name == "agents" else 0)
            for path, (keys, members) in _files(FORMATS[name], main, self.root, wanted).items():
                if members or self.block(path):
                    file = self._write(path, keys, members, room, FORMATS[name].max_lines)
                    result.files.append(file)
        return result

    def _is_agents_file(self, name: str) -> bool:
        """Whether AGENTS.md takes the place of another format's main file."""
        if name == "gemini" and FORMATS[name].main not in self._gemini_names:
            return self._agents_file.name in self._gemini_names
        main = self.root / FORMATS[name].main
        return name != "agents" and main.resolve() == self._agents_file.resolve()

    def _main_files(self, name: str) -> list[Path]:
        main, override = self.root / FORMATS[name].main, self.root / OVERRIDE
        if name == "gemini" and main.name not in self._gemini_names:
            refuse(main, "unread", "Gemini would not read it; add it to `context.fileName`")
        # Codex skips an override that is empty.
        return [main, override] if name == "agents" and self.text(override).strip() else [main]

    def _read_with(self, main: Path, name: str) -> list[Path]:
        """What an agent that reads `main` loads. Files that git ignores do not count."""
        files = {*self._listed, *self.changed}
        if name in ("cursor", "copilot"):
            return [each for each in files if agent_of(each) == name]
        if main == self._agents_file:  # Only Codex reads the override in its place.
            files.discard(self.root / OVERRIDE)
        client = CLIENTS["codex" if name == "agents" else name]
        folders = map(str, filter(None, map(governed_folder, files)))
        loaded = loaded_files(client, str(self.root), folders, {*map(str, files)}.__contains__)
        return [path for path in map(Path, loaded) if path.is_relative_to(self.root)]

    def _write(
        self, path: Path, keys: str, members: list[Skill], max_bytes: int, max_lines: int | None
    ) -> RenderedFile:
        old, is_own = self.text(path), path.name.startswith("qortex")
        if not (target := path.resolve()).is_relative_to(self.root.resolve()):
            message = f"this leads to {target}, outside the project, where others may read it"
            refuse(path, "link", f"{message}; replace the link with a file")
        if is_own and old and not self.block(path):
            refuse(path, "markers", "this file has no qortex:begin line; rename or delete it")
        base = old or (f"---\n{keys}\n---\n" if keys else "")
        items = _fitting(members, with_block(base, _body([]), path), max_bytes, max_lines)
        if members and not items:
            limit = f"{_MOST_BYTES // 1024} KiB" + (f" and {max_lines} lines" if max_lines else "")
            message = f"no rule has room within the {limit} that the agent reads"
            refuse(path, "too-large", f"{message}; shorten the instructions or the rules")
        new = with_block(base, _body(items) if items else "", path)
        if is_own and not _has_body(new, path):
            new = ""
        if new != old:
            self.changed[path] = self._by_target[target] = new
        too_long = len(members) - len(items)
        return RenderedFile(path.relative_to(self.root), new != old, len(items), too_long)


def _files(
    format_: Format, main: Path, root: Path, skills: list[Skill]
) -> dict[Path, tuple[str, list[Skill]]]:
    """The front matter and the rules of each file, including earlier files that now get none."""
    files: dict[Path, tuple[str, list[Skill]]] = {main: (format_.main_front_matter, [])}
    for skill in skills:
        globs = spelled_out(skill.paths)
        if globs and format_.scoped and (keys := format_.front_matter(globs)):
            path = root / format_.scoped.replace("*", _name_for(globs))
            files.setdefault(path, (keys, []))[1].append(replace(skill, paths=[]))
        else:
            files[main][1].append(skill)
    for path in sorted(root.glob(format_.scoped)) if format_.scoped else ():
        files.setdefault(path, ("", []))
    return files


def _name_for(globs: list[str]) -> str:
    """Other paths get another name, so the front matter of a file never has to change."""
    joined = "\n".join(globs)
    words = "-".join(re.findall("[a-z0-9]+", joined.lower()))[:30].strip("-")
    return f"{words}-{hashlib.sha256(joined.encode()).hexdigest()[:8]}".lstrip("-")


def _holds(blocks: str, skill: Skill) -> bool:
    """Whether the skill is a whole item of the blocks, with no further line such as its paths."""
    item = f"\n{as_item(skill)}\n"
    return f"{item}-" in blocks or item + _CLOSING in blocks


def _longest_chain(files: list[Path], root: Path) -> int:
    """The most bytes of nested AGENTS.md files that Codex reads after the one at the top."""
    sizes = {path.parent: path.stat().st_size for path in files if path.parent != root}
    return max((sum(sizes.get(each, 0) for each in path.parents) for path in files), default=0)


def _body(items: list[str]) -> str:
    return "\n".join([_OPENING, *items, _CLOSING])


def _fitting(members: list[Skill], empty: str, max_bytes: int, max_lines: int | None) -> list[str]:
    """The items, in order, for which there is room in a file that is `empty` without them."""
    line_end = 2 if "\r\n" in empty else 1
    bytes_left = max_bytes - len(empty.encode())
    lines_left = (max_lines or max_bytes) - len(empty.splitlines())
    items = []
    for skill in members:
        if lines_left > 0 and len(skill.rule) < bytes_left:
            item = as_item(skill)
            lines = item.count("\n") + 1
            size = len(item.encode()) + 1 + lines * (line_end - 1)
            if lines <= lines_left and size <= bytes_left:
                items.append(item)
                lines_left, bytes_left = lines_left - lines, bytes_left - size
    return items


def _has_body(text: str, path: Path) -> bool:
    lines = split_lines(text)
    front_matter = read_front_matter(lines, path).lines
    return any(line.strip() for index, line in enumerate(lines) if index not in front_matter)
