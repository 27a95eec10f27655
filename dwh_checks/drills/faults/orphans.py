"""A key that matches nothing."""

from sqlglot import exp

from dwh_checks.drills.fault import EVERY, ONE, update
from dwh_checks.drills.faults import Ranked
from dwh_checks.drills.subject import Arm
from dwh_checks.drills.values import foreign_value
from dwh_checks.suite.sql.nullable import tested_for_null


def faults(arm: Arm) -> Ranked:
    subject = arm.subject
    blank = tested_for_null(arm.condition) if arm.condition else None
    seeks_no_match = arm.condition is None or arm.condition.find(exp.Exists, exp.Subquery)
    if blank and any(field.table != subject.driver for field in subject.origins.of(blank)):
        seeks_no_match = True
    for pair in subject.joins:
        for field in pair:
            rank = (0 if seeks_no_match else 6) + (0.5 if field.table == subject.driver else 3)
            yield rank, update({field: foreign_value(field)}, ONE)
            yield rank + 2, update({field: foreign_value(field)}, EVERY)
