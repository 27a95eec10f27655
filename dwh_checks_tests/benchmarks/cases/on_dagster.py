"""Checks in Dagster, with events written to SQLite."""

import sys

from dwh_checks_tests.suites import rules

from .. import ours
from ..data import scratch, warehouse
from ..peers import dbt
from ..peers.environment import tool
from ..processes import PROGRAMS, contender, execute
from ..tables import at_least, at_most, targets
from .wide import growth


def job(bench):
    """60 TPC-H checks at scale 1 as a Dagster job that runs in one process."""
    dataset = warehouse(bench)
    run = _runner(dataset, "in_process", DBT_FOLDER=dbt.project(dataset))
    us, with_dbt, _, floor, queries = bench.race(
        run("sql_checks job", sys.executable, "our_job"),
        run("dagster-dbt", tool("python"), "dbt"),
        run("hand-written @asset_check", tool("python"), "hand_written"),
        run("Dagster's floor: checks that do nothing", tool("python"), "floor"),
        ours.run_checks(dataset, "run_checks, for our query time"),
    )
    targets(
        at_least("speed against dagster-dbt", with_dbt.seconds / us.seconds, 3),
        at_most("time less our query time, over the floor", (us.seconds - queries.inner_seconds) / floor.seconds, 1.3),
    )


def job_times_ten(bench):
    """The same job at scales 1 and 10."""

    def at(scale):
        return _runner(warehouse(bench, scale=scale), "in_process")(f"scale {scale}", sys.executable, "our_job")

    growth(bench, at)


def steps(bench):
    """60 TPC-H checks at scale 1 as asset-check steps, on Dagster's default multiprocess executor."""
    run = _runner(warehouse(bench), "default")
    us, by_hand = bench.race(
        run("with_sql_checks", sys.executable, "our_steps"),
        run("hand-written @asset_check", tool("python"), "hand_written"),
    )
    targets(at_least("speed against the hand-written checks", by_hand.seconds / us.seconds, 3))


def definitions(bench):
    """One step of a project with 2,000 checks on 200 assets. Start-up is Python and the import of Dagster."""
    tables = 200 // bench.scale_down
    folder = rules.write(scratch("definitions"), tables)
    rules.warehouse(folder, 1)
    expected = {file.stem: (False, 0) for file in folder.glob("table0_*.sql")}

    def step(name, way):
        command = [sys.executable, PROGRAMS / "dagster_load.py", way, folder, str(tables), str(len(rules.RULES))]
        return contender(name, command, expected, env={"XDG_CACHE_HOME": folder / ".cache"})

    step("the code location's own load", "ours").run()
    us, by_hand = bench.race(step("with_sql_checks", "ours"), step("the same specs by hand", "by_hand"))
    targets(at_most("time over the specs by hand, after start-up", us.inner_seconds / by_hand.inner_seconds, 1.3))


def _runner(dataset, executor, **env):
    home = scratch("dagster")
    (home / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
    env |= {"DAGSTER_HOME": home, "SQL_DIR": dataset.sql_dir, "DATABASE": dataset.path}
    program = PROGRAMS / "dagster_run.py"
    execute([sys.executable, program, "floor", "in_process"], env=env)  # The first run creates Dagster's tables.
    return lambda name, python, job: contender(name, [python, program, job, executor], dataset.expected, env=env)
