"""What we need from Dagster and its public API lacks. A new release of Dagster can break this file, and no other.

Each storage call here is one that Dagster+ also answers from user code.
"""

import copy
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData as TargetMaterialization,
)
from dagster._core.definitions.asset_selection import AllAssetCheckSelection, SubtractAssetSelection
from dagster._core.definitions.assets.graph.asset_graph import AssetGraph, AssetNode
from dagster._core.definitions.decorators.op_decorator import DecoratedOpFunction
from dagster._core.event_api import PartitionKeyFilter
from dagster._core.events import AssetObservationData
from dagster._core.execution.context.compute import current_execution_context
from dagster._core.execution.plan.compute import gen_from_async_gen
from dagster._core.execution.plan.compute_generator import create_op_compute_wrapper
from dagster._core.storage.asset_check_execution_record import COMPLETED_ASSET_CHECK_EXECUTION_RECORD_STATUSES
from dagster._record import replace
from dagster._utils.schedules import reverse_cron_string_iterator
from dagster.components.core.decl import ComponentDecl

__all__ = [
    "AllAssetCheckSelection",
    "AssetGraph",
    "AssetNode",
    "ComponentDecl",
    "DecoratedOpFunction",
    "SubtractAssetSelection",
    "TargetMaterialization",
    "create_op_compute_wrapper",
    "current_execution_context",
    "gen_from_async_gen",
    "replace",
]


class CheckRecord(NamedTuple):
    run_id: str
    timestamp: float
    evaluation: dg.AssetCheckEvaluation | None
    """None if the run has planned the check and given no result."""


def latest_check_records(
    instance: dg.DagsterInstance, keys: Iterable[dg.AssetCheckKey]
) -> dict[dg.AssetCheckKey, CheckRecord]:
    """What each check's page shows, from one query."""
    return _latest(instance, set(keys), None)


def latest_partition_records(
    instance: dg.DagsterInstance, keys: Iterable[dg.AssetCheckKey], partition: str | None
) -> dict[dg.AssetCheckKey, CheckRecord]:
    """The same for one partition, or with None for the whole table."""
    return _latest(instance, set(keys), PartitionKeyFilter(key=partition))


def latest_evaluations(
    instance: dg.DagsterInstance, keys: Iterable[dg.AssetCheckKey]
) -> dict[dg.AssetCheckKey, CheckRecord]:
    """Each check's last result. It costs further queries for each check that a later run has only planned."""
    records = latest_check_records(instance, keys)
    if planned := [key for key, record in records.items() if not record.evaluation]:
        for key, summary in instance.event_log_storage.get_asset_check_summary_records(planned).items():
            if completed := summary.last_completed_check_execution_record:
                records[key] = _check_record(completed)
    return {key: record for key, record in records.items() if record.evaluation}


def last_result(instance: dg.DagsterInstance, key: dg.AssetCheckKey, partition: str | None) -> CheckRecord | None:
    """One check's last result for a partition, or with None for the whole table, whatever was planned since."""
    completed, wanted = COMPLETED_ASSET_CHECK_EXECUTION_RECORD_STATUSES, PartitionKeyFilter(key=partition)
    try:
        history = instance.event_log_storage.get_asset_check_execution_history(
            key, 1, status=completed, partition_filter=wanted
        )
    except NotImplementedError:  # Dagster+ tells only the last result, of whichever partition.
        last = latest_evaluations(instance, [key]).get(key)
        return last if last and last.evaluation and last.evaluation.partition == partition else None
    return next(map(_check_record, history), None)


def last_planning_run(instance: dg.DagsterInstance, key: dg.AssetKey, partition: str) -> str | None:
    """The run that last set out to load the partition."""
    planned = instance.event_log_storage.get_latest_planned_materialization_info(key, partition)
    return planned.run_id if planned else None


def _latest(
    instance: dg.DagsterInstance, keys: set[dg.AssetCheckKey], partition: PartitionKeyFilter | None
) -> dict[dg.AssetCheckKey, CheckRecord]:
    found = instance.event_log_storage.get_latest_asset_check_execution_by_key(list(keys), partition)
    return {key: _check_record(record) for key, record in found.items() if key in keys}


