"""`dwh-checks suggest`, and the reasoning behind it."""

import json
import re

import pytest

from dwh_checks import run_checks
from dwh_checks.engines.registry import engine_for
from dwh_checks.evaluation.access.listing import list_tables
from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.evaluation.settings import Settings
from dwh_checks.suggest import suggest_rules
from dwh_checks.suite.sql.tables import TableName

SHOP = """
CREATE SCHEMA IF NOT EXISTS gold;
CREATE TABLE gold.depots AS
SELECT * FROM (VALUES ('AMS', 52.3), ('BER', 52.5), ('CPH', 55.6), ('DUB', 53.4)) AS v(tag, lat);
CREATE TABLE gold.customers AS
SELECT n AS id, 'c' || n || '@example.org' AS email, CASE WHEN n % 2 = 0 THEN 'gold' ELSE 'it''s new' END AS tier,
       CASE WHEN n % 3 = 0 THEN n - 2 END AS referred_by, CAST(NULL AS TEXT) AS fax, ' ' AS title
FROM generate_series(1, 200) AS numbers(n);
CREATE TABLE gold.orders AS
SELECT n AS order_id, 1 + n % 200 AS buyer, (ARRAY['AMS', 'BER', 'CPH'])[1 + n % 3] AS ships_from,
       (ARRAY['open', 'paid'])[1 + n % 2] AS status, 'P' || n % 4 AS product_id, 1 + n % 9 AS quantity,
       CASE WHEN n = 7 THEN 'Card' ELSE (ARRAY['card', 'cash'])[1 + n % 2] END AS method,
       CURRENT_DATE - CAST(1 + n % 60 AS INT) AS ordered_on, now() - (n % 60) * INTERVAL '1 day' AS loaded_at
FROM generate_series(1, 1200) AS numbers(n);
CREATE TABLE gold.order_lines AS
SELECT order_id, line AS line_no, CASE WHEN order_id > 9 THEN 1 + order_id % 200 ELSE 999 END AS customer_id
FROM gold.orders, generate_series(1, 2) AS lines(line);
"""


def suggested(connection, *tables, **settings):
    warehouse = Warehouse.on(engine_for(connection), Settings(**settings))
    every = list_tables(warehouse)
    return suggest_rules([TableName("gold", name) for name in tables] or every, warehouse, others=every)


def lines(table, doubtful=False):
    return {each.line for each in table.suggestions if each.is_doubtful == doubtful and each.kind != "not_null"}


def test_it_finds_what_an_engineer_would_write_and_no_more(warehouse):
    warehouse.execute(SHOP)
    customers, depots, order_lines, orders = suggested(warehouse)
    assert lines(depots) | lines(depots, True) == {"PRIMARY KEY (tag),"}
    assert lines(customers) == {
        "PRIMARY KEY (id),",
        "UNIQUE (email),",
        "FOREIGN KEY (referred_by) REFERENCES gold.customers (id),",
        "CONSTRAINT tier_known CHECK (tier IN ('gold', 'it''s new')),",
    }
    assert not [each for each in customers.suggestions if {"fax", "title"} & set(each.columns)]
    assert lines(orders) == {
        "PRIMARY KEY (order_id),",
        "FOREIGN KEY (buyer) REFERENCES gold.customers (id),",
        "FOREIGN KEY (ships_from) REFERENCES gold.depots (tag),",
        "-- fresh: loaded_at within 26 hours",
        "-- volume: ordered_on",
        "CONSTRAINT status_known CHECK (status IN ('open', 'paid')),",
        "CONSTRAINT quantity_not_negative CHECK (quantity >= 0),",
    }
    assert lines(orders, True) == {
        "CONSTRAINT method_known CHECK (method IN ('Card', 'card', 'cash')),",
        "CONSTRAINT quantity_in_range CHECK (quantity <= 20),",
    }
    assert lines(order_lines) == {
        "PRIMARY KEY (order_id, line_no),",
        "FOREIGN KEY (order_id) REFERENCES gold.orders (order_id),",
    }
    assert lines(order_lines, True) == {"FOREIGN KEY (customer_id) REFERENCES gold.customers (id),  -- tolerance: 1%"}


def test_the_doubtful_rules_pass_too_once_their_dashes_are_gone(warehouse, sql_dir):
    warehouse.execute(SHOP)
    texts = {found.table.name: found.text(engine_for(warehouse).dialect) for found in suggested(warehouse)}
    live = {name: re.sub(r"-- (?=CONSTRAINT|FOREIGN KEY|NOT NULL|UNIQUE)", "", text) for name, text in texts.items()}
    before, after = (run_checks(sql_dir(files), warehouse) for files in (texts, live))
    assert [(each.name, each.message) for each in (*before, *after) if each.status != "passed"] == []
    assert len(after) == len(before) + 4


def test_the_last_rows_count_as_much_as_the_first(db):
    db.execute("""CREATE TABLE gold.events AS
        SELECT n AS event_id, 'ab'[1 + n % 2] AS kind, 5 AS price, n // 3 AS a, n % 3 AS b FROM range(30000) AS r(n);
        INSERT INTO gold.events VALUES (0, NULL, -1, 0, 0)""")
    (events,) = suggested(db)
    assert lines(events) == {"CONSTRAINT kind_known CHECK (kind IN ('a', 'b')),"}
    assert "UNIQUE (event_id),  -- tolerance: 2" in lines(events, True)
    assert "kind" not in [each.columns[0] for each in events.suggestions if each.kind == "not_null"]


