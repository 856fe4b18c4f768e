"""The formats that are checked, each as a pattern, since validators disagree about `format`."""

_MONTH_AND_DAY = (
    "(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31"
)
_LEAP_YEAR = "[0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00"
_DATE = f"([0-9]{{4}}-({_MONTH_AND_DAY})|({_LEAP_YEAR})-02-29)"

_MINUTE = "([01][0-9]|2[0-3]):[0-5][0-9]"
_FRACTION = "([.][0-9]+)?"
_NOT_MIDNIGHT = "((0[1-9]|1[0-9]|2[0-3]):[0-5][0-9]|00:(0[1-9]|[1-5][0-9]))"
# A leap second ends a day in UTC. Beside another offset, no short pattern can work out when.
_TIME = (
    f"({_MINUTE}:([0-5][0-9]{_FRACTION}([Zz]|[+-]{_MINUTE})|60{_FRACTION}[+-]{_NOT_MIDNIGHT})"
    f"|23:59:60{_FRACTION}([Zz]|[+-]00:00))"
)

_HEX = "[0-9A-Fa-f]"
_BYTE = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = f"{_BYTE}([.]{_BYTE}){{3}}"
_PIECE = f"{_HEX}{{1,4}}"
_BEFORE_GAP = ["", *(f"(({_PIECE}:){{0,{count}}}{_PIECE})?" for count in range(7))]
_WITH_GAP = "|".join(f"{_BEFORE_GAP[count]}::({_PIECE}:){{{5 - count}}}" for count in range(6))
_IPV6 = (
    f"((({_PIECE}:){{6}}|{_WITH_GAP})({_PIECE}:{_PIECE}|{_IPV4})"
    f"|{_BEFORE_GAP[6]}::{_PIECE}|{_BEFORE_GAP[7]}::)"
)

_ATOM = "[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_QUOTED = r'"([ !#-\[\]-~]|\\[ -~])*"'
_LABEL = "[A-Za-z0-9]+(-+[A-Za-z0-9]+)*"
_EMAIL = rf"({_ATOM}([.]{_ATOM})*|{_QUOTED})@({_LABEL}([.]{_LABEL})*|\[({_IPV4}|IPv6:{_IPV6})\])"


_IN_A_URI = "A-Za-z0-9._~!$&'()*+,;="


def _uri_text(more: str) -> str:
    """Whole runs of plain characters, since JavaScript's stack grows with each turn of a group."""
    plain = f"[{_IN_A_URI}{more}-]*"
    return f"{plain}(%{_HEX}{{2}}{plain})*"


_HOST = rf"(\[({_IPV6}|[Vv]{_HEX}+[.][{_IN_A_URI}:-]+)\]|{_uri_text('')})"
_AUTHORITY = f"({_uri_text(':')}@)?{_HOST}(:[0-9]*)?"
_PATH, _QUERY = _uri_text(":@/"), _uri_text(":@/?")
_PLAIN_PATH = f"/?(([{_IN_A_URI}:@-]|%{_HEX}{{2}}){_PATH})?"
_URI = (
    f"[A-Za-z][A-Za-z0-9+.-]*:(//{_AUTHORITY}(/{_PATH})?|{_PLAIN_PATH})([?]{_QUERY})?(#{_QUERY})?"
)

FORMATS = {
    "date-time": f"^{_DATE}[Tt]{_TIME}$",
    "date": f"^{_DATE}$",
    "time": f"^{_TIME}$",
    "uuid": f"^{_HEX}{{8}}(-{_HEX}{{4}}){{3}}-{_HEX}{{12}}$",
    "email": f"^{_EMAIL}$",
    "uri": f"^{_URI}$",
    "ipv4": f"^{_IPV4}$",
}
"""After RFC 3339, RFC 9562, RFC 5321, RFC 3986 and RFC 2673."""
