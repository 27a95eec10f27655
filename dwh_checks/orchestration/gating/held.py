"""What a failed run held, and saying so on the pages of the assets and the checks that it did not get to."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import dagster as dg

from dwh_checks.orchestration import private
from dwh_checks.orchestration.attaching.lineage import reachable
from dwh_checks.orchestration.gating.advice import hold_metadata, is_a_hold, names
from dwh_checks.orchestration.project import BoundCheck, Project
from dwh_checks.orchestration.running import markdown
from dwh_checks.orchestration.running.job import JOB
from dwh_checks.orchestration.running.verdicts import Records, Task, Verdict, verdict_in
from dwh_checks.orchestration.stored.refusals import refusal_in
from dwh_checks.words import some

Event = dg.DagsterEventType
Slice = tuple[dg.AssetKey, str | None]
"""An asset's partition, or with None an asset that has none."""

_READ = (
    Event.ASSET_MATERIALIZATION_PLANNED,
    Event.ASSET_MATERIALIZATION,
    Event.ASSET_CHECK_EVALUATION_PLANNED,
    Event.ASSET_CHECK_EVALUATION,
    Event.STEP_FAILURE,
)


class FailedRun:
    def __init__(self, project: Project, instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
        self._project, self._instance, self._run = project, instance, run
        checks = {bound.spec.key: bound for bound in project.checks}
        verdicts: dict[Task, Verdict] = {}
        planned: dict[Task, None] = {}
        self._unbuilt: dict[Slice, str] = {}
        self._built: dict[dg.AssetKey, str] = {}
        crashed_steps, refused = set(), set[dg.AssetKey]()
        for event in private.run_events(instance, run.run_id, *_READ):
            data: Any = event.event_specific_data
            step = (event.step_key or "").partition(".")[0]
            if event.is_step_failure:
                if not is_a_hold(event):
                    crashed_steps.add(step)
                refused.update(refusal.assets if (refusal := refusal_in(event)) else ())
            elif event.is_step_materialization and event.asset_key:
                self._unbuilt.pop((event.asset_key, event.partition), None)
                self._built[event.asset_key] = step
            elif event.is_asset_materialization_planned and event.asset_key in project.lineage.assets:
                self._unbuilt |= {(event.asset_key, key): step for key in _partitions(data)}
            elif hasattr(data, "asset_check_key") and (bound := checks.get(data.asset_check_key)):
                if not isinstance(data, dg.AssetCheckEvaluation):
                    planned |= {Task(bound, key): None for key in _partitions(data)}
                elif verdict := verdict_in(bound, data, run.run_id):
                    verdicts[verdict.task] = verdict
        self._reds = [verdict for verdict in verdicts.values() if verdict.is_red]
        refused -= self._built.keys()  # Such a table is as good as it was.
        self._not_run = [task for task in planned if task not in verdicts and task.bound.asset_key not in refused]
        self._unbuilt_keys = {key: step for (key, _), step in self._unbuilt.items()}
        self._crashed = {key for key, step in self._unbuilt_keys.items() if step in crashed_steps}
        self._steps: dict[str, list[dg.AssetKey]] = defaultdict(list)
        for key, step in self._unbuilt_keys.items():
            self._steps[step].append(key)

    @cached_property
    def held(self) -> dict[Slice, list[Verdict]]:
        """What only red checks kept from being built, with those checks."""
        above = {key: self._waited_for(key) for key in self._unbuilt_keys}
        reds = {key: self._reds_on(keys) for key, keys in above.items() if self._crashed.isdisjoint({key, *keys})}
        return {(key, partition): reds[key] for key, partition in self._unbuilt if reds.get(key)}

    def explain(self) -> None:
        """Write on each held asset's page what holds it, and on each skipped check's page why it did not run."""
        for observation in self._observations():
            private.record_on_run(self._instance, self._run, observation)
        for task in self._not_run:
            private.record_on_run(self._instance, self._run, self._did_not_run(task))

    def _not_requested(self) -> dict[Slice, list[Verdict]]:
        """The children that automation would have built after this run."""
        assets, held = self._project.lineage.assets, defaultdict[Slice, list[Verdict]](list)
        for red in self._reds:
            for child in (assets[key] for key in sorted(self._project.held_by(red.bound) - self._unbuilt_keys.keys())):
                if child.automation_condition and child.key not in self._built:
                    is_alike = child.partitions_def == red.bound.spec.partitions_def
                    held[child.key, red.partition if is_alike else None].append(red)
        return held

    def _observations(self) -> Iterator[dg.AssetObservation]:
        held = self._not_requested() | self.held
        gates = {key: [Task(bound, None) for bound in self._project.gate_of(key)] for key, _ in held}
        whole = {task for tasks in gates.values() for task in tasks if not task.bound.spec.partitions_def}
        standing = Records(self._project, self._instance).standing(whole)
        for (key, partition), of_this_run in held.items():
            earlier = [standing[task] for task in gates[key] if task in standing and standing[task].is_red]
            reds = list({red.task: red for red in (*of_this_run, *earlier)}.values())
            description = markdown.text(f"Held by {names(reds)}.")
            yield dg.AssetObservation(key, description, hold_metadata(self._project, reds), partition)

    def _did_not_run(self, task: Task) -> dg.AssetCheckEvaluation:
        bound = task.bound
        unbuilt = [key for key in (bound.asset_key, *bound.other_assets) if key in self._unbuilt_keys]
        above = {*bound.other_assets, *unbuilt}
        above.update(*(self._waited_for(key) for key in unbuilt), *map(self._lookups_waited_for, list(above)))
        if crashed := sorted(key.to_user_string() for key in self._crashed & above):
            why = f"the load of {some(crashed)} failed"
        elif reds := self._reds_on(above):
            why = f"it waits for {names(reds)}"
        else:
            why = "its step or one before it was stopped"
        return dg.AssetCheckEvaluation(
            asset_key=bound.asset_key,
            check_name=bound.spec.name,
            passed=False,
            severity=dg.AssetCheckSeverity.WARN,
            blocking=bound.spec.blocking,
            description=markdown.text(f"Did not run: {why}."),
            metadata={
                "status": "not run",
                "what_to_do": f"This says nothing about the data. The job {self._project.named(JOB)} runs it now.",
            },
            partition=task.partition,
        )

    def _reds_on(self, tables: set[dg.AssetKey]) -> list[Verdict]:
        return [red for red in self._reds if red.bound.asset_key in tables]

    def _waited_for(self, key: dg.AssetKey) -> set[dg.AssetKey]:
        """The tables whose load or checks an unbuilt asset was still waiting for."""
        return reachable(self._inputs(key), self._before) | self._inputs(key)

    def _inputs(self, key: dg.AssetKey) -> set[dg.AssetKey]:
        """An asset's parents, and those of the others in its step if the step built none of them."""
        assets, step = self._project.lineage.assets, self._unbuilt_keys[key]
        together = [key] if step in self._built.values() else self._steps[step]
        return {parent for each in together for parent in assets[each].parent_keys}

    def _before(self, table: dg.AssetKey) -> set[dg.AssetKey]:
        return self._lookups_waited_for(table) | (self._inputs(table) if table in self._unbuilt_keys else set())

    def _lookups_waited_for(self, table: dg.AssetKey) -> set[dg.AssetKey]:
        checks: set[BoundCheck] = {task.bound for task in self._not_run if task.bound.asset_key == table}
        return {key for bound in checks if bound.holds for key in bound.other_assets}


def _partitions(planned: object) -> list[str | None]:
    subset = getattr(planned, "partitions_subset", None)
    return [str(key) for key in subset.get_partition_keys()] if subset else [getattr(planned, "partition", None)]
