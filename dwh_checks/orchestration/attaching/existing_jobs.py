"""The project's own asset jobs. Dagster leaves an external table's checks out of them, so those would hold nothing."""

import copy
from collections.abc import Callable
from typing import Any

import dagster as dg
from dagster._core.definitions.asset_selection import SubtractAssetSelection
from dagster._core.definitions.unresolved_asset_job_definition import UnresolvedAssetJobDefinition
from dagster._record import replace

from dwh_checks.orchestration.project import Project


def with_external_checks(defs: dg.Definitions, project: Project) -> dg.Definitions:
    """The definitions, in which a job that builds from an external table first runs that table's checks."""
    done: dict[int, Any] = {}  # Dagster takes two copies of a job for two jobs.

    def extend(job: Any) -> Any:
        return done.setdefault(id(job), _extended(job, project))

    return replace(
        defs,
        jobs=[extend(job) for job in defs.jobs or ()],
        schedules=[_retargeted(schedule, extend) for schedule in defs.schedules or ()],
        sensors=[_retargeted(sensor, extend) for sensor in defs.sensors or ()],
    )


def _extended(job: Any, project: Project) -> Any:
    assets = project.lineage.assets
    specs = [bound.spec for bound in project.checks if not assets[bound.asset_key].is_materializable]
    if not specs or not isinstance(job, UnresolvedAssetJobDefinition):
        return job
    built = {key for key in job.selection.resolve(project.lineage.graph, allow_missing=True) if key in assets}
    keys = [
        spec.key
        for spec in specs
        if any(
            assets[child].is_materializable and spec.partitions_def in (None, assets[child].partitions_def)
            for child in assets[spec.asset_key].child_keys & built
        )
    ]
    if not keys:
        return job
    checks: dg.AssetSelection = dg.AssetSelection.checks(*keys)
    if isinstance(job.selection, SubtractAssetSelection):  # As from without_checks(), which stays true.
        checks -= job.selection.right
    return replace(job, selection=job.selection | checks)


def _retargeted(automation: Any, extend: Callable[[Any], Any]) -> Any:
    """Dagster's with_updated_job() would lose a subclass, and the assets that only a target names."""
    if not isinstance(automation, dg.ScheduleDefinition | dg.SensorDefinition):
        return replace(automation, job=extend(automation.job))
    old = automation.targets if isinstance(automation, dg.SensorDefinition) else [automation.target]
    new = [target._replace(resolvable_to_job=extend(target.resolvable_to_job)) for target in old]
    if all(before.resolvable_to_job is after.resolvable_to_job for before, after in zip(old, new, strict=True)):
        return automation
    automation = copy.copy(automation)
    if isinstance(automation, dg.SensorDefinition):
        automation._targets = new
    else:
        automation._target = new[0]
    return automation
