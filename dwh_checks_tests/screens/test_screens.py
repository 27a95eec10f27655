import random

import duckdb
import pytest

from dwh_checks import run_checks
from dwh_checks.dialects.duckdb import DuckDB
from dwh_checks.engines.duckdb import DuckDBEngine
from dwh_checks.evaluation.screens import all_at_once, sorted_joins
from dwh_checks_tests.engines.fixtures import JVM
from dwh_checks_tests.suites import tpch

from . import generated


class SharingDuckDB(DuckDBEngine):
    """Takes the screens of PostgreSQL, Spark and Databricks, at DuckDB's speed."""

    dialect = type("Sharing", (DuckDB,), {"shares_scans": True, "counts_slowly": True, "has_statistics": False})()


def assert_same_with_screens_off(folder, engine):
    on, off = (generated.outcomes(run_checks(folder, engine, screens=screens)) for screens in (True, False))
    assert {(folder / f"{name}.sql").read_text(): (on[name], off[name]) for name in on if on[name] != off[name]} == {}


@pytest.mark.parametrize(("engine", "small"), [(DuckDBEngine, 0), (DuckDBEngine, 1000), (SharingDuckDB, 0)])
def test_generated_rules_give_the_same_results_with_screens_off(engine, small, db, sql_dir, cleared, monkeypatch):
    monkeypatch.setattr(all_at_once, "SMALL_TABLE", small)
    monkeypatch.setattr("dwh_checks.evaluation.screening._MAX_CHECKS", 2)  # an error costs a whole batch its screens
    for seed in range(40):
        rng = random.Random(seed)
        generated.fill(db, rng, generated.KEY_TYPES + generated.DUCKDB_KEY_TYPES)
        assert_same_with_screens_off(sql_dir(generated.rules(rng, 25)), engine(db))
    assert len(cleared) > 50


@JVM
def test_screens_on_spark_clear_sound_data_and_see_one_bad_row(db, sql_dir, cleared, spark, copy_to_spark):
    db.execute(f"""
        CREATE TABLE gold.parent AS SELECT UNNEST([{-(2**63)}, -65, -64, -1, 0, 63, 64, {2**63 - 1}])::BIGINT AS id;
        CREATE TABLE gold.child AS SELECT id AS k, DATE '1969-12-30' + (ROW_NUMBER() OVER ())::INT AS d, 1 AS n
        FROM gold.parent
    """)
    folder = sql_dir(
        date="SELECT n, d FROM gold.child GROUP BY n, d HAVING COUNT(*) > 1",
        key="SELECT k FROM gold.child GROUP BY k HAVING COUNT(*) > 1",
        orphans="SELECT k FROM gold.child WHERE k IS NULL OR k NOT IN (SELECT id FROM gold.parent)",
        row="SELECT k FROM gold.child c WHERE c.k > 0 AND n <> 1",
        unknown="SELECT k FROM gold.child WHERE n > 5",
    )
    copy_to_spark(db)
    assert {result.status for result in run_checks(folder, spark)} == {"passed"} and len(cleared) == 5
    db.execute("""
        INSERT INTO gold.child SELECT k, d, n FROM gold.child WHERE k = 63;
        INSERT INTO gold.child VALUES (-63, NULL, NULL), (64, NULL, 2)
    """)
    copy_to_spark(db)
    found = [(result.failing_rows, result.unknown_rows) for result in run_checks(folder, spark)]
    assert found == [(1, None), (2, None), (1, 0), (1, 0), (0, 1)]


@pytest.fixture
def shop(db):
    db.execute("""
        CREATE TABLE gold.parent AS SELECT range AS id, range * 3 AS gapped, 1 AS v FROM range(100);
        CREATE TABLE gold.child AS
        SELECT range // 3 * 3 AS k, range % 3 AS n, 'k' || range AS s, DATE '2020-01-01' + range::INT AS d
        FROM range(99)
    """)
    return db


BLANK = "INSERT INTO gold.child (k) VALUES (NULL)"
ORPHAN, TWIN = "INSERT INTO gold.child VALUES (1000, 0, 'new', NULL)", "INSERT INTO gold.child FROM gold.child LIMIT 1"


