import subprocess
import sys
import tracemalloc
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import duckdb
import pytest

from dwh_checks import EngineError, explain, run_checks
from dwh_checks.engines.duckdb import DuckDBEngine
from dwh_checks.engines.protocol import TimeLimitError
from dwh_checks_tests.suites import second, tpch
from dwh_checks_tests.suites.verdicts import count_rows


@pytest.fixture(autouse=True)
def tables(db):
    db.execute("CREATE TABLE gold.t AS SELECT id, 'n' || id AS name FROM range(15000) AS ids(id)")


@pytest.mark.parametrize("failing", [0, 1, 19, 20, 21, 201, 15_000])
@pytest.mark.parametrize("order", ["", "ORDER BY id"])
def test_the_count_is_exact_and_the_sample_is_capped(run_one, failing, order):
    result = run_one(f"FROM gold.t WHERE id < {failing} {order}")
    assert (result.failing_rows, result.tested_rows, len(result.sample)) == (failing, 15_000, min(failing, 20))
    assert result.status == ("failed" if failing else "passed")
    assert f"id < {failing}" in result.sql
    assert result.duration > 0


@pytest.mark.parametrize(
    ("rule", "passes"),
    [
        ("SELECT id, name FROM gold.t WHERE id < 500 ORDER BY name DESC", 1),
        ("SELECT -id AS id, NULLIF(id % 7, 0) AS n FROM gold.t WHERE id < 500 ORDER BY 2 NULLS FIRST, id", 1),
        ("SELECT DISTINCT t.name FROM gold.t WHERE id < 500 ORDER BY t.name", 1),
        ("SELECT * FROM gold.t WHERE id < 500 ORDER BY name DESC", 1),
        ("SELECT * FROM gold.t WHERE id < 500 ORDER BY rowid DESC", 2),
        ("SELECT -id AS id FROM gold.t WHERE id < 500 ORDER BY t.id", 2),
        ("SELECT name FROM gold.t WHERE id < 500 ORDER BY id DESC", 2),
        ("SELECT a.id, b.id FROM gold.t a JOIN gold.t b ON a.id + b.id = 499 WHERE a.id < 500 ORDER BY b.id", 2),
        ("SELECT 1 FROM gold.t WHERE id < 50000 GROUP BY id HAVING count(*) > 0", 1),
    ],
)
def test_one_pass_gives_the_count_and_the_sample_in_the_files_order(rule, passes, db, run_one, monkeypatch):
    sent, query = [], DuckDBEngine._query

    def spy(self, sql, clause, *rest):
        sent.extend([sql] if clause and rule in sql else [])
        return query(self, sql, clause, *rest)

    monkeypatch.setattr(DuckDBEngine, "_query", spy)
    result, own = run_one(f"-- unknown: pass\n{rule}", screens=False), db.execute(rule).fetchall()
    assert [tuple(row.values()) for row in result.sample] == own[:20] and result.failing_rows == len(own)
    assert len(sent) == passes


def test_a_cross_join_is_counted_in_flat_memory(run_one):
    run_one("FROM gold.t")
    tracemalloc.start()
    result = run_one("SELECT * FROM gold.t a, gold.t b WHERE b.id < 2000", sample_size=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result.failing_rows, len(result.sample)) == (30_000_000, 5)
    assert peak < 2_000_000


def test_a_check_past_its_time_limit_is_an_error_and_the_others_run(sql_dir, db):
    slow = "SELECT 1 FROM gold.t a, gold.t b, gold.t c WHERE hash(a.id, b.id, c.id) = 1"
    results = run_checks(sql_dir(a=slow, b="FROM gold.t WHERE id = 1"), db, timeout=1)
    assert [result.status for result in results] == ["error", "failed"]
    assert "time limit of 1 seconds" in results[0].message


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("SELECT a.name, b.name FROM gold.t a JOIN gold.t b ON a.id = b.id + 1", 2),
        ("SELECT * FROM gold.t a JOIN gold.t b ON a.id = b.id + 1", 4),
        ("SELECT name, count(1) FROM gold.t GROUP BY name", 2),
    ],
)
@pytest.mark.parametrize("header", ["", "-- group_by: name\n"])
def test_every_column_is_in_the_sample(run_one, header, text, columns):
    assert {len(set(map(str, row.values()))) for row in run_one(header + text).sample} == {columns}


