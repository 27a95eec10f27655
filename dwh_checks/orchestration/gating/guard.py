"""The gate inside a child's own step. It is there in every run, however the run's assets were selected."""

from collections.abc import Callable, Generator, Iterator, Sequence, Set
from contextlib import suppress
from typing import Any

import dagster as dg

from dwh_checks.orchestration import private
from dwh_checks.orchestration.attaching.lineage import can_be_split
from dwh_checks.orchestration.gating.advice import REPEATED, held_failure
from dwh_checks.orchestration.gating.parts import Compute, build_part, is_built
from dwh_checks.orchestration.project import BoundCheck, Project
from dwh_checks.orchestration.running.judging import bring_up_to_date, partitions_of_run, tasks_of_run
from dwh_checks.orchestration.running.verdicts import Records, Task, Verdict

Holds = dict[dg.AssetKey, list[Verdict]]
Around = Callable[[dg.OpExecutionContext, Compute, Set[dg.AssetKey] | None], Iterator[Any]]
"""Runs an op's own function. The set has the parents that the op reads, if it is only a part of its asset's graph."""

LOAD_JOB = "load_and_check"

_MACHINE_TAGS = {
    "dagster/schedule_name",
    "dagster/sensor_name",
    "dagster/auto_materialize",
    "dagster/from_automation_condition",
}


def guard(project: Project, gated_jobs: Set[str]) -> Around:
    """`gated_jobs` hold whoever starts them. Another run that a person starts is held only by the checks in it."""

    def around(context: dg.OpExecutionContext, compute: Compute, parents: Set[dg.AssetKey] | None) -> Iterator[Any]:
        is_gated_job = context.job_name in gated_jobs or context.job_name.startswith(LOAD_JOB)
        by_hand = not is_gated_job and _MACHINE_TAGS.isdisjoint(context.run.tags)
        by_hand = by_hand and not _backfill_loads_a_parent(project, context)
        return _Step(project, context, by_hand, parents).run(compute)

    return around


def _backfill_loads_a_parent(project: Project, context: dg.OpExecutionContext) -> bool:
    """Whoever backfills a table with its children expects the gates, and the daemon may give each a run of its own."""
    if not (name := context.run.tags.get("dagster/backfill")):
        return False
    backfill = context.instance.get_backfill(name)
    tables = {bound.asset_key for key in context.selected_asset_keys for bound in project.gate_of(key)}
    return not backfill or not tables.isdisjoint(backfill.asset_selection or tables)


