"""What the wording of an English text says about it.

No test here can be sure, so each errs to the safe side. A text that none of them recognises, as
in another language, is kept as an instruction.
"""

import re
from functools import lru_cache

_VERBS = """
    access add adhere aim allow annotate apply ask assert assume be begin branch build bump call
    catch change check checkout choose clean clone close comment commit compare configure confirm
    consider consult convert copy cover create debug declare default define delete deploy describe
    disable do document drop edit emit employ enable end enforce escape exclude explain export
    expose extend extract fail favor favour fetch find finish fix focus follow format generate get
    give go group guard handle implement import include inspect install invoke keep leave let
    leverage limit link lint list load log look maintain make mark match mention merge migrate
    minimize mirror mock model move name omit open optimize organize pass pick pin place please
    point preserve prioritize propagate provide push put raise reach read rebase rebuild record
    reduce refactor refer reference regenerate register reject rely remember remove rename replace
    report reproduce require reserve resolve respect restart return reuse review route run sanitize
    save scope search see send separate set ship show skip sort specify split start stay stop store
    structure switch tag take tell test think throw treat trust try type typecheck update upgrade
    use utilize validate verify wait watch wrap write
"""
_NEGATIVE = r"""never|not|no|don['’]?ts?|avoid\w*|forbid\w*|prohibit\w*|ban(?:ned|s)?|bad|wrong
    |disallow\w*|discourag\w*|deprecated|incorrect|anti-?patterns?|mistakes|[❌⛔🚫]"""
_OBLIGING = r"""never|always|must\w*|should\w*|shall|do\snot|don['’]t|avoid|prefer\w*|ensure
    |(?:make|be)\ssure|needs?\sto|ha(?:ve|s)\sto|required?|requires|mandatory|forbidden|prohibited
    |banned|(?:not|only)\s(?:be\s)?(?:allowed|permitted)|may\s(?:not|only)|cannot|can['’]t|careful
    |beware|important|warning|deprecated|off[\s-]limits|belongs?|go(?:es)?\s(?:in|through)
    |you|instead|rather\sthan|exclusively"""
_CONDITION = r"when(?:ever)?|if|unless|only|before|after|while|during|until|for|use\s(?:when|for)"


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{pattern})(?!\w)", re.IGNORECASE | re.VERBOSE)


_IS_NEGATIVE, _IS_OBLIGING, _IS_CONDITION = map(_words, (_NEGATIVE, _OBLIGING, _CONDITION))
_CODE = re.compile(
    r"^ *(```|~~~).*?(?:^ *\1|\Z)|`[^`\n]*`|\]\([^()\n]*\)", re.DOTALL | re.MULTILINE
)
_ITEM_MARKER = re.compile(r"^ *(?:[-+*]|\d+[.)]) +", re.MULTILINE)
_COMMAND = re.compile(
    rf"""(?:^|[.!?:;,—–|]\ ?|\ -\ )(?:(?:then|also|just|only|first|so|and)\ )?
    (?:{"|".join(_VERBS.split())}|no)(?=\ (?!(?:is|are|of|has)\ )|[:.]?$|:\ `)
    |(?:^|\.\ |\ -\ )(?!\w+s\ |in\ |on\ |for\ |if\ |when\ )[a-z]+
        \ (?:an?|the|every|each|all|your|it)\ """,
    re.MULTILINE | re.VERBOSE,
)
_STATEMENT = re.compile(
    r"""^(?:the|this|these|an?|it|each|there|we|welcome)\ .*\ |^`[ :]|^\|
    |^[^:.\n]{1,40}(?::|\ [—–-])\ \S
    |\ (?:is|are|has|have|was|were|uses?|lives?|contains?)\
    |\ \w{3,}s\ (?:(?:an?|the|to|in)\ |`)""",
    re.VERBOSE,
)
_BACK_REFERENCE = _words(
    r"""(?:this|these)(?!\s(?:file|document|directory|folder|repo\w*|project|package|section))
    |that|those|it|its|they|them|such|both|otherwise|then|instead|therefore|thus|so|but|and|or
    |however|in\s(?:this|that|which|other|either|both|such)|for\s(?:example|instance)|e\.g|i\.e
    |examples?|exceptions?|except|why|reason|rationale|because|alternatively|if\s(?:so|not|it|they)
    |the\s(?:same|only\sexception|exception|reason)|good|bad|wrong|right|correct|incorrect|[✅❌]
    |(?!use\sone|prefer)\w+\s(?:it|them|one\s(?:when|if|for))"""
)
_POINTS_UP = _words(r"(?:the|of|as|see)\s(?:\w+\s){0,2}above")
_POINTS_DOWN = _words(r"following|below|these|as\sfollows")
_LIMITS_THE_REST = re.compile(
    r"""(?:[^.]{0,40}\bthis\ section|\W*(?:these|the\ following|everything)
        |[^.]{0,40}\bbelow)[^.]{0,30}\ (?:appl(?:y|ies)|(?:is|are)\ (?:only\ )?for)\b
    |\W*this\ \w+\ (?:applies\ only|only\ applies)""",
    re.IGNORECASE | re.VERBOSE,
)
_CHOICE = _words(r"(?:one|any|either|none)\sof|either|in\s(?:\w+\s){0,2}order")
_NAMES_RULES = _words(r"rules|guidelines|principles|conventions|practices|pitfalls|gotchas")
_POINTERS = re.compile(
    r"(?:\s*@[\w~.][\w~./-]*(?!\S))+\s*|[\w./-]+\.mdc?"
    r"|(?:[Ss]ee |[Rr]ead )?[@`]?[\w./-]*(?:AGENTS|CLAUDE)\.md`?\.?"
)
_OWN_FILE = _words(r"this\s(?:file|document)")