@pytest.mark.parametrize("header", ["", "-- mask: name\n"])
def test_the_sample_follows_the_order_by(run_one, header):
    sample = run_one(f"{header}SELECT id, name FROM gold.t ORDER BY id % 1000 DESC, id").sample
    assert [row["id"] for row in sample[:3]] == [999, 1999, 2999]


def test_names_in_any_case_with_spaces_or_keywords(db, run_one):
    db.execute('CREATE TABLE gold."Order Lines" AS SELECT 1 AS "select", 2 AS "a""b"')
    result = run_one('-- group_by: "select"\nSELECT "select", "a""b" FROM GOLD."order lines"', catalog="memory")
    assert (result.table, result.sample) == ("gold.order lines", [{"select": 1, 'a"b': 2}])


@pytest.mark.parametrize(
    "text",
    [
        "WITH orders AS (FROM silver.orders) SELECT id FROM gold.orders EXCEPT SELECT id FROM orders",
        "WITH RECURSIVE orders(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM orders WHERE id < 1) "
        "SELECT o.id FROM gold.orders o WHERE o.id NOT IN (FROM orders)",
        "SELECT gold.orders.id FROM gold.orders, silver.orders WHERE gold.orders.id > silver.orders.id",
        "WITH orders AS (FROM orders WHERE id > 1) FROM orders",
    ],
)
def test_only_real_tables_get_the_catalog_and_schema(db, run_one, text, monkeypatch):
    db.execute("""CREATE TABLE gold.orders (id INT); CREATE TABLE silver.orders (id INT);
        ATTACH ':memory:' AS prod; CREATE SCHEMA prod.gold; CREATE SCHEMA prod.silver;
        CREATE TABLE prod.gold.orders AS FROM VALUES (1), (2) AS v(id);
        CREATE TABLE prod.silver.orders AS SELECT 1 AS id""")
    monkeypatch.setenv("DWH_CATALOG", "prod")
    result = run_one(f"-- table: gold.orders\n{text}", schema="gold")
    assert (result.sample, result.tested_rows, result.catalog) == ([{"id": 2}], 2, "prod")


@pytest.mark.parametrize("options", [{}, {"schema": "gold"}])
def test_sql_that_sqlglot_cannot_parse_runs_as_written_and_says_so(run_one, options):
    table = "t" if options else "gold.t"
    result = run_one(f"SELECT id FROM {table} WHERE id::NATIONAL CHARACTER VARYING = '4'", **options)
    assert result.check.query.tree is None
    assert result.sample == [{"id": 4}]
    assert "without the NULL rules or drills" in explain(result)


def test_a_typo_is_reported_with_its_line(run_one):
    assert "Line 3: " in explain(run_one("-- A sentence.\nSELECT id FROM gold.t\nWEHRE id < 0"))


