"""The standing verdicts: what Dagster has on record for each check, and whether that still counts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import dagster as dg

from dwh_checks.evaluation.result import CheckResult, Status
from dwh_checks.orchestration import private, stored
from dwh_checks.orchestration.project import BoundCheck, Project
from dwh_checks.orchestration.stored.results import result_of

LOOKUPS = "lookup_loads"
"""The metadata entry that says which load of each looked-up table a result saw."""


class Task(NamedTuple):
    """A check on one partition, or with None on the whole table."""

    bound: BoundCheck
    partition: str | None

    def __str__(self) -> str:
        where = self.bound.asset_key.to_user_string()
        return f"{self.bound.spec.name} on {where}{'' if self.partition is None else f' [{self.partition}]'}"


@dataclass(frozen=True)
class Verdict:
    task: Task
    result: CheckResult
    evaluation: dg.AssetCheckEvaluation
    run_id: str
    timestamp: float

    @property
    def bound(self) -> BoundCheck:
        return self.task.bound

    @property
    def partition(self) -> str | None:
        return self.task.partition

    @property
    def load(self) -> int | None:
        """The storage id of the materialization that was judged."""
        load = self.evaluation.target_materialization_data
        return load.storage_id if load else None

    @property
    def is_red(self) -> bool:
        """True if it holds the table's children."""
        return self.bound.holds and not self.evaluation.passed

    @property
    def is_of_this_rule(self) -> bool:
        return self.evaluation.metadata.get("fingerprint") == dg.MetadataValue.text(self.bound.check.fingerprint)


def verdict_in(
    bound: BoundCheck, evaluation: dg.AssetCheckEvaluation, run_id: str, timestamp: float = 0.0
) -> Verdict | None:
    """None if the evaluation only says that the check did not run."""
    result = result_of(bound.check, evaluation)
    return Verdict(Task(bound, evaluation.partition), result, evaluation, run_id, timestamp) if result else None


