"""Audits on every engine, with every kind of batch. DuckDB's results are the reference."""

import os
import random
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from traceback import format_exception_only

import duckdb
import pandas as pd
import pyarrow as pa
import pytest

from dwh_checks import LoadRefused, audit_load
from dwh_checks.audit import inlining
from dwh_checks.engines.registry import engine_for
from dwh_checks_tests.engines import local_spark
from dwh_checks_tests.engines.fixtures import ENGINES, JVM, SPARK_4

from .rules import FILES
from .test_shortcuts import fill

IN_FULL = "DWH_SEEDS" in os.environ
"""Otherwise Spark, where a statement is slow, gets a part of each test."""
ONLY_IN_FULL = pytest.mark.skipif(not IN_FULL, reason="Set DWH_SEEDS")
SECRET = "it's a \\ ${secret} %s"
ORDERS = """CREATE TABLE gold.orders (
    id INT PRIMARY KEY, amount DECIMAL(9, 2) CHECK (amount > 0), note, due DATE, seen, gone DATE
)"""
ROWS = {
    "NOTE": [SECRET, "é", None, "", "b"],
    "id": [1, 2, 3, 4, 5],
    "amount": [1.0, 0.004, None, 2.5, 3.0],
    "due": [date(2026, 1, 5)] * 5,
    "seen": [datetime(2026, 1, 5, 1, 2, 3, 4)] * 5,
    "gone": [None] * 5,
}


@dataclass
class Site:
    name: str
    connection: object
    execute: object

    def rows(self, sql):
        return sorted(engine_for(self.connection).fetch(sql, 100, 60).values)

    def temporary(self):
        if self.name == "duckdb":
            return self.rows("SELECT table_name FROM information_schema.tables WHERE table_catalog = 'temp'")
        has_catalog = self.name in ("spark", "connect")
        return self.connection.sql("SHOW VIEWS LIKE '_dwh*'").collect() if has_catalog else []


@pytest.fixture
def site_of(db, request):
    """An engine with the tables that `db` has."""

    def site(name):
        if name == "duckdb":
            return Site(name, db, db.execute)
        if name == "postgres":
            request.getfixturevalue("postgres").copy_tables(db)
            return Site(name, pg := request.getfixturevalue("pg"), pg.execute)
        local_spark.copy_tables(db)
        session = local_spark.connect() if name == "connect" else local_spark.classic()
        session.sql("CREATE SCHEMA IF NOT EXISTS gold")
        connection = request.getfixturevalue("engine_named")(name) if name == "databricks" else session
        return Site(name, connection, lambda sql: session.sql(sql.replace("${", r"$\{")))

    return site


@pytest.fixture
def orders(db, sql_dir):
    db.execute("""
        CREATE TABLE gold.orders (id INT, amount DECIMAL(9, 2), note TEXT, due DATE, seen TIMESTAMP, gone DATE);
        INSERT INTO gold.orders (id, amount) VALUES (1, 1), (9, -1)""")
    return sql_dir(orders=ORDERS)


def frame_of(kind, db):
    arrow = pa.table(ROWS)
    if kind == "spark":
        return local_spark.classic().createDataFrame(arrow)
    if kind == "pandas":
        return pd.DataFrame(ROWS, index=list("abcde")).astype({"NOTE": "category"})
    return {"arrow": arrow, "relation": db.from_arrow(arrow), "foreign": duckdb.from_arrow(arrow)}[kind]


@pytest.mark.parametrize(
    ("engine", "kind"),
    [
        *(("duckdb", kind) for kind in ("pandas", "arrow", "relation", "foreign")),
        *(("postgres", kind) for kind in ("pandas", "relation")),
        *(pytest.param(*pair, marks=[JVM, SPARK_4]) for pair in [("duckdb", "spark"), ("spark", "spark")]),
        *(
            pytest.param(*pair, marks=[JVM, ONLY_IN_FULL])
            for pair in [("spark", "pandas"), ("connect", "arrow"), ("postgres", "spark"), ("databricks", "pandas")]
        ),
    ],
)
def test_a_frame_is_split_loaded_and_taken_off_the_connection(engine, kind, orders, db, site_of):
    site = site_of(engine)
    audit = audit_load(orders, site.connection, table="gold.orders", rows=frame_of(kind, db), quarantine=True)
    assert not any("secret" in result.sql for result in (*audit.results, *audit.rejected_by))
    site.execute(f"INSERT INTO gold.orders {audit.clean_sql}")
    rest = (date(2026, 1, 5), datetime(2026, 1, 5, 1, 2, 3, 4), None)
    assert site.rows(audit.rejected_sql) == [
        (1, 1, SECRET, *rest, "orders_id_unique"),
        (2, 0, "é", *rest, "orders_amount_check"),
    ]
    clean = [(3, None, None, *rest), (4, Decimal("2.5"), "", *rest), (5, 3, "b", *rest)]
    assert site.rows(audit.clean_sql) == clean
    audit.close()
    assert site.temporary() == []