@pytest.mark.parametrize(
    ("sql", "value", "shown"),
    [
        ("12345678901234567890.10::DECIMAL(22, 2)", Decimal("12345678901234567890.10"), "12345678901234567890.10"),
        ("DATE '2024-02-29'", date(2024, 2, 29), "2024-02-29"),
        ("DATE 'infinity'", "infinity", "infinity"),
        ("TIMESTAMPTZ '9999-12-31 23:00:00+00'", datetime(9999, 12, 31, 23, tzinfo=UTC), "9999-12-31 23:00:00+00:00"),
        ("'2024-01-01 00:00:00.123456789'::TIMESTAMP_NS", "2024-01-01 00:00:00.123456789", ".123456789"),
        ("INTERVAL 1 MONTH", "1 month", "1 month"),
        ("0.1::FLOAT", 0.1, "0.1"),
        (r"'\x00\xFF'::BLOB", b"\0\xff", "0x00ff"),
        (f"'{UUID(int=1)}'::UUID", UUID(int=1), str(UUID(int=1))),
        ("[1, NULL]", [1, None], "[1, null]"),
        ("{'a': 'x'}", {"a": "x"}, '{"a": "x"}'),
        ("'-inf'::DOUBLE", float("-inf"), "-Infinity"),
        ("9007199254740993", 2**53 + 1, "9007199254740993"),
        ("repeat('x', 1000000)", "x" * 1000 + "… (1,000,000 characters)", "(1,000,000 characters)"),
        ("NULL", None, "NULL"),
        ("''", "", "''"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_values_are_shown_truly(db, run_one, sql, value, shown):
    db.execute("SET TimeZone = 'UTC'")
    result = run_one(f"SELECT {sql} AS v FROM gold.t WHERE id = 1")
    assert result.sample == [{"v": value}]
    assert explain(result).endswith(shown)


def test_the_end_of_time_survives_a_zone_east_of_greenwich(db, run_one):
    db.execute("SET TimeZone = 'Asia/Tokyo'")
    result = run_one("SELECT TIMESTAMPTZ '9999-12-31 23:59:59+00' AS v, 'nan'::DOUBLE AS n FROM gold.t LIMIT 1")
    assert explain(result).endswith("10000-01-01 08:59:59+09  NaN")


@pytest.mark.parametrize("screens", [True, False])
def test_an_error_is_the_result_of_its_own_check(sql_dir, db, screens):
    folder = sql_dir(
        a="FROM gold.dropped WHERE id < 0",
        b="SELECT dropped FROM gold.t WHERE id < 0",
        c="FROM gold.t WHERE name::INT < 0",
        d="-- table: gold.typo\nFROM gold.t WHERE id < 0",
        e="-- severity: warn\nFROM gold.t WHERE dropped",
        f="FROM gold.t WHERE id < 0",
        g="FROM gold.t WHERE id < 1",
    )
    results = run_checks(folder, db, screens=screens)
    assert [result.status for result in results] == ["error"] * 5 + ["passed", "failed"]
    assert [(result.held, result.failing_rows) for result in results[:5]] == [(False, None)] * 5
    assert "dropped" in results[0].message


@pytest.mark.parametrize(
    ("header", "status"),
    [("", "failed"), ("-- empty: warn", "warned"), ("-- empty: pass", "passed"), ("-- group_by: name", "failed")],
)
def test_an_empty_table_is_not_a_plain_pass(db, run_one, header, status):
    db.execute("DELETE FROM gold.t")
    assert run_one(f"{header}\nFROM gold.t WHERE id < 0").status == status


def test_the_callers_connection_is_used_and_left_as_it_was(db, run_one):
    db.execute("BEGIN; CREATE TEMP TABLE scratch AS SELECT 1 AS a; USE gold")
    assert run_one("FROM scratch, t WHERE id = a").failing_rows == 1
    assert db.execute("SELECT current_schema(), a FROM scratch").fetchall() == [("gold", 1)]
    db.execute("ROLLBACK")


def test_a_closed_connection_raises(db, run_one):
    db.close()
    with pytest.raises(EngineError, match="closed"):
        run_one("FROM gold.t WHERE id < 0")


@pytest.mark.parametrize("screens", [True, False])
def test_no_check_passes_after_the_connection_dies(sql_dir, db, screens):
    class Dying(DuckDBEngine):
        def _query(self, sql, *arguments):
            if "-2" in sql:
                db.close()
            return super()._query(sql, *arguments)

    folder = sql_dir({f"c{n}": f"FROM gold.t WHERE id < -{n}" for n in (1, 2, 3)})
    assert [result.status for result in run_checks(folder, Dying(db), screens=screens)][1:] == ["error", "error"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1) AS a; DELETE FROM gold.t; SELECT * FROM (SELECT 1",
        "DELETE FROM gold.t RETURNING *",
        "WITH gone AS (DELETE FROM gold.t RETURNING *) FROM gone",
    ],
)
def test_duckdb_refuses_a_write_that_got_past_the_loader(db, sql):
    for call in (lambda engine: engine.fetch(sql, 1, 60), lambda engine: engine.columns(sql)):
        with pytest.raises(EngineError):
            call(DuckDBEngine(db))
    assert db.execute("SELECT count(*) FROM gold.t").fetchall() == [(15_000,)]


def test_running_imports_no_dagster(sql_dir):
    script = f"""
import sys, duckdb
from dwh_checks import run_checks
print(run_checks({str(sql_dir(a="FROM t"))!r}, duckdb.connect().execute("CREATE TABLE t AS SELECT 1"))[0].status)
print(sorted({{"dagster", "pandas", "numpy", "pyspark", "upath", "click"}} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["failed", "[]"]


@pytest.mark.parametrize("damaged", [False, True])
@pytest.mark.parametrize(("suite", "size"), [(tpch, 60), (second, 47)], ids=["tpch", "second"])
def test_whole_suites_count_as_their_files_do(tmp_path, suite, size, damaged):
    with duckdb.connect(suite.build(tmp_path / "warehouse.duckdb", 0.01, damaged)) as connection:
        expected = count_rows(suite.SQL_DIR, connection)
        results = run_checks(suite.SQL_DIR, connection)
    assert len(expected) == size
    assert any(expected.values()) == damaged
    assert {result.name: result.failing_rows for result in results} == expected
    assert all(result.status == ("failed" if result.failing_rows else "passed") for result in results)


@pytest.mark.parametrize(
    "rule",
    [
        "SELECT name, count(*) FROM gold.t WHERE id > 0 GROUP BY name",
        "SELECT name, count(*) FROM gold.t WHERE id > 0 GROUP BY ALL",
        "SELECT DISTINCT name FROM gold.t WHERE id > 0",
    ],
)
def test_a_tolerance_that_no_group_can_exceed_is_an_error(run_one, rule):
    result = run_one(f"-- group_by: name\n-- tolerance: 5\n{rule}")
    assert result.status == "error" and "at most one row for each group" in result.message


def test_a_check_may_read_another_catalog(db, run_one):
    db.execute("ATTACH ':memory:' AS other; CREATE SCHEMA other.gold; CREATE TABLE other.gold.t AS SELECT 1 AS id")
    own = db.execute("SELECT count(*) FROM gold.t WHERE id <> 1").fetchall()[0][0]
    result = run_one("FROM gold.t WHERE id NOT IN (SELECT id FROM other.gold.t)")
    assert (result.table, result.failing_rows) == ("gold.t", own) and own


@pytest.mark.parametrize(("small", "left"), [(0, 50), (15000, 95)])
def test_a_screen_and_its_check_share_one_time_limit(small, left, db, run_one, monkeypatch):
    limits, fetch, now = [], DuckDBEngine._query, [0.0]
    monkeypatch.setattr("dwh_checks.evaluation.screens.all_at_once.SMALL_TABLE", small)

    def with_slow_screens(self, sql, clause, read, timeout, *others):
        if "UNION ALL SELECT 1," in sql or "HASH" in sql:
            now[0] += timeout
            raise TimeLimitError
        limits.append(timeout)
        return fetch(self, sql, clause, read, timeout, *others)

    monkeypatch.setattr(DuckDBEngine, "_query", with_slow_screens)
    monkeypatch.setattr(DuckDBEngine, "clock", lambda _: now[0])
    assert run_one("SELECT id FROM gold.t GROUP BY id HAVING count(*) > 1", timeout=100).status == "passed"
    assert (now[0], limits[-1]) == (100 - left, left)