class Records:
    """Loads and verdicts as Dagster has them. It remembers the loads, so it serves one moment."""

    def __init__(self, project: Project, instance: dg.DagsterInstance) -> None:
        self._project, self._instance = project, instance
        self._tables: dict[dg.AssetKey, int | None] = {}
        self._partitions: dict[dg.AssetKey, Mapping[str, int]] = {}
        self._unfinished_loads: dict[dg.AssetKey, str] = {}
        self._unfinished_partitions: dict[dg.AssetKey, set[str]] = {}
        self._runs: dict[str, dg.RunRecord | None] = {}
        self._unloaded: dict[BoundCheck, set[str]] = {}

    def table_loads(self, keys: Iterable[dg.AssetKey]) -> dict[dg.AssetKey, int | None]:
        """The storage id of each asset's latest materialization."""
        keys = list(keys)
        if new := list(set(keys) - self._tables.keys()):
            self._tables |= dict.fromkeys(new)
            for entry in (record.asset_entry for record in self._instance.get_asset_records(new)):
                self._tables[entry.asset_key] = entry.last_materialization_storage_id
                if entry.last_run_id and entry.last_run_id != getattr(entry.last_materialization, "run_id", None):
                    self._unfinished_loads[entry.asset_key] = entry.last_run_id
        return {key: self._tables[key] for key in keys}

    def partition_loads(self, key: dg.AssetKey) -> Mapping[str, int]:
        if key not in self._partitions:
            kind = dg.DagsterEventType.ASSET_MATERIALIZATION
            self._partitions[key] = self._instance.get_latest_storage_id_by_partition(key, kind)
        return self._partitions[key]

    def unfinished_partitions(self, key: dg.AssetKey) -> set[str]:
        """Those that a run has set out to load, and of which no load is on record since."""
        if key not in self._unfinished_partitions:
            kind = dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED
            is_partitioned = self._project.lineage.assets[key].is_partitioned
            planned = self._instance.get_latest_storage_id_by_partition(key, kind) if is_partitioned else {}
            self._unfinished_partitions[key] = {each for each in planned if planned[each] > (self.load(key, each) or 0)}
        return self._unfinished_partitions[key]

    def load(self, key: dg.AssetKey, partition: str | None) -> int | None:
        return self.table_loads([key])[key] if partition is None else self.partition_loads(key).get(partition)

    def lookup_loads(self, bound: BoundCheck) -> dict[str, int | None]:
        return {key.to_user_string(): load for key, load in self.table_loads(bound.lookups).items()}

    def loaded(self, bound: BoundCheck) -> list[Task]:
        """A task for each partition that has been loaded or is red all the same, or the one for the whole table."""
        if not (partitions := bound.spec.partitions_def):
            return [Task(bound, None)]
        known = self.partition_loads(bound.asset_key).keys() | self._red_and_unloaded(bound)
        keys = partitions.get_partition_keys(dynamic_partitions_store=self._instance) if known else ()
        return [Task(bound, str(key)) for key in keys if key in known]

    def note_unloaded(self, verdicts: Iterable[Verdict]) -> None:
        """Store which partitions are red with no load on record. Dagster+ cannot list a check's partitions."""
        changed: dict[BoundCheck, set[str]] = {}
        for verdict in verdicts:
            if verdict.partition is not None and verdict.load is None:
                partitions = self._red_and_unloaded(verdict.bound)
                if verdict.is_red != (verdict.partition in partitions):
                    partitions ^= {verdict.partition}
                    changed[verdict.bound] = partitions
        for bound, partitions in changed.items():
            stored.write(self._instance, _unloaded_key(bound), {"partitions": sorted(partitions)})

    def _red_and_unloaded(self, bound: BoundCheck) -> set[str]:
        if bound not in self._unloaded:
            found = stored.read(self._instance, [key := _unloaded_key(bound)])
            self._unloaded[bound] = set(found.get(key, {}).get("partitions", ()))
        return self._unloaded[bound]

    def last(self, tasks: Iterable[Task]) -> dict[Task, Verdict]:
        """The last verdict of each task that has one, whichever load it judged. It costs a query for each partition."""
        groups: dict[tuple[bool, str | None], dict[dg.AssetCheckKey, BoundCheck]] = defaultdict(dict)
        for bound, partition in tasks:
            groups[bound.spec.partitions_def is not None, partition][bound.spec.key] = bound
        found = []
        for (is_partitioned, partition), checks in groups.items():
            if is_partitioned:
                records = private.latest_partition_records(self._instance, checks, partition)
            else:
                records = private.latest_evaluations(self._instance, checks)
            found += [
                verdict_in(checks[key], record.evaluation, record.run_id, record.timestamp)
                for key, record in records.items()
                if record.evaluation
            ]
        return {verdict.task: verdict for verdict in found if verdict}

    def standing(self, tasks: Iterable[Task]) -> dict[Task, Verdict]:
        """The verdicts on the latest load of their table or partition."""
        last = self.last(tasks)
        self.table_loads(key for bound, _ in last for key in (bound.asset_key, *bound.lookups))
        return {
            task: each for task, each in last.items() if each.load == self.load(task.bound.asset_key, task.partition)
        }

    def red_beyond_partitions(self, bound: BoundCheck) -> list[Task]:
        """The task for the whole table, if that last failed for rows of a partition that Dagster has not loaded."""
        whole = self.last([task := Task(bound, None)]).get(task) if bound.spec.partitions_def else None
        if not whole or not whole.is_red or any(each.is_red for each in self.standing(self.loaded(bound)).values()):
            return []
        return [task]

    def held_by(self, red: Verdict) -> set[dg.AssetKey]:
        """Its table's children, and those of each table with a check that it has kept from running."""
        waiting = [task for bound in self._project.waiting_for(red.bound) for task in self.loaded(bound)]
        unjudged = {task.bound for task in waiting - self.standing(waiting).keys()}
        return self._project.held_by(red.bound).union(*map(self._project.held_by, unjudged))

    def saw_latest_lookups(self, verdict: Verdict) -> bool:
        entry = verdict.evaluation.metadata.get(LOOKUPS)
        return (entry.value if entry else {}) == self.lookup_loads(verdict.bound)

    def is_outdated(self, verdict: Verdict, run_id: str) -> bool:
        """True if a new scan in this run could give another result, although the table was not loaded again."""
        if not verdict.is_of_this_rule or not self.saw_latest_lookups(verdict):
            return True
        if verdict.run_id == run_id:
            return False
        bound, is_view = verdict.bound, self._project.lineage.is_view
        # Its partitions may have been repaired one by one.
        sums_up = verdict.is_red and verdict.partition is None and bound.spec.partitions_def is not None
        if sums_up or verdict.result.status == Status.ERROR or bound.reads_clock:
            return True
        tables = self.table_loads([bound.asset_key, *bound.lookups])
        if any(map(is_view, tables)):
            return True
        runs = (run for key in tables for run in self._unfinished_runs(key, verdict) if run and run != run_id)
        return any(self._may_have_written(run, verdict.timestamp) for run in runs)

    def _unfinished_runs(self, key: dg.AssetKey, verdict: Verdict) -> Iterator[str | None]:
        """The runs that set out to load rows which the verdict is about. Dagster records only a load that ends."""
        yield self._unfinished_loads.get(key)
        for partition in self.unfinished_partitions(key):
            if key != verdict.bound.asset_key or verdict.partition in (None, partition):
                yield private.last_planning_run(self._instance, key, partition)

    def _may_have_written(self, run_id: str, since: float) -> bool:
        """True if the run is under way, or has died since that time."""
        if run_id not in self._runs:
            self._runs[run_id] = self._instance.get_run_record_by_id(run_id)
        if not (record := self._runs[run_id]):
            return False
        if record.dagster_run.is_failure_or_canceled:
            return (record.end_time or record.update_timestamp.timestamp()) > since
        return record.dagster_run.status in (dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING)


def _unloaded_key(bound: BoundCheck) -> str:
    return f"unloaded/{bound.spec.key.to_user_string()}"


def red_verdicts(project: Project, instance: dg.DagsterInstance) -> list[Verdict]:
    """The verdicts that hold something now."""
    records = Records(project, instance)
    holding = [bound for bound in project.checks if bound.holds]
    tasks = [task for bound in holding for task in (*records.loaded(bound), *records.red_beyond_partitions(bound))]
    return [verdict for verdict in records.standing(tasks).values() if verdict.is_red]