@pytest.mark.parametrize("kind", ["pandas", "relation", "foreign"])
def test_without_a_quarantine_a_frame_is_on_the_connection_only_for_clean_sql(kind, orders, db, site_of):
    site, frame = site_of("duckdb"), frame_of(kind, db)
    with pytest.raises(LoadRefused, match="refused by 2 checks"):
        audit_load(orders, db, table="gold.orders", rows=frame)
    audit = audit_load(orders, db, table="gold.orders", rows=frame, mode="merge", select="*unique")
    assert site.temporary() == []
    assert len(site.rows(audit.clean_sql)) == 5


def test_a_quarantine_keeps_the_rows_that_it_judged(orders, db):
    frame, relation = pd.DataFrame({"id": [5], "amount": [1.0]}), db.sql("SELECT max(id) + 1 AS id FROM gold.orders")
    audits = [audit_load(orders, db, table="gold.orders", rows=rows, quarantine=True) for rows in (frame, relation)]
    frame.loc[0, "amount"] = -1
    db.execute(f"INSERT INTO gold.orders {audits[1].clean_sql}")
    assert [db.execute(audit.clean_sql).fetchall()[0][:2] for audit in audits] == [(5, 1), (10, None)]


def test_a_batch_that_cannot_be_read_is_refused_without_its_values(orders, db, site_of, monkeypatch):
    with pytest.raises(TypeError, match="more than once"):
        audit_load(orders, db, table="gold.orders", rows=pa.table(ROWS).to_reader())
    with pytest.raises(LoadRefused, match="withheld") as refusal:
        audit_load(orders, db, table="gold.orders", rows="SELECT ('sec' || 'ret')::INT::TEXT AS id", mask="note")
    assert "secret" not in str(refusal.value)
    monkeypatch.setattr(inlining, "MAX_INLINED_ROWS", 4)
    with pytest.raises(LoadRefused, match="at most 4 rows"):
        audit_load(orders, site_of("postgres").connection, table="gold.orders", rows=pa.table(ROWS))


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_an_audit_sees_an_open_transaction_and_leaves_it_whole(engine, orders, site_of):
    site = site_of(engine)
    site.execute("BEGIN; INSERT INTO gold.orders (id) VALUES (5)")
    for rows in ("SELECT 5 AS id", "SELECT 'x' AS id", "no_such_table", pa.table({"id": ["x"]})):
        with pytest.raises(LoadRefused):
            audit_load(orders, site.connection, table="gold.orders", rows=rows)
    audit = audit_load(orders, site.connection, table="gold.orders", rows=pa.table({"id": [5, 6]}), quarantine=True)
    site.execute(f"INSERT INTO gold.orders {audit.clean_sql}; COMMIT")
    assert site.rows("SELECT id FROM gold.orders") == [(1,), (5,), (6,), (9,)]


def test_a_first_load_spells_its_columns_as_the_table_file_does(pg, sql_dir, results_of):
    results = results_of(sql_dir(t="CREATE TABLE t (id NOT NULL)"), pg, table="t", rows='SELECT NULL::INT AS "ID"')
    assert results["t_id_not_null"].failing_rows == 1


def test_defaults_and_types_are_those_of_the_postgres_table(pg, sql_dir):
    pg.execute("""
        CREATE TABLE t (id SERIAL, "Code" VARCHAR(2), n INT DEFAULT 3, twice INT GENERATED ALWAYS AS (n * 2) STORED);
        INSERT INTO t ("Code") VALUES ('a')""")
    folder = sql_dir(t='CREATE TABLE t (id PRIMARY KEY, "Code" UNIQUE, n NOT NULL, twice CHECK (twice < 9))')
    for rows, says in [("SELECT 'abc' AS code", "does not fit"), ("SELECT 5 AS n", "t_twice_check")]:
        with pytest.raises(LoadRefused, match=says):
            audit_load(folder, pg, table="t", rows=rows)
    audit = audit_load(folder, pg, table="t", rows=pd.DataFrame({"code": ["a", "b"]}), quarantine=True)
    pg.execute(f"INSERT INTO t {audit.clean_sql}")
    assert pg.execute('SELECT "Code", twice FROM t ORDER BY id').fetchall() == [("a", 6), ("b", 6)]


