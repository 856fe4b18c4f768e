"""Passages: the blocks of Markdown that need each other, such as a lead-in and its list.

A passage is one rule, unless it is a list whose items can stand alone.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from qortex._rulebase.instructions import wording
from qortex._rulebase.instructions.markdown import Block, Item, text_of

# In characters. A longer passage is split if it can be, and a longer lead-in is not repeated.
_LONG_PASSAGE = 1200
LONG_LEAD_IN = 300
# Splitting a text this short gains little, and its parts often lean on each other.
_SHORT = 800

Passage = list[Block]


class Piece(Struct):
    """The text of one rule, and the lines where it starts."""

    place: range
    text: str
    lead_in: str = ""


def passages(blocks: list[Block], *, have_one_topic: bool) -> list[Passage]:
    """The passages of a section. If it has one topic and no list, a short one is one passage."""
    is_short = 0 < sum(len(block.text) for block in blocks) <= _SHORT
    if have_one_topic and is_short and not any(block.items for block in blocks):
        return [blocks]
    found = [[block] for block in blocks[:1]]
    for before, block in pairwise(blocks):
        if _belong_together(before, block):
            found[-1].append(block)
        else:
            found.append([block])
    return found


def whole(passage: Passage, lines: list[str]) -> Piece:
    place = range(passage[0].place.start, passage[-1].place.stop) if passage else range(0)
    return Piece(place, text_of(lines, place))


def pieces(passage: Passage, lines: list[str], heading: str) -> list[Piece]:
    """The rules of a passage under `heading`."""
    one = whole(passage, lines)
    lists = [index for index, block in enumerate(passage) if block.items]
    if len(lists) != 1:
        return [one]
    [at] = lists
    block, opening, closing = (
        passage[at],
        whole(passage[:at], lines),
        whole(passage[at + 1 :], lines),
    )
    lead_in = opening.text
    if len(lead_in) > LONG_LEAD_IN:
        lead_in = wording.last_sentence(passage[at - 1].text)
    if len(lead_in) > LONG_LEAD_IN or _is_one_thought(block, lead_in, heading):
        return [one]

    items = [item.text for item in block.items]
    if heading and len(items) > 2 and len(one.text) <= _SHORT and wording.is_inventory(items):
        return [one]

    found = [Piece(place, text, lead_in) for place, text in _runs(block.items, lines)]
    if closing.text and wording.leads_in(block.items[-1].text):
        found[-1].text += f"\n\n{closing.text}"
    elif closing.text:
        found.append(Piece(closing.place, closing.text, lead_in))
    if lead_in != opening.text:
        found.insert(0, Piece(opening.place, opening.text.removesuffix(lead_in).rstrip()))
    has_more = found[0].place == opening.place or found[-1].place == closing.place
    splits_well = not has_more and _stand_alone(block.items, lead_in)
    return found if splits_well or len(one.text) > _LONG_PASSAGE else [one]


def _belong_together(before: Block, block: Block) -> bool:
    if block.is_exhibit:
        return True
    if wording.is_pointer(before.text) or wording.is_pointer(block.text):
        return wording.leads_in(before.text)
    if wording.limits_the_rest(before.text) and not wording.leads_in(before.text):
        return False
    if block.items:
        # Code that is not indented ends a numbered list, which then goes on from a later step.
        is_later_step = before.is_exhibit and block.first_number not in (None, 0, 1)
        introduces = before.place.stop == block.place.start or wording.introduces_list(before.text)
        return is_later_step or (before.is_text and introduces)
    return (before.is_text and wording.leads_in(before.text)) or wording.continues(block.text)


def _is_one_thought(block: Block, lead_in: str, heading: str) -> bool:
    """Whether the items of a list are steps, alternatives or pieces of one sentence."""
    introduction = lead_in or heading
    if block.first_number is not None and introduction and not wording.names_rules(introduction):
        return True
    ends = (item.text[-12:] for item in block.items[:-1])
    goes_on = any(re.search(r"(?:[,;]|\b(?:and|or))\W*$", end) for end in ends)
    return goes_on or wording.offers_a_choice(lead_in)


def _stand_alone(items: list[Item], lead_in: str) -> bool:
    """Whether a reader who is shown only an item's text, as some tools do, is not misled."""
    are_sentences = (wording.is_directive(e.text) and not e.text[0].islower() for e in items)
    return not lead_in or (not wording.is_negative(lead_in) and all(are_sentences))


def _runs(items: list[Item], lines: list[str]) -> Iterator[tuple[range, str]]:
    """Each item, joined to the one before it if it needs that or if both are descriptions."""
    runs, size = [[items[0]]], len(items[0].text)
    for before, item in pairwise(items):
        size += len(item.text)
        both_describe = wording.is_description(before.text) and wording.is_description(item.text)
        needs_it = wording.continues(item.text) or wording.leads_in(before.text)
        if needs_it or (both_describe and size <= _SHORT):
            runs[-1].append(item)
        else:
            runs.append([item])
            size = len(item.text)
    for run in runs:
        place = range(run[0].place.start, run[-1].place.stop)
        yield place, run[0].text if len(run) == 1 else text_of(lines, place)
