"""Skills as a Markdown list for an agent's prompt."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from qortex.buildlog.records import Skill

_OPENS_A_PARAGRAPH = re.compile(
    r"""[^-\s*+_#>|<\[`~=:]           # a character that starts no block
    | \[[^\]]*\]\(                   # a link
    | (?!.*```)(`|\*\*)[`*]*[^`*\s]  # a code span, or bold text""",
    re.VERBOSE,
)


def as_markdown(skills: Iterable[Skill]) -> str:
    """A numbered list, in which each rule has its id for feedback to cite."""
    return "\n".join(markdown_item(skill, f"{n}. ") for n, skill in enumerate(skills, 1))


def markdown_item(skill: Skill, marker: str = "- ", *, cite: bool = True) -> str:
    """One list item. Its text stays as it was typed, and only indentation keeps it inside."""
    label = f"[{_one_line(skill.id)}]" if cite else ""
    if not skill.approved:
        label = f"{label} (not reviewed)".strip()
    # The scope, heading and lead-in come first, since they can turn the text's sense around.
    heading = "" if skill.category == "general" else _one_line(skill.category)
    lead = [_leading(e) for e in (_scope(skill.paths), heading, _one_line(skill.context)) if e]
    notes = {"Avoid": skill.antipattern, "Why": skill.rationale}
    if lead and not label and not _OPENS_A_PARAGRAPH.match(lead[0]):
        lead.insert(0, "Under")
    indent = " " * len(marker)
    lines = _item(marker, " ".join(filter(None, [label, *lead])), skill.rule)
    for name, text in notes.items():
        # The real qortex fills a missing rationale with the rule itself.
        if text.strip() and text != skill.rule:
            lines += [line and indent + line for line in _item("- ", f"{name}:", text)]
    return "\n".join(lines)


def _item(marker: str, label: str, text: str) -> list[str]:
    # splitlines() knows every character that some reader takes for the end of a line.
    lines = text.rstrip().splitlines()
    while lines and not lines[0].strip():
        del lines[0]
    first = lines[0] if lines else ""
    # A fence, a table or a list needs a line of its own. Without a label before it, so does
    # anything that could widen the marker or join it in a rule, such as spaces or dashes.
    is_inline = (len(lines) == 1 and bool(label)) or bool(_OPENS_A_PARAGRAPH.match(first))
    head = " ".join(filter(None, [label, lines.pop(0) if is_inline else ""]))
    return [f"{marker}{head}".rstrip(), *(line and " " * len(marker) + line for line in lines)]


def _leading(text: str) -> str:
    return text if text.rstrip("*_ ").endswith((*":.?!", "\uff1a", "\u3002")) else f"{text}:"


def _scope(globs: list[str]) -> str:
    included = ", ".join(_as_code(each) for each in globs if not each.startswith("!"))
    excluded = ", ".join(_as_code(each[1:]) for each in globs if each.startswith("!"))
    return (
        f"In {included or 'all files'} except {excluded}"
        if excluded
        else included and f"In {included}"
    )


def _as_code(glob: str) -> str:
    """In a code span, since a formatter takes the stars of a bare glob for emphasis."""
    return f"`` {_one_line(glob)} ``" if "`" in glob else f"`{_one_line(glob)}`"


def _one_line(text: str) -> str:
    return " ".join(text.split())