@pytest.mark.parametrize("engine", [each for each in ENGINES[1:] if each.values[0] != "connect"])
def test_a_first_load_and_a_view(engine, db, site_of, sql_dir, results_of):
    site = site_of(engine)
    folder = sql_dir(rule="-- table: gold.fresh\nSELECT * FROM gold.seen WHERE m < 0")
    site.execute("CREATE TABLE gold.fresh AS SELECT 1 AS n")
    site.execute("CREATE VIEW gold.seen (m) AS SELECT n FROM gold.fresh")
    try:
        assert results_of(folder, site.connection, table="gold.fresh", rows="SELECT -1 AS n")["rule"].failing_rows == 1
    finally:
        site.execute("DROP VIEW gold.seen")
        site.execute("DROP TABLE gold.fresh")
    folder = sql_dir(rule="SELECT * FROM gold.fresh WHERE n < 0")
    assert results_of(folder, site.connection, table="gold.fresh", rows="SELECT -1 AS n")["rule"].failing_rows == 1


@pytest.mark.parametrize("mode", ["merge", "append", "replace"])
@pytest.mark.parametrize("engine", [each for each in ENGINES[1:] if each.values[0] != "connect"])
def test_each_shape_of_rule_gives_the_result_that_it_gives_on_duckdb(engine, mode, db, site_of, sql_dir, results_of):
    is_partial = engine != "postgres" and not IN_FULL
    if is_partial and mode != "merge":
        pytest.skip("Set DWH_SEEDS")
    fill(db, random.Random(mode))
    folder = sql_dir({name: FILES[name] for name in (("orphans", "twice") if is_partial else FILES)})
    options = {"table": "t", "rows": "batch", "mode": mode, "key": ["id"] if mode == "merge" else ()}
    expected = results_of(folder, db, **options)
    found = results_of(folder, site_of(engine).connection, **options)
    assert {name: (each.message, each.reads, each.notes) for name, each in found.items()} == {
        name: (each.message, each.reads, each.notes) for name, each in expected.items()
    }


@pytest.mark.parametrize(
    ("engine", "functions"),
    [
        ("duckdb", "CREATE MACRO size() AS (SELECT count(*) FROM t); CREATE MACRO outer_one(n) AS n * size()"),
        (
            "postgres",
            """CREATE FUNCTION size() RETURNS BIGINT LANGUAGE sql AS 'SELECT count(*) FROM t';
            CREATE FUNCTION outer_one(n INT) RETURNS BIGINT RETURN n * size()""",
        ),
        pytest.param(
            "spark",
            """CREATE OR REPLACE FUNCTION gold.t_size() RETURNS BIGINT RETURN SELECT count(*) FROM t;
            CREATE OR REPLACE TEMPORARY FUNCTION outer_one(n INT) RETURNS BIGINT RETURN n * gold.t_size()""",
            marks=[JVM, SPARK_4],
        ),
    ],
)
def test_a_check_that_reads_the_table_through_a_function_cannot_pass_a_batch(
    engine, functions, db, site_of, sql_dir, results_of
):
    db.execute("CREATE TABLE t AS SELECT 1 AS n; CREATE TABLE u AS SELECT 1 AS n")
    site = site_of(engine)
    for statement in functions.split(";"):
        site.execute(statement)
    folder = sql_dir({name: f"SELECT * FROM {name} WHERE outer_one(n) > 1" for name in "tu"})
    assert "would not see the batch" in results_of(folder, site.connection, table="t", rows="u")["t"].message
    assert results_of(folder, site.connection, table="u", rows="t")["u"].status == "passed"


