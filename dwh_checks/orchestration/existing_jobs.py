"""The project's own asset jobs. Dagster leaves an external table's checks out of them, so those would hold nothing."""

import copy
from typing import Any, TypeVar

import dagster as dg
from dagster._core.definitions.asset_selection import SubtractAssetSelection
from dagster._core.definitions.unresolved_asset_job_definition import UnresolvedAssetJobDefinition
from dagster._record import replace

from dwh_checks.orchestration.project import Project

T = TypeVar("T")


def with_external_checks(defs: dg.Definitions, project: Project) -> dg.Definitions:
    """The definitions, in which a job that builds from an external table first runs that table's checks."""
    return replace(
        defs,
        jobs=[_extended(job, project) for job in defs.jobs or ()],
        schedules=[_retargeted(schedule, project) for schedule in defs.schedules or ()],
        sensors=[_retargeted(sensor, project) for sensor in defs.sensors or ()],
    )


def _extended(job: T, project: Project) -> T:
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


def _retargeted(automation: Any, project: Project) -> Any:
    """Dagster's with_updated_job() would lose a subclass, and the assets that only a target names."""
    if not isinstance(automation, dg.ScheduleDefinition | dg.SensorDefinition):
        return replace(automation, job=_extended(automation.job, project))
    old = automation.targets if isinstance(automation, dg.SensorDefinition) else [automation.target]
    new = [target._replace(resolvable_to_job=_extended(target.resolvable_to_job, project)) for target in old]
    if all(before.resolvable_to_job is after.resolvable_to_job for before, after in zip(old, new, strict=True)):
        return automation
    automation = copy.copy(automation)
    if isinstance(automation, dg.SensorDefinition):
        automation._targets = new
    else:
        automation._target = new[0]
    return automation
