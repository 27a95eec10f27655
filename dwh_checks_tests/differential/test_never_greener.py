"""The oracle is the file, run directly. DWH_SEEDS=300 makes the run fifty times as long."""

import os
import random
from collections import Counter

import duckdb
import pytest

from dwh_checks import run_checks
from dwh_checks.engines.duckdb import DuckDBEngine
from dwh_checks.evaluation import screens, session
from dwh_checks.evaluation.screens import all_at_once
from dwh_checks.plugins import modules_in
from dwh_checks.suite.sql import nulls
from dwh_checks.suite.sql.widening import may_change_rows
from dwh_checks_tests.screens.conftest import cleared
from dwh_checks_tests.screens.test_screens import SharingDuckDB

from . import grammar

__all__ = ["cleared"]

SEEDS, CHECKS = int(os.environ.get("DWH_SEEDS", 6)), 100
HEADERS = ["", "", "", "-- unknown: pass\n", "-- unknown: fail\n"]
FLOORS = {  # in each hundred checks
    **{nulls.NOT_IN: 5, nulls.AGGREGATE: 0.5, nulls.ANY_NULL: 5, "NOT IN as a join": 2, "rows added": 3},
    **{
        "all_at_once": 3,
        "dense_keys": 0.3,
        "orphans": 0.3,
        "row_rules": 0.25,
        "sorted_joins": 0.15,
        "uniqueness": 1,
        "with_unknowns": 0.15,
    },
    **{"refused by the engine": 3, "passed": 15, "failed": 30},
}


@pytest.fixture
def fired(monkeypatch, cleared):
    """How often each screen cleared a check."""
    counts, offered, screen_all = Counter(), {}, session.screen_all

    def spy_on(module, original):
        def screen(check, warehouse):
            offered[check] = module.__name__.rpartition(".")[2]
            return original(check, warehouse)

        monkeypatch.setattr(module, "screen", screen)

    def counting(checks, warehouse):
        found = screen_all(checks, warehouse)
        counts.update(offered[check] for check in found if found[check].cleared)
        return found

    for module in modules_in(screens.__name__):
        spy_on(module, module.screen)
    monkeypatch.setattr(session, "screen_all", counting)
    monkeypatch.setattr("dwh_checks.evaluation.screening._MAX_CHECKS", 1)  # an error costs a whole batch its screens
    return counts


def rows_of(sql, db):
    try:
        return Counter(map(repr, db.execute(sql).fetchall()))
    except duckdb.Error:
        return None


def fault(result, sql, own, db):
    """What is wrong with our result, given the file's own rows."""
    if own is None:
        return "The engine refuses the file." if result.status == "passed" else None
    if result.status == "error":
        is_refused_header = result.check.error and "unknown: fail" in sql
        meets_a_bad_value = "Conversion Error" in result.message and ("CAST(s AS" in sql or "ts NOT IN" in sql)
        return None if is_refused_header or meets_a_bad_value else result.message
    if result.failing_rows < own.total() or (result.status == "failed") != bool(result.failing_rows):
        return f"{result.status} with {result.failing_rows} rows, and the file returns {own.total()}."
    if result.check.rule.text == result.check.query.text and result.failing_rows != own.total():
        return "Rows were added with no rewrite."
    ours = rows_of(result.sql, db)
    if (
        result.failing_rows
        and ours is not None
        and not own <= ours
        and not may_change_rows(result.check.query.tree, result.check.query.dialect)
    ):
        return f"The rows {list(own - ours)} were lost."
    return None


def test_no_check_is_greener_than_its_file(db, sql_dir, fired, monkeypatch):
    db.execute(grammar.SETUP)
    faults = {}
    for seed in range(SEEDS):
        rng = random.Random(seed)
        for engine, small in [(DuckDBEngine, 0), (SharingDuckDB, 0)] * 2 + [(DuckDBEngine, 1000)]:
            monkeypatch.setattr(all_at_once, "SMALL_TABLE", small)
            grammar.fill(db, rng)
            texts = [f"-- table: t\n{rng.choice(HEADERS)}{grammar.expand('check', rng)}" for _ in range(CHECKS // 4)]
            files = {f"rule_{number}": text for number, text in enumerate(texts)}
            for result in run_checks(sql_dir(files), engine(db)):
                sql, rule = files[result.name], result.check.rule.text
                own = rows_of(sql, db)
                if problem := fault(result, sql, own, db):
                    faults[sql] = f"seed {seed}: {problem}"
                fired.update(result.check.null_reasons if rule != result.check.query.text else ())
                fired["NOT IN as a join"] += "_listed" in rule
                fired["rows added"] += own is not None and (result.failing_rows or 0) > own.total()
                fired["refused by the engine" if own is None else str(result.status)] += 1
    print(dict(fired), *(f"{sql}\n=> {problem}" for sql, problem in faults.items()), sep="\n\n")
    assert not faults
    assert {name: fired[name] for name, floor in FLOORS.items() if fired[name] < floor * SEEDS} == {}