def test_a_first_column_that_is_unique_by_chance_is_not_the_key(db):
    db.execute("""CREATE TABLE gold.people AS SELECT 'N' || n AS first_name FROM range(50) AS r(n);
        CREATE TABLE gold.sales AS SELECT n AS shop_id, n AS sale_id FROM range(50) AS r(n)""")
    people, sales = suggested(db)
    assert (lines(people), lines(people, True)) == (set(), {"PRIMARY KEY (first_name),"})
    assert lines(sales) == {"PRIMARY KEY (sale_id),"}


def test_a_parent_that_was_not_asked_for_is_found_by_name(db):
    db.execute(SHOP)
    (order_lines,) = suggested(db, "order_lines")
    assert "FOREIGN KEY (order_id) REFERENCES gold.orders (order_id)," in lines(order_lines)


def test_a_wide_table_takes_no_more_statements_and_no_masked_value_is_fetched(db, monkeypatch):
    answers, fetch = [], type(engine_for(db))._query
    monkeypatch.setattr(type(engine_for(db)), "_query", lambda *call: answers.append(fetch(*call)) or answers[-1])
    counts = []
    for width in (2, 80):
        columns = ", ".join(f"'xy'[1 + n % 2] AS c{n}_status, n % 7 AS c{n}_amount" for n in range(width))
        secret = "'secret' || 'ab'[1 + n % 2] AS health_status"
        db.execute(f"CREATE OR REPLACE TABLE gold.t AS SELECT n AS id, {secret}, {columns} FROM range(200) AS r(n)")
        answers.clear()
        (found,) = suggested(db, mask=["health_status"])
        counts.append(len(answers))
        assert sum(each.kind == "codes" for each in found.suggestions) == width
        assert "secret" not in repr(answers)
    assert counts[0] == counts[1]
    assert "-- mask: health_status" in found.text(engine_for(db).dialect)


def test_odd_names_types_and_values_give_a_file_that_passes(db, sql_dir):
    db.execute("""CREATE TABLE gold."my table" AS SELECT
        uuid() AS id, 'a''-- mask: b' || '\\;'[1 + n % 2] AS "check", 'xy'[1 + n % 2] AS "the
status", 'nan'::DOUBLE AS price, 'inf'::FLOAT AS cost, [n] AS list, {'a b': n} AS s, MAP {1: 2} AS m, '1'::JSON AS j,
        'a'::ENUM('a', 'b') AS e, 'infinity'::DATE AS "order",
        now()::TIMESTAMP::TIMESTAMP_NS AS loaded_at, INTERVAL 1 DAY AS i,
        'x'::BLOB AS b, n::HUGEINT AS größe, '01'::BIT AS bits, NULL AS nothing, TIME '01:00' AS "key", n > 1 AS is_big
        FROM range(200) AS r(n)""")
    (found,) = suggested(db)
    assert found.error is None
    results = run_checks(sql_dir(t=found.text(engine_for(db).dialect)), db)
    assert [(each.name, each.message) for each in results if each.status != "passed"] == [] and len(results) > 20


def test_a_newcomer_gets_from_a_duckdb_file_to_a_green_and_proven_suite(cli, duckdb_file):
    source = "--duckdb", duckdb_file(SHOP)
    assert cli("suggest", *source).exit_code == 0
    ran = json.loads(cli("run", *source, "--json").stdout)["checks"]
    assert {each["status"] for each in ran} == {"passed"}
    drilled = cli("drill", *source, "--json")
    assert {each["name"]: each["proof"] for each in json.loads(drilled.stdout)["checks"]} == {
        each["name"]: "proven" for each in ran
    }
    assert drilled.exit_code == cli("lint").exit_code == 0


def test_it_overwrites_nothing_and_goes_on_past_a_table_that_it_cannot_use(cli, duckdb_file, sql_dir):
    more = "CREATE TABLE gold.empty (a INT); CREATE TABLE main.depots AS FROM gold.depots"
    source = "--duckdb", duckdb_file(SHOP + more)
    mine = {"orders.sql": "FROM gold.orders LIMIT 0", "people.sql": "CREATE TABLE gold.customers (id)"}
    folder = sql_dir(mine)
    result = cli("suggest", "gold.nope", "gold.*", "depots", *source)
    assert result.exit_code == 2
    assert all(text in result.output for text in ("gold.nope cannot be read", "gold.empty has no rows", "people.sql"))
    assert {name: (folder / name).read_text() for name in mine} == mine
    assert {path.stem for path in folder.iterdir()} == {"orders", "people", "order_lines", "gold_depots", "depots"}


@pytest.mark.parametrize(("arguments", "says"), [(["--mask", "emial"], "names no column"), (["x*"], "No table")])
def test_a_mistake_in_the_command_writes_nothing(cli, duckdb_file, tmp_path, arguments, says):
    result = cli("suggest", *arguments, "--duckdb", duckdb_file(SHOP))
    assert (result.exit_code, (tmp_path / "sql").exists()) == (2, False) and says in result.output