@pytest.mark.parametrize(
    ("table", "rule"),
    [
        ("t", "SELECT * FROM t JOIN sized USING (n) WHERE size > 1"),
        ("t", "SELECT * FROM t WHERE size_of_view() > 1"),
        ("u", "SELECT * FROM u WHERE n <> size()"),
        ("t", "SELECT * FROM t WHERE size_after_comma() > 1"),
        ("t", 'SELECT * FROM t JOIN "odd name" USING (n) WHERE size_of_odd() > 1'),
    ],
    ids=["a view calls it", "it reads a view", "in another table's check", "a comma join", "a view with a space"],
)
def test_a_function_is_found_wherever_it_hides(table, rule, db, sql_dir, results_of):
    db.execute("""
        CREATE TABLE t AS SELECT 1 AS n; CREATE TABLE u AS SELECT 1 AS n; CREATE VIEW all_rows AS FROM t;
        CREATE MACRO size() AS (SELECT count(*) FROM t); CREATE MACRO size_of_view() AS (SELECT count(*) FROM all_rows);
        CREATE VIEW inner_one AS SELECT n, size() AS size FROM u; CREATE VIEW sized AS FROM inner_one;
        CREATE MACRO size_after_comma() AS (SELECT count(*) FROM u, all_rows);
        CREATE VIEW "odd name" AS FROM t; CREATE MACRO size_of_odd() AS (SELECT count(*) FROM "odd name")
    """)
    folder = sql_dir(rule=f"-- table: {table}\n{rule}", own="SELECT * FROM t WHERE n < 0")
    found = results_of(folder, db, table="t", rows="SELECT UNNEST([1, 2]) AS n", mode="replace")
    assert found["own"].status == "passed" and "would not see the batch" in found["rule"].message


@pytest.mark.parametrize("engine", ["duckdb", "postgres", pytest.param("spark", marks=[JVM, ONLY_IN_FULL])])
def test_a_merge_keeps_the_values_of_the_columns_that_the_batch_lacks(engine, db, site_of, sql_dir):
    db.execute("CREATE TABLE t AS FROM (VALUES (1, 5, 9), (2, 5, 9), (3, 5, 9)) AS v(id, low, high)")
    folder, site = sql_dir(t="CREATE TABLE t (id PRIMARY KEY, low NOT NULL, high CHECK (high > low))"), site_of(engine)
    rows = "SELECT * FROM (VALUES (1, 4), (2, 6), (3, 7), (4, 8)) AS v(id, high)"
    audit = audit_load(folder, site.connection, table="t", rows=rows, mode="merge", quarantine=True)
    site.execute("DROP TABLE t; CREATE TABLE t (id INT, low INT, high INT)" if engine != "spark" else "SELECT 1")
    assert site.rows(audit.clean_sql) == [(2, 5, 6), (3, 5, 7)]
    assert site.rows(audit.rejected_sql) == [(1, 5, 4, "t_high_check"), (4, None, 8, "t_low_not_null")]


@pytest.mark.parametrize(
    "engine",
    ["duckdb", "postgres", *(pytest.param(name, marks=[JVM, ONLY_IN_FULL]) for name in ("spark", "databricks"))],
)
def test_no_result_or_error_holds_a_masked_value_of_the_batch(engine, db, site_of, sql_dir):
    db.execute("CREATE TABLE t AS SELECT 1 AS id, '1' AS email, 1 AS pin")
    folder = sql_dir(
        shown="SELECT * FROM t WHERE id > 1",
        grouped="SELECT pin FROM t GROUP BY pin HAVING COUNT(*) > 0",
        cast="SELECT id FROM t WHERE CAST(email AS INT) < 0",
        unbound="SELECT id FROM t WHERE gone < 0",
        mistyped="SELECT id FROM t WHERE pin IN (SELECT DATE '2026-01-01' FROM t)",
    )
    connection, values = site_of(engine).connection, "2 AS id, 'anna@example.com' AS email, 31337 AS pin"
    for rows in (
        pa.table({"id": [2], "email": ["anna@example.com"], "pin": [31337]}),
        f"SELECT {values}",
        "SELECT 'anna@example.com' AS pin",
        "SELECT CAST('anna@example.com' AS INT) AS pin",
        "SELECT 'anna@example.com' + DATE '2026-01-01' + TRUE AS email",
        "SELECT 1 AS id 'anna@example.com'",
    ):
        with pytest.raises(LoadRefused) as refusal:
            audit_load(folder, connection, table="t", rows=rows, mask=["email", "pin"])
        told = repr([*format_exception_only(refusal.value), *map(vars, refusal.value.results)])
        assert "anna" not in told and "31337" not in told, told
