"""What we know of common programs: which ones run another, and which files they change."""

import os
import re
from itertools import dropwhile, pairwise

# Each runs the words that follow its own options. The text lists the options that take a value.
WRAPPERS = {
    "builtin": "",
    "command": "",
    "doas": "-u",
    "env": "-u -C",
    "exec": "",
    "nice": "-n",
    "nohup": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u -g",
    "time": "",
    "timeout": "-k -s",
    "xargs": "-I -n -P -d -L",
}
# These also choose which copy of the program runs, so adding one can mend a command.
RUNNERS = {
    **dict.fromkeys(["npx", "pnpx", "bunx", "bun x", "npm exec"], "-p --package -w --workspace"),
    **dict.fromkeys(["pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx"], "-p --package"),
    **dict.fromkeys(
        ["uv run", "uvx", "pipx run"],
        "-p --python --with --from --spec --extra --group --package --project --directory",
    ),
    **dict.fromkeys(["poetry run", "pipenv run", "pdm run", "hatch run", "bundle exec"], ""),
    **dict.fromkeys(["python -m", "rtk", "rtk proxy", "corepack"], ""),
    **dict.fromkeys(["mise exec", "mise x", "dotenv"], "-e -C"),
    "conda run": "-n -p",
    "watch": "-n",
    # They run a package's program by its name alone.
    **dict.fromkeys(["pnpm", "yarn"], "-F --filter -C --dir --cwd"),
}
# The options that come before a sub-command and take a value. Others' may or may not take one.
_GLOBAL_VALUES = {"git": "-C -c --git-dir --work-tree --namespace", "pnpm": RUNNERS["pnpm"]}
_NO_PROGRAMS = {"env", "exec", "install", "ln", "rm", "test", "unlink"}
_MOST_STARTS = 8

_CHANGE_ALL = {"git mv", "git rm", "mv", "rm", "rmdir", "shred", "tee", "touch", "unlink"}
_CHANGE_LAST = {"cp", "install", "ln", "rsync"}


def name_of(word: str) -> str:
    """A program's usual name: `pip` for `.venv/bin/pip3`, and `prisma` for `prisma@5`."""
    name = os.path.basename(word).partition("@")[0]
    return "pip" if name.rstrip("0123456789.") == "pip" else name


def behind(words: list[str], runners: dict[str, str]) -> list[str] | None:
    """The command that `X=1` or one of these programs stands in front of, if one does."""
    if not words:
        return None
    if _is_assignment(words[0]):
        return [*dropwhile(_is_assignment, words)]
    name = os.path.basename(words[0])
    if name.rstrip("0123456789.") in ("py", "python") and "python -m" in runners:
        options = words[1 : len(words) - len(_operands_on(words[1:], "-X -W"))]
        return words[words.index("-m") + 1 :] if "-m" in options else None
    for rest in after_options(words):
        if rest and (pair := f"{name} {rest[0]}") in runners:
            return _operands_on(rest[1:], runners[pair], name == "mise")
    if name not in runners or (name == "command" and words[1:2] in (["-v"], ["-V"])):
        return None
    rest = _operands_on(words[1:], runners[name], name == "dotenv")
    return None if name in ("pnpm", "yarn") and _NO_PROGRAMS.intersection(rest[:1]) else rest


def after_options(words: list[str]) -> list[list[str]]:
    """Each way to read a command's words from its sub-command on, past the global options."""
    if (values := _GLOBAL_VALUES.get(os.path.basename(words[0]))) is not None:
        return [_operands_on(words[1:], values)]
    starts, may_be_value = [], False
    for at, word in enumerate(words[1 : 4 * _MOST_STARTS], 1):
        if word.startswith(("-", "+")):
            may_be_value = "=" not in word
            continue
        starts.append(at)
        if not may_be_value:
            break
        may_be_value = False
    return [words[at:] for at in starts[:_MOST_STARTS]]


def run_by_find(words: list[str]) -> list[list[str]]:
    """The commands of `find -exec` and `-delete`, with the folders that it searches for `{}`."""
    if words[:1] != ["find"]:
        return []
    ends = [at for at, word in enumerate(words) if word.startswith(("-", "!", "("))]
    # What it finds is in those folders, and may be anything there.
    found = [f"{each}/{{}}" for each in words[1 : min(ends, default=0)][:_MOST_STARTS] or ["."]]
    commands = [["unlink", *found]] if "-delete" in words else []
    inner: list[str] | None = None
    for word in words:
        if inner is None and word in ("-exec", "-execdir", "-ok"):
            commands.append(inner := [])
        elif inner is not None and word in (";", "+"):
            inner = None
        elif inner is not None:
            inner += found if word == "{}" else [word]
    return [*filter(None, commands)]


def edited_by(words: list[str]) -> list[str]:
    """The words that may name a file which a command overwrites or removes."""
    program, *arguments = words or [""]
    if program == "git":
        sub_command, *arguments = after_options(words)[0] or [""]
        if {"--cached", "--dry-run", "-n"} & {*arguments}:
            return []
        return _operands(arguments) if f"git {sub_command}" in _CHANGE_ALL else []
    if program in ("sed", "perl"):
        return _edited_in_place(arguments)
    if program == "dd":
        return [each[3:] for each in arguments if each.startswith("of=")]
    if program in ("truncate", "touch"):
        return _operands(arguments, "-s -r -d -t")
    if program not in _CHANGE_ALL | _CHANGE_LAST:
        return []
    operands = _operands(arguments, "-m --exclude" if program in _CHANGE_LAST else "")
    if program not in _CHANGE_LAST | {"mv"} or not operands:
        return operands
    folders = re.findall(r"--target-directory=(\S+)", " ".join(arguments))
    folders += [word for last, word in pairwise(arguments) if last == "-t" and program != "rsync"]
    sources = [each for each in operands if each not in folders] if folders else operands[:-1]
    written = [target := (folders or operands)[-1]]
    # If the target is a folder, it stays, and gets a file for each source.
    if folders or len(sources) > 1 or target.endswith(("/", ".")):
        written = [f"{target}/{os.path.basename(each.rstrip('/'))}" for each in sources]
    return written + (sources if program == "mv" else [])


def _edited_in_place(arguments: list[str]) -> list[str]:
    # Only letters that take no value may come first: `-Mstrict` has no `-i`.
    if not any(re.match(r"-[0-9Eanlprsuwz]*i|--in-place", each) for each in arguments):
        return []
    scripts = [each for each in arguments if re.fullmatch(r"-[a-hl-z]*[ef]|--expression", each)]
    operands = [*filter(None, _operands(arguments, " ".join(scripts)))]  # macOS needs `-i ''`.
    return operands if scripts else operands[1:]


def _operands(arguments: list[str], values: str = "") -> list[str]:
    takers = values.split()
    pairs = pairwise(["", *arguments])
    return [word for last, word in pairs if not word.startswith("-") and last not in takers]


def _operands_on(words: list[str], values: str, after_dashes: bool = False) -> list[str]:
    """The words from the first that is no option, value or duration."""
    if after_dashes and "--" in words:
        return words[words.index("--") + 1 :]
    at, takers = 0, values.split()
    while at < len(words) and (words[at].startswith("-") or words[at][:1].isdigit()):
        at += 2 if words[at] in takers else 1
    return words[at:]


def _is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.isidentifier()
