"""The other interfaces, each at a usual size and at ten times that. None should grow faster than its input."""

import json
import sys

import duckdb

from dwh_checks_tests.suites import rules

from .. import ours
from ..data import Dataset, contributions_file, scratch, warehouse
from ..measure import Contender, Run
from ..processes import PROGRAMS, execute
from ..tables import at_most, targets


def lint(bench):
    """`dwh-checks lint` on 200 and 2,000 files."""

    def at(scale):
        folder = rules.write(scratch(f"lint-{scale}"), max(1, 20 * scale // bench.scale_down))
        return ours.command(f"{200 * scale:,} files", ["lint", folder])

    growth(bench, at)


def profile(bench):
    """`dwh-checks profile` on TPC-H's orders: 1.5 and 15 million rows."""

    def at(scale):
        arguments = ["profile", "gold.orders", "--duckdb", warehouse(bench, scale=scale).path]
        return ours.command(f"scale {scale}", arguments, must_print=["o_orderkey", "o_comment", "1992-01-01"])

    growth(bench, at)


def suggest(bench):
    """`dwh-checks suggest` on TPC-H's orders and customers, at scales 1 and 10."""

    def at(scale):
        source = ["--duckdb", warehouse(bench, scale=scale).path]

        def run():
            folder = scratch(f"suggest-{scale}")
            measured = ours.command("", ["suggest", "gold.orders", "gold.customer", *source, "--out", folder]).run()
            if not any("REFERENCES gold.customer" in file.read_text() for file in folder.rglob("*.sql")):
                raise ValueError("the orders' customers were not found")
            return measured

        return Contender(f"scale {scale}", run)

    growth(bench, at)


def known_rows(bench):
    """One rule on 2 million rows, of which 1,000 and 10,000 fail and are known."""

    def at(scale):
        folder, rows = scratch(f"known-{scale}"), 2_000_000 // bench.scale_down
        (folder / "sales_amount.sql").write_text("-- A sale has an amount.\nSELECT * FROM sales WHERE amount <= 0\n")
        with duckdb.connect(path := folder / "sales.duckdb") as connection:
            columns = f"id, id % {2000 // scale} AS amount"
            connection.execute(f"CREATE TABLE sales AS SELECT {columns} FROM range({rows}) AS ids(id)")
        execute([ours.CLI, "accept", "sales_amount", folder, "--duckdb", path, "--reason", "Old", "--key", "id"])
        return ours.run(Dataset(folder, path, {"sales_amount": (False, 0)}), f"{1000 * scale:,} known rows")

    growth(bench, at)


def parquet_file(bench):
    """`dwh-checks run --file` with six rules by year, on Parquet files of 1.2 and 12 million rows."""
    growth(bench, lambda scale: ours.run(contributions_file(bench, "parquet", scale), f"{1.2 * scale:g} million rows"))


def evidence(bench):
    """`dwh-checks run --evidence` with the 60 TPC-H checks, at scales 1 and 10."""

    def at(scale):
        dataset, path = warehouse(bench, scale=scale), scratch(f"evidence-{scale}") / "evidence.csv"
        checks = ours.run(dataset, options=["--evidence", path])

        def run():
            path.unlink(missing_ok=True)
            measured = checks.run()
            text = path.read_text()
            if missing := [name for name in dataset.expected if name not in text]:
                raise ValueError(f"the evidence lacks {missing}")
            return measured

        return Contender(f"scale {scale}", run)

    growth(bench, at)


def groups(bench):
    """One rule on 2 million rows, of which 1% fail, in 5,000 and 50,000 groups."""

    def at(scale):
        folder, rows = scratch(f"groups-{scale}"), 2_000_000 // bench.scale_down
        (folder / "sales_amount.sql").write_text(
            "-- A sale has an amount.\n-- group_by: shop\nSELECT * FROM sales WHERE amount IS NULL OR amount <= 0\n"
        )
        with duckdb.connect(folder / "sales.duckdb") as connection:
            connection.execute(
                "CREATE TABLE sales AS SELECT id, hash(id) % ? AS shop, id % 100 AS amount FROM range(?) AS ids(id)",
                [5000 * scale // bench.scale_down, rows],
            )
        dataset = Dataset(folder, folder / "sales.duckdb", {"sales_amount": (True, len(range(0, rows, 100)))})
        return ours.run(dataset, f"{5000 * scale:,} groups")

    growth(bench, at)


def python(bench):
    """`run_checks` in Python with the 60 TPC-H checks, at scales 1 and 10."""
    growth(bench, lambda scale: ours.run_checks(warehouse(bench, scale=scale), f"scale {scale}"))


def sensor_tick(bench):
    """A tick of `planted_fault_sensor` with 200 and 2,000 proven checks, once the definitions are loaded."""

    def at(scale):
        tables, home = max(1, 20 * scale // bench.scale_down), scratch(f"tick-{scale}")
        (home / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
        arguments = [rules.write(scratch(f"tick-sql-{scale}"), tables), rules.warehouse(home, tables), str(tables)]

        def run(action="tick"):
            command = [sys.executable, PROGRAMS / "dagster_tick.py", action, *arguments]
            tick = json.loads(execute(command, env={"DAGSTER_HOME": home}).output)
            if tick["skipped"] != "No drill is due.":
                raise ValueError(f"the tick was not idle: {tick}")
            return Run(tick["seconds"])

        run("drill")
        return Contender(f"{200 * scale:,} checks", run)

    growth(bench, at)


def growth(bench, at):
    usual, tenfold = bench.race(at(1), at(10))
    targets(at_most("time at ten times the size", tenfold.seconds / usual.seconds, 10))