class _Step:
    def __init__(
        self, project: Project, context: dg.OpExecutionContext, by_hand: bool, parents: Set[dg.AssetKey] | None
    ) -> None:
        self._project, self._context, self._by_hand = project, context, by_hand
        self._assets = project.lineage.assets
        self._planned = context.job_def.asset_layer.asset_graph.asset_check_keys
        self._keys = [key for key in project.lineage.in_order if key in context.selected_asset_keys]
        self._checks = {
            key: [
                bound
                for bound in project.gate_of(key)
                if (parents is None or bound.asset_key in parents) and (not by_hand or bound.spec.key in self._planned)
            ]
            for key in self._keys
        }

    def run(self, compute: Compute) -> Iterator[Any]:
        """Build what no red verdict holds. A step that can be subset does so in parts, with the checks between them."""
        context, held = self._context, Holds()
        if not can_be_split(context.assets_def):
            held = yield from self._holds(self._keys)
            if held:
                raise self._failure(held)
            yield from compute(context)
            return
        todo = list(self._keys)
        while todo:
            part = self._next_part(todo, with_lookups=True) or self._next_part(todo, with_lookups=False)
            held |= yield from self._holds([key for key in part if self._assets[key].parent_keys.isdisjoint(held)])
            for key in part:
                if above := [red for parent in self._assets[key].parent_keys for red in held.get(parent, ())]:
                    held[key] = list({red.task: red for red in (*held.get(key, ()), *above)}.values())
            todo = [key for key in todo if key not in part]
            yield from build_part(context, compute, set(part) - held.keys(), unbuilt={*todo, *held})
            todo = [key for key in todo if not is_built(context, key)]  # The function may ignore its selection.
        if not self._keys:
            yield from compute(context)
        if held:
            yield from self._end_held(held)

    def _next_part(self, todo: Sequence[dg.AssetKey], with_lookups: bool) -> list[dg.AssetKey]:
        """The assets that wait for no check on a table that is still to be built."""
        unbuilt, later = set(todo), set[dg.AssetKey]()
        for key in todo:
            waits = {bound.asset_key for bound in self._checks[key]}
            if with_lookups:
                waits.update(*(bound.other_assets for bound in self._checks[key]))
            if (waits - {key}) & unbuilt or self._assets[key].parent_keys & later:
                later.add(key)
        return [key for key in todo if key not in later]

    def _holds(self, keys: Sequence[dg.AssetKey]) -> Generator[dg.AssetCheckEvaluation, None, Holds]:
        context, records = self._context, Records(self._project, self._context.instance)
        tasks = {
            key: [task for bound in self._checks[key] for task in self._tasks(key, bound, records)] for key in keys
        }
        verdicts = yield from self._verdicts(list(dict.fromkeys(task for each in tasks.values() for task in each)))
        reds = {key: [verdicts[task] for task in each if verdicts[task].is_red] for key, each in tasks.items()}
        # Repeated in this run, so that its page, its alert and its release know what held it.
        for red in {red.task: red for each in reds.values() for red in each}.values():
            if red.run_id != context.run.run_id:
                note = f"Repeated without a new scan, from run {red.run_id[:8]}."
                repeat = red.evaluation.with_metadata({**red.evaluation.metadata, REPEATED: note})
                with suppress(dg.DagsterInvariantViolationError):  # Parallel steps have just repeated it.
                    private.record_on_run(context.instance, context.run, repeat)
        return {key: each for key, each in reds.items() if each}

    def _verdicts(self, tasks: Sequence[Task]) -> Generator[dg.AssetCheckEvaluation, None, dict[Task, Verdict]]:
        verdicts, new = bring_up_to_date(self._project, self._context, tasks)
        # Dagster would fail the step for a blocking result, even one about a partition that it does not read.
        yield from (private.replace(verdict.evaluation, blocking=False) for verdict in new)
        return verdicts

    def _tasks(self, child: dg.AssetKey, bound: BoundCheck, records: Records) -> list[Task]:
        """The check on each partition that this run of the child reads."""
        if not bound.spec.partitions_def:
            return [Task(bound, None)]
        this_run = tasks_of_run(self._context, [bound])
        if self._by_hand:
            return this_run if bound.asset_key != child else []
        lineage, instance = self._project.lineage, self._context.instance
        own = partitions_of_run(self._context, self._assets[child].partitions_def)
        read = lineage.partitions_read(child, own, bound.asset_key, instance)
        # A partition may have rows although Dagster knows of no load.
        tasks = records.loaded(bound) if read is None else [Task(bound, key) for key in sorted(read)]
        if bound.asset_key == child:
            return [task for task in tasks if task not in this_run]
        if read is not None:
            return tasks
        if not self._assets[bound.asset_key].is_materializable:
            return [Task(bound, None)]
        if any(records.load(bound.asset_key, key) is None for key in records.unfinished_partitions(bound.asset_key)):
            return [*tasks, Task(bound, None)]  # A first load may have written rows before it died.
        return tasks + records.red_beyond_partitions(bound)

    def _end_held(self, held: Holds) -> Iterator[Any]:
        """Skip the held outputs if a check's step will fail the run: the children of the other tables then go on."""
        context, definition = self._context, self._context.assets_def
        built = [key for key in self._keys if key not in held]
        coming = [bound for key in built for bound in self._project.checks_on(key) if bound.spec.key in self._planned]
        tasks = tasks_of_run(context, coming)
        reds = {red.task for each in held.values() for red in each}
        outputs = (context.op_def.output_def_named(definition.get_output_name_for_asset_key(key)) for key in held)
        if reds <= set(tasks) and not any(output.is_required for output in outputs):
            context.log.warning(self._failure(held).description)
            return
        ready = self._project.lineage.waits_for(self._keys[0]).union(built)
        yield from self._verdicts([task for task in tasks if ready.issuperset(task.bound.other_assets)])
        raise self._failure(held)

    def _failure(self, held: Holds) -> dg.Failure:
        reds = list({red.task: red for each in held.values() for red in each}.values())
        first, more = min(held).to_user_string(), len(held) - 1
        return held_failure(self._project, f"{first} and {more:,} more are" if more else f"{first} is", reds)