@pytest.mark.parametrize(
    ("rule", "fault"),
    [
        ("SELECT k, n FROM gold.child GROUP BY k, n HAVING COUNT(*) > 1", TWIN),
        ("SELECT s, d, COUNT(*) AS copies FROM gold.child GROUP BY ALL HAVING copies > 1", TWIN),
        ("SELECT * FROM gold.child QUALIFY ROW_NUMBER() OVER (PARTITION BY s ORDER BY d) > 1", TWIN),
        ("FROM (SELECT *, COUNT(*) OVER (PARTITION BY d) AS copies FROM gold.child) WHERE copies > 1", TWIN),
        ("SELECT k FROM gold.child c WHERE NOT EXISTS (SELECT 1 FROM gold.parent p WHERE p.id = c.k)", ORPHAN),
        ("SELECT k FROM gold.child WHERE k IS NULL OR k NOT IN (SELECT gapped FROM gold.parent)", ORPHAN),
        ("SELECT k FROM gold.child LEFT JOIN gold.parent ON gapped = k WHERE gapped IS NULL AND k IS NOT NULL", ORPHAN),
        ("SELECT k FROM gold.child ANTI JOIN gold.parent ON id = k", "UPDATE gold.parent SET id = 4 WHERE id = 3"),
        ("SELECT k FROM gold.child ANTI JOIN gold.parent ON gapped = k", BLANK),
        ("SELECT k FROM gold.child ANTI JOIN gold.parent ON id = k", BLANK),
        ("SELECT k FROM gold.child ANTI JOIN gold.parent ON id = k", "INSERT INTO gold.child (k) VALUES (-1)"),
        ("SELECT k FROM gold.child LEFT JOIN gold.parent ON id = k WHERE v IS NULL", BLANK),
        (
            "SELECT k FROM gold.child JOIN gold.parent ON id = k WHERE n > v + 1",
            "UPDATE gold.child SET n = 9 WHERE s = 'k98'",
        ),
    ],
)
def test_a_screen_clears_sound_data_and_misses_no_fault(rule, fault, shop, run_one, cleared):
    assert (run_one(rule).status, cleared) == ("passed", ["rule"])
    shop.execute(fault)
    assert run_one(rule).status == "failed"


@pytest.mark.parametrize("selected", ["COUNT(*)", "kahan_sum(k)", "gone"])
def test_a_screen_does_not_clear_a_check_that_returns_a_row_or_an_error_anyway(selected, shop, sql_dir):
    (result,) = run_checks(sql_dir(rule=f"SELECT {selected} FROM gold.child WHERE n < 0"), SharingDuckDB(shop))
    assert not result.held


def test_the_checks_of_a_small_table_share_one_statement(shop, sql_dir, monkeypatch):
    sent, query = [], DuckDBEngine._query
    monkeypatch.setattr(DuckDBEngine, "_query", lambda self, sql, *rest: sent.append(sql) or query(self, sql, *rest))
    rules = {f"r{n}": f"SELECT k FROM gold.child WHERE n = {1000 + n}" for n in range(20)}
    assert {result.status for result in run_checks(sql_dir(rules), shop)} == {"passed"}
    assert len([sql for sql in sent if "n = 10" in sql]) == 1


@pytest.mark.parametrize(
    "rule",
    [
        "SELECT gone FROM gold.child WHERE n < 0",
        "SELECT s::INT FROM gold.child WHERE n = 1",
        "SELECT COUNT(*) FROM gold.child WHERE n < 0",
        "-- unknown: fail\nSELECT k FROM gold.child WHERE NULLIF(n, 1) > 5",
    ],
)
def test_a_small_table_s_statement_changes_no_result(rule, shop, sql_dir):
    folder = sql_dir(rule=rule, sound="SELECT k FROM gold.child WHERE n < 0")
    assert_same_with_screens_off(folder, shop)
    assert [result.held for result in run_checks(folder, shop)] == [False, True]


def test_one_switch_turns_screens_off(shop, run_one, cleared):
    assert run_one("SELECT d FROM gold.child GROUP BY d HAVING COUNT(*) > 1", screens=False).status == "passed"
    assert cleared == []


@pytest.mark.parametrize(("stored", "is_cut"), [("TABLE", True), ("VIEW", False), ("shuffled TABLE", False)])
def test_only_tables_in_key_order_are_cut_into_ranges(stored, is_cut, db, run_one, monkeypatch):
    screens, original = [], sorted_joins.screen
    monkeypatch.setattr(sorted_joins, "screen", lambda *arguments: screens.append(original(*arguments)))
    key = "(range * 7919) % 4000000" if "shuffled" in stored else "range"
    db.execute(f"CREATE {stored.split()[-1]} gold.big AS SELECT {key} AS id, 1 AS v FROM range(0, 4000000, 4)")
    assert run_one("SELECT id FROM gold.big a JOIN gold.big b USING (id) WHERE a.v > b.v").status == "passed"
    assert bool(screens[0]) == is_cut


@JVM
def test_sixty_checks_take_at_most_thirty_statements_on_databricks(tmp_path, stand_in, copy_to_spark):
    with duckdb.connect(tpch.build(tmp_path / "tpch.duckdb", 0.002)) as warehouse:
        copy_to_spark(warehouse)
    results = run_checks(tpch.SQL_DIR, stand_in.engine())
    assert len(results) == 60 and not [result.name for result in results if result.status == "error"]
    assert len(stand_in.statements) <= 30


@JVM
def test_a_shared_scan_on_spark_hides_no_error_of_the_check(db, sql_dir, spark, copy_to_spark, cleared):
    """No row fails either way. Spark may test the division first, and so the screen must not vouch for the rule."""
    db.execute("CREATE TABLE gold.child AS SELECT range AS n FROM range(5)")
    copy_to_spark(db)
    run_checks(sql_dir(rule="SELECT n FROM gold.child WHERE n > 0 AND 10 / n > 100"), spark)
    assert cleared == []
