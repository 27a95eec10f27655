"""Counts become a status and a sentence."""

from typing import NamedTuple

from dwh_checks.evaluation.result import GroupResult, Status, percent
from dwh_checks.suite.check import Check
from dwh_checks.words import rows


class Counts(NamedTuple):
    failing: int
    tested: int
    groups: list[GroupResult]
    place: str | None
    """What was tested, if not the table: a partition or a batch."""
    is_empty: bool
    """Nothing was loaded. An empty partition may still test rows that belong to none."""


def is_broken(check: Check, failing: int, tested: int, groups: list[GroupResult]) -> bool:
    """More rows fail than the tolerance allows, in the table or in any one group."""
    return any(not group.passed for group in groups) if check.group_by else not check.tolerance.allows(failing, tested)


def verdict(check: Check, counts: Counts) -> tuple[Status, str]:
    failing, tested, groups = counts.failing, counts.tested, counts.groups
    red = Status.WARNED if check.severity == "warn" else Status.FAILED
    where = f" in this {counts.place}" if counts.place else ""
    if is_broken(check, failing, tested, groups):
        return red, _counts(check, failing, tested, groups, "over")
    if counts.is_empty:
        status = {"warn": Status.WARNED, "fail": red, "pass": Status.PASSED}[check.empty]
        return status, f"{check.table} has no rows to test{where}."
    if any(group.warned for group in groups) if check.group_by else check.warns_of(failing, tested):
        within = _counts(check, failing, tested, groups, "within").removesuffix(".")
        return Status.WARNED, f"{within}, but over the warning level of {check.warn_above}."
    if failing:
        return Status.PASSED, _counts(check, failing, tested, groups, "within")
    return Status.PASSED, f"No failing rows. {check.table} has {rows(tested)}{where}."


def percent_text(share: float) -> str:
    """Three decimals, or more where those would show a failure as 0."""
    return f"{share:.3f}" if share == 0 or share >= 0.001 else f"{share:.12f}".rstrip("0")


def _counts(check: Check, failing: int, tested: int, groups: list[GroupResult], side: str) -> str:
    share = percent(check, failing, tested)
    if share is None or share > 100:
        text = f"The query returned {rows(failing)}"
    else:
        text = f"{failing:,} of {rows(tested)} ({percent_text(share)}%) {'fails' if failing == 1 else 'fail'}"
    limit = f"the tolerance of {check.tolerance}"
    if check.group_by and side == "over":
        broken = f"{sum(not group.passed for group in groups):,} of {len(groups):,} groups"
        return f"{text}, {f'over {limit} ' if check.tolerance else ''}in {broken}."
    return f"{text}, {side} {limit}{' in every group' if check.group_by else ''}." if check.tolerance else f"{text}."
