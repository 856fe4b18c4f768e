"""How many secrets redaction misses, and how much ordinary text it changes.

python -m tests.benchmarks.redaction [--show] PATH...

A path is gitleaks' `config/gitleaks.toml`, Nosey Parker's folder of built-in rules, or a folder of
Claude Code transcripts. Every secret is made up from a rule's pattern.
"""

import argparse
import json
import re
import string
import tomllib
import warnings
from contextlib import suppress
from pathlib import Path
from random import Random
from re import _parser as syntax

import yaml

from qortex._rulebase.secrets import REDACTED, redact

VALUES_OF_A_FORMAT = 20
ALPHABET = string.ascii_letters + string.digits + "_-+/=.~"
BARE = ["It printed {value}", "deploy --with {value} now", '["{value}"]']
NAMED = ["{NAME}={value} make", "{name}: {value}", '{{"{name}": "{value}"}}', "--{name} '{value}'"]
CATEGORIES = {"DIGIT": r"\d", "WORD": r"\w", "SPACE": r"\s", "NOT_SPACE": r"\S"}


def is_in(letter, members):
    def matches(kind, value):
        if kind.name == "RANGE":
            return value[0] <= ord(letter) <= value[1]
        if kind.name == "CATEGORY":
            return re.match(CATEGORIES.get(value.name.removeprefix("CATEGORY_"), "$^"), letter)
        return value == ord(letter)

    return any(matches(*each) for each in members) != (members[0][0].name == "NEGATE")


def made_up(parts, chance, groups):
    """A text that the parsed pattern matches. `groups` is given the text of each group."""
    text = ""
    for kind, value in parts:
        match kind.name:
            case "LITERAL":
                text += chr(value)
            case "IN":
                text += chance.choice([e for e in ALPHABET if is_in(e, value)] or " ")
            case "ANY" if len(parts) > 1:  # As in `hooks.slack.com`.
                text += "."
            case "ANY" | "NOT_LITERAL":
                text += chance.choice(string.ascii_letters + string.digits)
            case "BRANCH":
                text += made_up(chance.choice(value[1]), chance, groups)
            case "SUBPATTERN":
                groups[value[0]] = made_up(value[3], chance, groups)
                text += groups[value[0]]
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, inner = value
                times = chance.randint(least, most if most < 1000 else least + 24)
                text += "".join(made_up(inner, chance, groups) for _ in range(times))
    return text


def formats(path):
    """The name and pattern of each rule that is about a secret."""
    if path.suffix == ".toml":
        rules = tomllib.loads(path.read_text())["rules"]
        named = [(each["id"], each["regex"]) for each in rules if "regex" in each]
    else:
        files = [yaml.safe_load(file.read_bytes()) for file in sorted(path.rglob("*.yml"))]
        rules = [rule for file in files for rule in file["rules"]]
        named = [(e["name"], e["pattern"]) for e in rules if "secret" in e.get("categories", ())]
    return [each for each in named if not re.search(r"(?i)\b(id|public|pub)\b", each[0])]


def parsed(pattern):
    pattern = re.sub(r"\(\?#.*?\)", "", pattern).replace("[:alnum:]", "a-zA-Z0-9")
    flags = re.VERBOSE if re.match(r"\(\?\w*x", pattern) else 0
    pattern = re.sub(r"\(\?[imsx-]+\)", "", pattern).replace(r"\z", "$")
    with warnings.catch_warnings(action="ignore"):
        return syntax.parse(re.sub(r"\(\?<(?=\w)", "(?P<", pattern), flags)


def misses(path, show):
    """A value that its pattern knows alone stands in plain text, and any other after a name."""
    tallies = {"alone": [0, 0, 0], "after a name": [0, 0, 0]}
    for name, pattern in formats(path):
        chance, cases = Random(name), []
        with suppress(re.error):
            for _ in range(VALUES_OF_A_FORMAT):
                whole = made_up(parsed(pattern), chance, groups := {})
                groups.pop(None, None)
                cases.append((whole, max(groups.values(), key=len, default=whole).strip()))
        if not (cases := [each for each in cases if len(each[1]) >= 8]):
            continue
        is_alone = all(len(whole) - len(value) < 4 for whole, value in cases)
        words = "_".join(re.findall("[a-z0-9]+", re.sub(r"\(.*", "", name).lower()))
        missed = []
        for _, value in cases:
            form = chance.choice(BARE if is_alone else NAMED)
            left = redact(form.format(value=value, name=words, NAME=words.upper()))
            secret = value[len(value) // 2 :]
            if any(secret[n : n + 8] in left for n in range(max(len(secret) - 7, 1))):
                missed.append(left)
        tally = tallies["alone" if is_alone else "after a name"]
        tally[:] = tally[0] + 1, tally[1] + len(cases), tally[2] + len(missed)
        if show and missed:
            print(f"  {name}: {len(missed)}, such as {missed[0]!r:.110}")
    for kind, (rules, values, missed) in tallies.items():
        print(f"{path}: {rules} formats {kind}: {missed} of {values} missed, {missed / values:.1%}")


def texts_of(row):
    content = row.get("message", {}).get("content", "")
    for block in [{"text": content}] if isinstance(content, str) else content:
        match block:
            case {"text": str(text)}:
                yield "prose", text
            case {"input": {"command": str(text)}}:
                yield "commands", text
            case {"type": "tool_result", "content": str(text)}:
                yield "code and output", text


def false_alarms(path, show):
    """The transcripts were published without their secrets, so each change counts as one."""
    lines = {"prose": set(), "commands": set(), "code and output": set()}
    for file in path.rglob("*.jsonl"):
        for line in file.read_bytes().splitlines():
            with suppress(ValueError, AttributeError, TypeError):
                for kind, text in texts_of(json.loads(line)):
                    lines[kind].update(re.sub(r"(?m)^\s*\d+[→\t]", "", text).splitlines())
    for kind, found in lines.items():
        # The publisher's own mark stands where a real secret was.
        plain = sorted({each.strip() for each in found if "REDACTED" not in each})
        changed = [(each, left) for each in plain if (left := redact(each)) != each]
        for line, left in changed if show else ():
            start = max(left.find(REDACTED) - 50, 0)
            print(f"  {line[start : start + 110]!r}")
        share = len(changed) / len(plain)
        print(f"{path}: {kind}: {len(changed)} of {len(plain):,} lines changed, {share:.3%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true", help="print what went wrong")
    arguments = parser.parse_args()
    for each in arguments.paths:
        (false_alarms if any(each.rglob("*.jsonl")) else misses)(each, arguments.show)
