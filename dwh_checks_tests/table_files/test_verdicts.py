"""The verdicts of a table file's checks, on DuckDB and on PostgreSQL."""

from datetime import UTC, datetime

import pytest

from dwh_checks import run_checks
from dwh_checks.engines.registry import engine_for
from dwh_checks.evaluation.access.statements import Statements
from dwh_checks.evaluation.scopes.partition import TimeWindow
from dwh_checks.evaluation.scopes.scope import Scope
from dwh_checks.evaluation.session import Session
from dwh_checks.evaluation.settings import Settings

from .test_reading import ORDERS

SHOP = """
CREATE TABLE gold.customers AS SELECT * FROM (VALUES (1), (2), (NULL)) AS v(customer_id);
CREATE TABLE gold.orders (
    order_id BIGINT, customer_id BIGINT, status VARCHAR, amount DECIMAL(18, 2), coupon TEXT, ordered_on DATE,
    shipped_on DATE
);
INSERT INTO gold.orders VALUES
    (1, 1, 'open', 5, NULL, '2026-01-05', NULL),
    (2, 2, 'paid', NULL, NULL, '2026-01-05', '2026-01-05'),
    (3, 2, 'paid', 7, 'A', '2026-01-06', '2026-01-07');
"""


def not_passed(results):
    return {name: each.failing_rows or each.message for name, each in results.items() if each.status != "passed"}


@pytest.fixture(params=["no screens", "small table", "large table"])
def screens(request, monkeypatch):
    if request.param == "large table":
        monkeypatch.setattr("dwh_checks.evaluation.screens.all_at_once.SMALL_TABLE", 0)
    return request.param != "no screens"


def test_each_fault_turns_its_own_check_red_and_no_other(warehouse, run, screens):
    warehouse.execute(SHOP)
    clean = run(ORDERS, screens=screens)
    assert not_passed(clean) == {}
    assert {name: each.unknown_rows for name, each in clean.items() if each.unknown_rows} == {
        "amount_check": 1,
        "coupon_unique": 2,
        "ships_after_order": 1,
    }
    warehouse.execute("""INSERT INTO gold.orders VALUES
        (1, 9, 'lost', 0, 'A', '2026-01-06', '2026-01-01'), (NULL, NULL, NULL, 1, NULL, NULL, NULL)""")
    damaged = run(ORDERS, screens=screens)
    assert not_passed(damaged) == dict.fromkeys(set(clean) - {"columns"}, 1) | {
        "order_id_unique": 2,
        "coupon_unique": 2,
    }
    assert damaged["ships_after_order"].status == "warned"
    assert damaged["customer_id_references"].sample == [{"order_id": 1, "customer_id": 9}]
    assert list(damaged["ships_after_order"].sample[0]) == ["order_id", "shipped_on", "ordered_on"]


RULES = {
    "CHECK (a IN (SELECT x FROM gold.parent))": [3, 4],
    "CHECK (a = ANY (SELECT x FROM gold.parent))": [3, 4],
    "CHECK (a NOT IN (SELECT x FROM gold.parent))": [1, 2],
    "CHECK (NOT (a IN (SELECT x FROM gold.parent)))": [1, 2],
    "CHECK (a <> ALL (SELECT x FROM gold.parent))": [1, 2],
    "CHECK (a IN (SELECT x FROM gold.parent WHERE FALSE))": [1, 2, 3, 4],
    "CHECK (a + 1 IN (SELECT x + 1 FROM gold.parent) OR b IS NOT NULL)": [4],
    "CHECK (a IN (1, NULL))": [3, 4],
    "CHECK (a NOT IN (2, 3))": [3, 4],
    "CHECK (a = ANY (ARRAY[1, 2]))": [4],
    "CHECK (CAST(a AS TEXT) IN (SELECT code FROM codes))": [1, 2, 4],
    "CHECK (EXISTS (SELECT 1 FROM gold.parent AS p WHERE p.y = orders.b))": [2, 3, 4, 6],
    "CHECK (a <= (SELECT MAX(x) FROM gold.parent))": [3, 4],
    "FOREIGN KEY (a) REFERENCES gold.parent (x)": [3, 4],
    "FOREIGN KEY (a, b) REFERENCES gold.parent (x, y)": [3],
    "FOREIGN KEY (a, b) REFERENCES gold.parent (x, y) MATCH FULL": [2, 3, 4, 5],
    "FOREIGN KEY (b) REFERENCES gold.orders (a)": [3],
    "FOREIGN KEY (a) REFERENCES gold.parent (x)  -- unknown: fail": [3, 4, 5, 6],
    "CHECK (a < 3)  -- unknown: fail": [4, 5, 6],
    "UNIQUE (a)": [1, 2],
    "UNIQUE (a, b)": [],
    "UNIQUE NULLS NOT DISTINCT (a)": [1, 2, 5, 6],
    "UNIQUE (a)  -- unknown: fail": [1, 2, 5, 6],
}


