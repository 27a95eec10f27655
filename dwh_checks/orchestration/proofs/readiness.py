"""Which tables can be drilled now, as far as Dagster knows. Nothing here queries the warehouse."""

from collections.abc import Set
from datetime import UTC, datetime, timedelta

import dagster as dg

from dwh_checks.orchestration.project import BoundCheck, Project
from dwh_checks.orchestration.proofs.store import Target

GIVEN_UP_AFTER = timedelta(hours=6)
"""A run whose machine died stays "started" for ever."""
RUNS_READ = 100

_UNDER_WAY = [
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.CANCELING,
    dg.DagsterRunStatus.NOT_STARTED,
]


def assets_read(bound: BoundCheck) -> set[dg.AssetKey]:
    return {bound.asset_key, *bound.other_assets}


def loaded_assets(project: Project, instance: dg.DagsterInstance) -> set[dg.AssetKey]:
    """A table that is loaded elsewhere is taken to exist."""
    keys = set().union(*map(assets_read, project.checks))
    entries = (record.asset_entry for record in instance.get_asset_records(list(keys)))
    external = {key for key in keys if not project.lineage.assets[key].is_materializable}
    return external | {entry.asset_key for entry in entries if entry.last_materialization}


def ready_checks(target: Target, loaded: Set[dg.AssetKey]) -> list[BoundCheck]:
    return [bound for bound in target.checks if assets_read(bound) <= loaded]


def red_checks(instance: dg.DagsterInstance, keys: Set[dg.AssetCheckKey]) -> list[str]:
    """Those whose latest result is not a pass."""
    if not keys:
        return []
    summaries = instance.event_log_storage.get_asset_check_summary_records(list(keys))
    latest = ((key, summary.last_completed_check_execution_record) for key, summary in summaries.items())
    return sorted(key.to_user_string() for key, record in latest if record and record.status.value == "FAILED")


def unfinished_runs(instance: dg.DagsterInstance, job_name: str | None = None) -> list[dg.DagsterRun]:
    """Those under way come apart from those in the queue, so that a long queue cannot hide them."""
    since = datetime.now(UTC) - GIVEN_UP_AFTER
    under_way = dg.RunsFilter(job_name=job_name, statuses=_UNDER_WAY, updated_after=since)
    queued = dg.RunsFilter(job_name=job_name, statuses=[dg.DagsterRunStatus.QUEUED])
    return [run for wanted in (under_way, queued) for run in instance.get_runs(wanted, limit=RUNS_READ)]


def assets_being_loaded(instance: dg.DagsterInstance) -> set[dg.AssetKey]:
    planned = dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED
    return {
        record.asset_key
        for run in unfinished_runs(instance)
        for record in instance.get_records_for_run(run.run_id, of_type=planned).records
        if record.asset_key
    }
