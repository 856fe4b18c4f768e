"""What has lapsed in a checkout that was set up. A session and `doctor` both tell the person."""

from qortex._rulebase.checkouts import RULE_FILE
from qortex.buildlog.guards import place_of, reading
from qortex.buildlog.places import address_of_project, instruction_domain


def lapses_in(checkout: str, *, is_start: bool = True) -> list[tuple[str, str]]:
    """What is wrong, each with its remedy. After a session's start, only what can happen in one."""
    lapses = []
    with reading() as db:
        place = place_of(db, checkout)
        if place.former and is_start:
            what = (
                f"this checkout is no longer {address_of_project(db, place.former)}, since its "
                "origin or its repository has changed, and of that project only the guards hold"
            )
            remedy = "run `qortex init --renamed` to keep all, or `qortex init` to start afresh"
            lapses.append((what, remedy))
        elif is_start and place.row and not instruction_domain(db, place.project):
            lapses.append(("this checkout's own rules are not read", "run `qortex init`"))
    if problem := place.row.get("rules_problem"):
        lapses.append((problem, f"mend {RULE_FILE}, whose last good rules hold until then"))
    return lapses