def test_null_passes_a_constraint_and_excuses_no_value(warehouse, run, screens):
    warehouse.execute("""
        CREATE TABLE gold.parent AS SELECT * FROM (VALUES (1, 1), (NULL, NULL)) AS v(x, y);
        CREATE TABLE gold.orders AS SELECT * FROM (
            VALUES (1, 1, 1), (2, 1, NULL), (3, 2, 5), (4, 3, NULL), (5, NULL, 1), (6, NULL, NULL)
        ) AS v(id, a, b)""")
    lines = "".join(f"\n, CONSTRAINT r{n} {rule}" for n, rule in enumerate(RULES))
    results = run(
        f"CREATE TABLE gold.orders (id PRIMARY KEY, a, b{lines}\n)",
        {"lists/codes.csv": "code,n\n2,a\n,b"},
        screens=screens,
    )
    assert [each.message for each in results.values() if each.status == "error"] == []
    assert {rule: sorted(row["id"] for row in results[f"r{n}"].sample) for n, rule in enumerate(RULES)} == RULES


def test_the_constraints_of_a_table_share_one_statement_though_it_has_nulls(warehouse, run, monkeypatch):
    warehouse.execute(SHOP)
    sent = []

    def spy_on(send):
        monkeypatch.setattr(Statements, send.__name__, lambda self, sql, n: sent.append(sql) or send(self, sql, n))

    spy_on(Statements.fetch), spy_on(Statements.fetch_plain)
    assert not_passed(run(ORDERS)) == {}
    scans = [sql for sql in sent if "amount" in sql or "coupon" in sql or "status" in sql]
    assert len(scans) == 1, scans[1:]


def test_a_constraint_is_an_error_if_its_sample_would_lack_the_key(warehouse, run, screens):
    warehouse.execute(SHOP)
    results = run("CREATE TABLE gold.orders (gone PRIMARY KEY, status NOT NULL)", screens=screens)
    assert (results["columns"].status, results["status_not_null"].status) == ("failed", "error")


def test_a_mistyped_column_in_a_lookup_is_an_error(warehouse, run):
    warehouse.execute(SHOP)
    lines = "status CHECK (status IN (SELECT status FROM gold.customers)), amount REFERENCES gold.customers (amount)"
    assert [each.status for each in run(f"CREATE TABLE gold.orders ({lines})").values()] == ["passed", "error", "error"]


def test_the_column_check_compares_types_by_meaning(warehouse, run):
    warehouse.execute("""CREATE TABLE gold.orders (
        a INTEGER, b VARCHAR, c DECIMAL(9, 2), d TIMESTAMP WITH TIME ZONE, e DOUBLE PRECISION, f INTEGER[], g BIGINT,
        extra BOOLEAN); INSERT INTO gold.orders (a) VALUES (1)""")
    same = run("CREATE TABLE gold.orders (A int, b TEXT, c NUMERIC, d TIMESTAMPTZ, e FLOAT8, f INT4[], g)")["columns"]
    assert (same.status, same.notes) == ("passed", ["Not listed in the table file: extra."])
    assert run("CREATE TABLE gold.orders (a BIGINT)")["columns"].status == "failed"
    other = "a BIGINT, b INT, c DECIMAL(9, 3), d TIMESTAMP, e REAL, f TEXT[], g INT8, gone"
    drifted = run(f"-- tolerance: 10\nCREATE TABLE gold.orders ({other})")["columns"]
    assert drifted.status == "failed"
    assert [row["column_name"] for row in drifted.sample] == [*"abcdef", "gone"]
    assert drifted.sample[-1] == {"column_name": "gone", "expected": "any type", "found": "missing"}


@pytest.mark.parametrize(
    ("kind", "declared"), [("TIMESTAMP", True), ("TIMESTAMPTZ", False), ("TEXT", True), ("TEXT", False)]
)
def test_fresh_fails_for_an_old_newest_value_and_for_no_row(warehouse, run, kind, declared):
    listed = f"loaded {kind}" if declared else "loaded"
    text = f"-- fresh: loaded within 26 hours\n-- empty: pass\nCREATE TABLE gold.orders ({listed})"
    warehouse.execute(f"CREATE TABLE gold.orders (loaded {kind})")
    statuses = [run(text)["fresh"].status]
    for age in ("NULL", "INTERVAL '27 hours'", "INTERVAL '25 hours'"):
        warehouse.execute(f"INSERT INTO gold.orders SELECT CAST(now()::TIMESTAMP - ({age})::INTERVAL AS {kind})")
        statuses.append(run(text)["fresh"].status)
    assert statuses == ["failed", "failed", "failed", "passed"]


