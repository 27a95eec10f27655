"""A row loaded twice, a table loaded twice, and as many copies as the query's largest numbers."""

from sqlglot import exp

from dwh_checks.drills.fault import EVERY, ONE, Change
from dwh_checks.drills.faults import Ranked
from dwh_checks.drills.subject import Arm

_MAX_COPIES = 2_000_000


def faults(arm: Arm) -> Ranked:
    tree = arm.subject.tree
    counts = tree.find(exp.Count, exp.RowNumber, exp.Rank) or (tree.find(exp.Window) and not arm.own_fields)
    numbers = {int(literal.name) for literal in tree.find_all(exp.Literal) if literal.is_int}
    for table in arm.subject.tables:
        rank = (0.8 if counts else 5) + (table != arm.subject.driver)
        yield rank, (Change("copy", table, ONE),)
        yield rank + 1, (Change("copy", table, EVERY),)
        yield rank + 9, (Change("insert", table, EVERY),)
        for copies in (
            sorted({12, *(number + 1 for number in numbers if 1 < number < _MAX_COPIES)})[-4:] if counts else ()
        ):
            yield rank + 4, (Change("copy", table, ONE, copies=copies),)
            if copies <= 100:
                yield rank + 5, (Change("copy", table, EVERY, copies=copies),)