def _check_record(record: Any) -> CheckRecord:
    evaluation = None if record.status.value == "PLANNED" else record.evaluation
    return CheckRecord(record.run_id, record.event.timestamp if record.event else record.create_timestamp, evaluation)


def run_events(instance: dg.DagsterInstance, run_id: str, *types: dg.DagsterEventType) -> list[dg.DagsterEvent]:
    return [entry.get_dagster_event() for entry in instance.all_logs(run_id, of_type=set(types))]


def note_on_run(instance: dg.DagsterInstance, run: dg.DagsterRun, text: str) -> None:
    """Add a line to the log of a run, which may have ended."""
    instance.report_engine_event(text, run)


def tag_run(instance: dg.DagsterInstance, run: dg.DagsterRun, key: str, value: str) -> None:
    instance.add_run_tags(run.run_id, {key: value})


def record_on_run(
    instance: dg.DagsterInstance, run: dg.DagsterRun, what: dg.AssetCheckEvaluation | dg.AssetObservation
) -> None:
    """Like `report_runless_asset_event`, but as part of a run, which may have ended."""
    if isinstance(what, dg.AssetObservation):
        kind, data = dg.DagsterEventType.ASSET_OBSERVATION, AssetObservationData(what)
        event = dg.DagsterEvent(kind.value, run.job_name, event_specific_data=data)
    else:
        event = dg.DagsterEvent(
            dg.DagsterEventType.ASSET_CHECK_EVALUATION.value, run.job_name, event_specific_data=what
        )
    instance.report_dagster_event(event, run.run_id)


def resource_config(context: dg.OpExecutionContext, key: str) -> Mapping[str, Any]:
    """A resource's config in this run. An I/O manager's object does not show it."""
    return context.get_step_execution_context().resolved_run_config.resources[key].config or {}


def key_value_table(instance: dg.DagsterInstance, keys: set[str]) -> Mapping[str, str]:
    """Where version 0.1 kept its state. Dagster+ has no such table, and answers with an exception object."""
    try:
        found = instance.daemon_cursor_storage.get_cursor_values(keys)
    except NotImplementedError:
        return {}
    return found if isinstance(found, Mapping) else {}


def has_output(context: dg.OpExecutionContext, name: str) -> bool:
    """True once the op has yielded this output."""
    return context.get_step_execution_context().has_seen_output(name)


def run_partitions(context: dg.OpExecutionContext) -> dg.PartitionsDefinition[Any] | None:
    return context.get_step_execution_context().run_partitions_def


def code_version(op: dg.OpDefinition) -> str | None:
    """The public property warns that it is deprecated, and names a successor that does not exist."""
    return op._version


def asset_with(asset: dg.AssetsDefinition, **changes: Any) -> dg.AssetsDefinition:
    """A copy. map_asset_specs() can change neither an asset's op nor a graph's inputs."""
    return type(asset).dagster_internal_init(**asset.get_attributes_dict() | changes)


def retargeted(automation: Any, change: Callable[[Any], Any]) -> Any:
    """A schedule or sensor with its targets changed. Anything else is returned as it is.

    Dagster's with_updated_job() would lose a subclass, and the assets that only a target names.
    """
    if not isinstance(automation, dg.ScheduleDefinition | dg.SensorDefinition):
        return automation
    old = automation.targets if isinstance(automation, dg.SensorDefinition) else [automation.target]
    new = [change(target) for target in old]
    if all(before is after for before, after in zip(old, new, strict=True)):
        return automation
    automation = copy.copy(automation)
    if isinstance(automation, dg.SensorDefinition):
        automation._targets = new
    else:
        automation._target = new[0]
    return automation


def tick_before(cron: str, zone: str, moment: datetime) -> datetime:
    return next(reverse_cron_string_iterator(moment.timestamp() - 1, cron, zone))