def is_directive(text: str) -> bool:
    """Whether `text` tells its reader to do something, or not to."""
    plain = _plain(text)
    return bool(_IS_OBLIGING.search(plain) or _COMMAND.search(plain))


def is_description(text: str) -> bool:
    """Whether `text` only states how things are, such as what a folder holds."""
    return bool(_STATEMENT.search(_plain(text))) and not is_directive(text)


def is_inventory(items: list[str]) -> bool:
    """Whether most items of a list are English phrases that name things and instruct nobody."""
    phrases = [e for e in items if e.isascii() and len(e.split()) > 1 and not is_directive(e)]
    return 2 * len(phrases) > len(items) and not any(map(_IS_OBLIGING.search, map(_plain, items)))


def is_negative(text: str) -> bool:
    """Whether a heading or a lead-in may turn what follows into its opposite."""
    return bool(_IS_NEGATIVE.search(_plain(text)))


def is_condition(text: str) -> bool:
    return bool(_IS_CONDITION.match(_plain(text)))


def is_pointer(text: str) -> bool:
    """Whether `text` only names other files, like an import or a link saved as text."""
    return bool(_POINTERS.fullmatch(text))


def continues(text: str) -> bool:
    """Whether `text` needs the text before it, as `Otherwise, ...` does."""
    plain = _plain(text).lstrip("(")
    return bool(_BACK_REFERENCE.match(plain) or _POINTS_UP.search(plain))


def leads_in(text: str) -> bool:
    """Whether a paragraph needs the block after it: it ends in a colon, or is a bold label."""
    return text.rstrip("*_ ").endswith((":", "：")) or bool(
        re.fullmatch(r"\*\*[^*.!\n]+\*\*", text)
    )


def is_label(text: str) -> bool:
    """Whether a paragraph does the job of a heading, as `**Forbidden**` or `Code style` does."""
    if re.fullmatch(r"\*\*[^*.!\n]{1,50}\*\*:?", text):
        return len(text.split()) < 4 or not is_directive(text)
    if not re.fullmatch(r"(?:// )?[A-Z][\w'’&/-]*(?: [\w'’&/.+-]+){0,4}(?<!\.):?", text, re.ASCII):
        return False
    return not is_directive(text) or is_negative(text.split()[-1])


def points_down(text: str) -> bool:
    return bool(_POINTS_DOWN.search(last_sentence(text)))


def introduces_list(text: str) -> bool:
    """Whether a paragraph just before a list may give the sense or the condition of its items."""
    last = last_sentence(text)
    is_unfinished = not re.search(r"[.!?。][*_`)\"']*$", last)
    return is_unfinished or is_condition(last) or points_down(last)


def limits_the_rest(text: str) -> bool:
    """Whether a paragraph says when the rest of its section applies."""
    return bool(_LIMITS_THE_REST.match(text))


def offers_a_choice(text: str) -> bool:
    """Whether the items after this lead-in are alternatives, or are in order of rank."""
    return bool(_CHOICE.search(text))


def names_rules(text: str) -> bool:
    """Whether a numbered list with this heading counts rules, and not steps."""
    return bool(_NAMES_RULES.search(text))


def mentions_its_file(text: str) -> bool:
    return bool(_OWN_FILE.search(text))


def last_sentence(text: str) -> str:
    return str(re.split(r"(?<=[.!?])\s+(?=[^a-z\s])", text)[-1])


@lru_cache(maxsize=1024)
def _plain(text: str) -> str:
    """`text` in lower case, unwrapped and without markup. A backtick stands for any code."""
    marked = _ITEM_MARKER.sub("\n", _CODE.sub("`", text))
    paragraphs = (" ".join(each.split()) for each in marked.split("\n\n"))
    return re.sub(r"[*_\[]|(?<!\S)> ", "", "\n".join(paragraphs)).lower().strip()
