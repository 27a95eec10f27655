"""What the pages and the alerts tell a person about a hold."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from dwh_checks.evaluation.result import Status
from dwh_checks.orchestration.gating.acceptance import ACCEPT_JOB
from dwh_checks.orchestration.project import Project
from dwh_checks.orchestration.running.job import JOB
from dwh_checks.orchestration.running.metadata import table
from dwh_checks.orchestration.running.verdicts import Verdict
from dwh_checks.reports.values import printable
from dwh_checks.words import some

HELD_BY = "held_by"
"""The metadata entry by which the failure of a held step differs from a crash."""
REPEATED = "repeated"
"""The metadata entry of a red result that a held run repeats from an earlier one."""

_NAMED, _LISTED = 3, 20


def what_to_do(project: Project, is_error: bool) -> str:
    checks = project.named(JOB)
    if is_error:
        return (
            "A check that could not be judged says nothing about the data. Correct its file or the connection, "
            f"and run the job {checks}. What is held is then built."
        )
    return (
        f"Load the table again, or repair its rows and run the job {checks}. If the rows are right, launch the job "
        f"{project.named(ACCEPT_JOB)}. What is held is then built."
    )


def names(reds: Sequence[Verdict]) -> str:
    return printable(some([str(verdict.task) for verdict in reds], _NAMED))


def hold_metadata(project: Project, reds: Sequence[Verdict]) -> dict[str, Any]:
    rows = [{"check": str(verdict.task), "result": verdict.result.message} for verdict in reds[:_LISTED]]
    kinds = sorted({verdict.result.status == Status.ERROR for verdict in reds})
    return {HELD_BY: table(rows), "what_to_do": " ".join(what_to_do(project, is_error) for is_error in kinds)}


def held_failure(project: Project, what: str, reds: Sequence[Verdict]) -> dg.Failure:
    return dg.Failure(f"{what} held by {names(reds)}.", hold_metadata(project, reds), allow_retries=False)


def is_a_hold(step_failure: dg.DagsterEvent) -> bool:
    """True if a check stopped the step, and False if the step broke."""
    failure, error = step_failure.step_failure_data.user_failure_data, step_failure.step_failure_data.error
    is_blocked = error is not None and error.cls_name == "DagsterAssetCheckFailedError"
    return is_blocked or (failure is not None and HELD_BY in failure.metadata)
