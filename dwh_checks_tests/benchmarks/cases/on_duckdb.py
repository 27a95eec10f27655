"""The command line on DuckDB, against the peers that need no orchestrator."""

from dwh_checks_tests.suites import rules, second, third

from .. import ours
from ..data import Dataset, scratch, warehouse, with_few_faults
from ..peers.dbt import dbt_test
from ..peers.plain import pytest_harness
from ..peers.soda import soda
from ..tables import at_least, fastest, targets


def scale_1(bench):
    """60 TPC-H checks on DuckDB at scale 1, whole process."""
    us, harness, _, dbt = _race_all(bench, warehouse(bench))
    targets(
        at_least("speed against the pytest harness", harness.seconds / us.seconds, 1.5),
        at_least("speed against dbt test", dbt.seconds / us.seconds, 4),
    )


def scale_10(bench):
    """60 TPC-H checks on DuckDB at scale 10, whole process."""
    us, *peers = _race_all(bench, warehouse(bench, scale=10))
    targets(at_least("speed against the fastest peer", fastest(peers) / us.seconds, 3.5))


def few_faults(bench):
    """TPC-H at scale 10 with a few duplicates and orphans, with exact counts and the first rows."""
    _race_exact(bench, with_few_faults(warehouse(bench, scale=10)), "a few faults", 2)


def damaged(bench):
    """Damaged TPC-H data at scale 1, with exact counts and the first rows."""
    _race_exact(bench, warehouse(bench, damaged=True), "damaged")


def second_suite(bench):
    """The second suite at scale 3, clean and damaged, with exact counts and the first rows."""
    _race_exact(bench, warehouse(bench, second, 3), "clean", 2)
    _race_exact(bench, warehouse(bench, second, 3, damaged=True), "damaged", 1.5)


def third_suite(bench):
    """The third suite at scale 3, clean and damaged, with exact counts and the first rows."""
    _race_exact(bench, warehouse(bench, third, 3), "clean", 2)
    _race_exact(bench, warehouse(bench, third, 3, damaged=True), "damaged", 1.5)


def small_tables(bench):
    """2,000 checks on 200 tables of 100 rows, where the time is not in the queries."""
    tables = max(1, 200 // bench.scale_down)
    folder = rules.write(scratch("small-sql"), tables)
    expected = {file.stem: (False, 0) for file in folder.glob("*.sql")}
    _race_exact(bench, Dataset(folder, rules.warehouse(scratch("small"), tables), expected), "small tables")


def _race_all(bench, dataset):
    return bench.race(ours.run(dataset), pytest_harness(dataset), soda(dataset), dbt_test(dataset))


def _race_exact(bench, dataset, state, target=1):
    us, harness = bench.race(ours.run(dataset, f"dwh-checks run, {state}"), pytest_harness(dataset, exact=True))
    targets(at_least(f"speed against the pytest harness, {state}", harness.seconds / us.seconds, target))
