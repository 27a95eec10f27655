"""The verdicts on a load. Most loads are clean, so what it takes to tell old failures from new is done last."""

from collections.abc import Sequence
from dataclasses import replace

from dwh_checks.evaluation.result import CheckResult, Reads, Status
from dwh_checks.evaluation.scopes.scope import Change, Scope
from dwh_checks.evaluation.session import Session
from dwh_checks.suite.check import Check
from dwh_checks.words import rows

_NOT_TOLD_APART = "The engine cannot compare this query's rows, so failures from before the load count too."


def judge_load(session: Session, checks: Sequence[Check], change: Change) -> list[CheckResult]:
    """Each check's result for the failures that the load would add."""

    def run(wanted: Sequence[Check], change: Change, session: Session = session) -> dict[Check, CheckResult]:
        return dict(zip(wanted, session.run(wanted, Scope.after(change)), strict=True))

    results = run(checks, replace(change, leaves_out_old=False))
    if session.settings.screens and session.engine.survives_errors:  # a shortcut may raise where its check does not
        in_full = Session(session.suite, session.engine, replace(session.settings, screens=False))
        errors = [each.check for each in results.values() if each.status is Status.ERROR]
        results |= run(
            [check for check in errors if results[check].duration < session.settings.timeout], change, in_full
        )
    maybe_old = [each.check for each in results.values() if each.failing_rows and each.reads is not Reads.NEW_ROWS]
    for check, new in run(maybe_old if change.existed else [], change).items():
        results[check] = _told_apart(results[check], new)
    counted = [check for check in checks if results[check].failing_rows and (check.tolerance or check.warn_above)]
    for check, whole in run(counted, replace(change, counts_all=True)).items():
        results[check] = _with_old_failures(results[check], whole)
    # A batch's SQL may hold its values.
    return [replace(results[check], sql=check.query.text.strip()) for check in checks]


def _told_apart(touched: CheckResult, new: CheckResult) -> CheckResult:
    """Stored rows can fail with the batch's, as a repeated key does. So the count is no share of the batch."""
    if new.status is Status.ERROR:
        return replace(touched, notes=[*touched.notes, _NOT_TOLD_APART])
    if new.failing_rows and not new.groups:
        return replace(new, message=f"With this batch, {rows(new.failing_rows)} would fail.")
    return new


def _with_old_failures(new: CheckResult, whole: CheckResult) -> CheckResult:
    if whole.status is Status.ERROR:
        return whole
    note = f"{new.failing_rows:,} of the failing rows would be new, and the sample is of those."
    return replace(whole, sample=new.sample, reads=Reads.EVERYTHING, notes=[*whole.notes, note])