def test_a_partition_tests_its_own_rows_against_the_whole_table(warehouse, sql_dir, screens):
    warehouse.execute(SHOP + "INSERT INTO gold.orders VALUES (1, 9, 'paid', 1, NULL, '2026-01-06', NULL)")
    session = Session.load(sql_dir(orders=ORDERS), engine_for(warehouse), Settings(screens=screens))

    def red_on(day):
        start, end, first, last = (datetime(2026, 1, n, tzinfo=UTC) for n in (day, day + 1, 1, 30))
        scope = Scope(partition=(TimeWindow(start, end, "%Y-%m-%d", first, last, last),))
        return not_passed({each.name: each for each in session.run(session.suite.checks, scope)})

    assert red_on(5) == {"orders_order_id_unique": 1}
    assert red_on(6) == {"orders_order_id_unique": 1, "orders_customer_id_references": 1}


def test_a_table_file_is_never_executed(warehouse, run):
    warehouse.execute(SHOP)
    assert run("CREATE OR REPLACE TABLE gold.orders (order_id BIGINT)")["columns"].tested_rows == 3
    assert run("CREATE TABLE gold.other (a INT)")["other_columns"].status == "error"


def test_ddl_from_duckdbs_catalog_passes_on_its_own_table(db, sql_dir):
    db.execute("""
        CREATE TYPE mood AS ENUM ('ok', 'it''s bad'); CREATE SEQUENCE ids;
        CREATE TABLE gold.customers (id INT PRIMARY KEY); INSERT INTO gold.customers VALUES (1);
        CREATE TABLE gold.orders (
            id BIGINT PRIMARY KEY DEFAULT nextval('ids'), "Order No" VARCHAR COLLATE NOCASE UNIQUE DEFAULT 'x',
            customer INT NOT NULL REFERENCES gold.customers (id), twice INT AS (customer * 2), m mood DEFAULT 'ok',
            s STRUCT(a INT, "b c" VARCHAR[]), tags MAP(TEXT, INT), u UNION(n INT, t TEXT), xyz FLOAT[3], j JSON,
            "at" TIMESTAMPTZ DEFAULT now(), ns TIMESTAMP_NS, tt TIMETZ, i INTERVAL, h UHUGEINT, b BLOB, bits BIT,
            amount DECIMAL(9, 2) DEFAULT -1.5 CHECK (amount BETWEEN -5 AND 5 AND amount NOT IN (1, 2)),
            UNIQUE (customer, amount));
        INSERT INTO gold.orders (customer) VALUES (1)""")
    files = dict(db.execute("SELECT table_name, sql FROM duckdb_tables()").fetchall())
    results = {each.name: each for each in run_checks(sql_dir(files), db)}
    assert not_passed(results) == {} and len(results) == 11


def test_a_catalog_in_the_name_is_honoured(db, sql_dir):
    db.execute(
        "ATTACH ':memory:' AS prod; CREATE TABLE prod.main.t AS SELECT NULL AS a; CREATE TABLE t AS SELECT 1 AS a"
    )
    folder = sql_dir(t="CREATE TABLE prod.main.t (a NOT NULL)")
    assert [each.status for each in run_checks(folder, db)] == ["passed", "failed"]
    assert {each.status for each in run_checks(folder, db, catalog="memory")} == {"error"}


PEOPLE = (
    "CREATE TABLE gold.orders AS SELECT * FROM (VALUES (1, 'ada@example.org'), (1, 'ada@example.org')) AS v(id, email)"
)
READERS = {"reader": "SELECT id, upper(email) AS shout FROM gold.orders", "other": "SELECT * FROM gold.t"}


@pytest.mark.parametrize(
    "text",
    [
        "-- mask: email\nCREATE TABLE gold.orders (id, email UNIQUE)",
        "CREATE TABLE gold.orders (\nid UNIQUE,\nemail -- mask: email\n)",
        "CREATE TABLE gold.orders (\nid UNIQUE\n-- , email NOT NULL -- mask: email\n)",
        "-- maks: email\nCREATE TABLE gold.orders (id, email UNIQUE)",
        "CREATE TABLE gold.orders (\nid UNIQUE,\nemail -- mask: emial\n)",
        "-- mask: email\nCREATE TABLE gold.orders (id, email UNIQUE",
        "-- mask: email\nCRAETE TABLE gold.orders (id, email UNIQUE)",
        "-- mask: email\nCREATE TABEL gold.orders (id, email UNIQUE)",
        "-- mask: email\n-- Z\xfcrich\nCREATE TABLE gold.orders (id, email UNIQUE)".encode("latin-1"),
    ],
)
def test_a_masked_value_stays_hidden_in_every_file_even_while_the_table_file_is_broken(db, sql_dir, text):
    db.execute(f"{PEOPLE}; CREATE TABLE gold.t AS SELECT 7 AS n")
    results = {each.name: each for each in run_checks(sql_dir(READERS, rules=text), db)}
    assert "ada@" not in repr(results).lower()
    assert (results["reader"].failing_rows, results["other"].sample) == (2, [{"n": 7}])
