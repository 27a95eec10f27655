"""The PostgreSQL engine on a real server. `test_conformance.py` has what it shares with the other engines."""

import contextlib
import csv
import re
import signal
import subprocess
import sys
from datetime import date
from decimal import Decimal
from urllib.parse import quote

import dagster as dg
import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.rows import dict_row

from dwh_checks import EngineError, PostgresResource, drill_checks, run_checks, with_sql_checks
from dwh_checks.dialects.postgres import POSTGRES
from dwh_checks.engines.protocol import InvalidSql, Namespace
from dwh_checks.engines.registry import engine_for

from .fixtures import command, eventually
from .local_postgres import PASSWORD, program

NEGATIVE = "SELECT * FROM gold.t WHERE id < 0"
ENDLESS = "SELECT * FROM gold.t WHERE id > (SELECT COUNT(*) FROM (SELECT generate_series(1, 1000000000000)) AS n)"


@pytest.fixture
def table(pg):
    pg.execute("CREATE TABLE gold.t AS SELECT * FROM (VALUES (1, '1'), (-2, 'x')) AS t(id, code)")
    return pg


def test_the_callers_transaction_is_seen_and_survives_every_trouble(postgres, table, sql_dir):
    folder = sql_dir(
        a_cast="SELECT * FROM gold.t WHERE CAST(code AS INT) < 0",
        b_column="SELECT * FROM gold.t WHERE gone < 0",
        c_syntax="SELECT * FROM gold.t WHERE id < < 0",
        d_valid="SELECT * FROM gold.t WHERE id < 0 AND code NOT LIKE '%s%'",
        e_temporary="SELECT * FROM staged",
        slow=ENDLESS,
    )
    state = "SELECT name, setting FROM pg_settings UNION ALL SELECT name, statement FROM pg_prepared_statements"
    with postgres.connect("owner", autocommit=False, row_factory=dict_row, client_encoding="latin1") as connection:
        connection.execute("INSERT INTO gold.t VALUES (-3, 'ü'); CREATE TEMP TABLE staged AS SELECT 1 AS id")
        before = connection.execute(state).fetchall()
        half_read = connection.cursor("half").execute("SELECT generate_series(1, 3) AS n")
        half_read.fetchone()
        results = run_checks(folder, connection, select="?_*")
        results += run_checks(folder, connection, select="slow", timeout=0.2)
        assert [result.failing_rows for result in results] == [None, None, None, 2, 1, None]
        assert ("time limit" in results[-1].message, results[3].sample[1]["code"]) == (True, "ü")
        assert (connection.execute(state).fetchall(), half_read.fetchone()) == (before, {"n": 2})
        half_read.close()
        connection.execute("INSERT INTO gold.t VALUES (4, '4')")
    assert table.execute("SELECT COUNT(*) FROM gold.t").fetchall() == [(4,)]


@pytest.mark.parametrize("autocommit", [False, True])
def test_a_connection_outside_a_transaction_is_left_outside(postgres, table, sql_dir, autocommit):
    with postgres.connect(autocommit=autocommit) as connection:
        assert run_checks(sql_dir(rule=NEGATIVE), connection)[0].failing_rows == 1
        assert (connection.info.transaction_status.name, connection.autocommit) == ("IDLE", autocommit)


def test_a_cancel_that_comes_as_the_query_ends_never_harms_the_transaction(postgres, table):
    with postgres.connect(autocommit=False) as connection:
        connection.execute("SELECT 1")
        engine = engine_for(connection)
        for microseconds in range(0, 2000, 50):
            with contextlib.suppress(EngineError):
                engine.fetch("SELECT 1", 1, microseconds / 1e6)
            assert connection.execute("SELECT 1").fetchall() == [(1,)]


def test_a_connection_that_cannot_be_used_says_why(postgres, table, sql_dir):
    folder = sql_dir(rule=NEGATIVE)
    with postgres.connect(autocommit=False) as connection:
        stream = connection.cursor().stream("SELECT generate_series(1, 100000)")
        next(stream)
        with pytest.raises(EngineError, match="busy"):
            run_checks(folder, connection)
        assert len(list(stream)) == 99999
        with pytest.raises(psycopg.Error):
            connection.execute("SELECT 1 / 0")
        with pytest.raises(EngineError, match="Roll it back"):
            run_checks(folder, connection)
    with pytest.raises(EngineError, match="closed"):
        run_checks(folder, connection)


def test_a_function_that_writes_fails_even_for_a_role_that_may(table, sql_dir):
    table.execute("CREATE FUNCTION gold.purge() RETURNS INT LANGUAGE sql AS 'DELETE FROM gold.t RETURNING 1'")
    (result,) = run_checks(sql_dir(rule="SELECT * FROM gold.t WHERE id = gold.purge()"), table)
    assert (result.status, "read-only" in result.message) == ("error", True)
    assert table.execute("SELECT COUNT(*) FROM gold.t").fetchall() == [(2,)]


@pytest.mark.parametrize(
    "call", ["pg_catalog.PG_ADVISORY_LOCK(1)", "pg_stat_reset()", "query_to_xml('', 't', 't', '')"]
)
def test_a_function_that_a_rollback_does_not_undo_is_refused(table, sql_dir, call):
    (result,) = run_checks(sql_dir(rule=f"SELECT id, {call} FROM gold.t"), table)
    assert "can change the warehouse or run other code" in result.message


def test_a_name_is_folded_unless_it_is_quoted(pg, sql_dir):
    pg.execute("""
        CREATE TABLE gold.orders AS SELECT -1 AS id, 'a' AS region;
        CREATE TABLE gold."Items" AS SELECT generate_series(-2, 0) AS "Id", 'a' AS "Region" """)
    folder = sql_dir(
        folded="-- group_by: REGION\n-- good: ID = 1\nSELECT Orders.ID, Region FROM GOLD.Orders WHERE Orders.Id < 0",
        quoted='-- group_by: region\n-- good: id = 1\nSELECT "Items".* FROM Gold."Items" WHERE "Id" < 0',
        unique='SELECT "Region" FROM gold."Items" GROUP BY "Region" HAVING COUNT(*) > 1',
        wrong_column='SELECT * FROM gold."Items" WHERE id > 0',
        wrong_table='SELECT * FROM gold.Items WHERE "Id" > 0',
    )
    for options in ({}, {"catalog": "warehouse"}):
        results = run_checks(folder, pg, **options)
        assert [result.failing_rows for result in results] == [1, 2, 1, None, None], results


def test_a_profile_of_every_kind_of_column(postgres, pg, cli):
    pg.execute("""
        CREATE TYPE gold.mood AS ENUM ('calm');
        CREATE TABLE gold.t AS SELECT 'a' AS "Region", TRUE AS flag, gen_random_uuid() AS id, 'x'::bytea AS bytes,
            '{}'::json AS j, '{}'::jsonb AS jb, 'calm'::gold.mood AS mood, ARRAY[1] AS list, point(1, 2) AS place,
            '1 day'::interval AS span, '10:00'::timetz AS clock, '[1,2)'::int4range AS range, B'1' AS bits,
            'x'::char(3) AS code, 1::money AS cash, '10.0.0.1'::inet AS address, 'a'::tsvector AS words, now() AS at""")
    result = cli("profile", "gold.t", "--group-by", "region", "--postgres", postgres.dsn())
    assert (result.exit_code, "calm" in result.stdout, "10.0.0.1" in result.stdout) == (0, True, True), result.output


def test_the_statement_that_pg_dump_writes_is_a_table_file(postgres, pg, sql_dir):
    pg.execute("""
        CREATE TYPE gold.mood AS ENUM ('calm');
        CREATE TABLE gold."Orders" (
            id SERIAL PRIMARY KEY, "Status" VARCHAR(9) NOT NULL DEFAULT 'open' CHECK ("Status" IN ('open', 'paid')),
            amount NUMERIC(9, 2) CHECK (amount > 0), code TEXT COLLATE "C" CHECK (code ~ '^A'), mood gold.mood,
            tags TEXT[] DEFAULT '{}', extra JSONB, at TIMESTAMPTZ(3) DEFAULT now(), span INTERVAL, ratio FLOAT8,
            twice NUMERIC GENERATED ALWAYS AS (amount * 2) STORED);
        INSERT INTO gold."Orders" (amount, code) VALUES (1, 'A1')""")
    dump = subprocess.check_output([program("pg_dump"), "--schema-only", postgres.dsn()], text=True)
    folder = sql_dir(orders=re.search(r"CREATE TABLE.*?;", dump, re.DOTALL)[0])
    assert [result.status for result in run_checks(folder, pg)] == ["passed"] * 6
    pg.execute("""
        ALTER TABLE gold."Orders" DROP CONSTRAINT "Orders_Status_check", DROP CONSTRAINT "Orders_code_check",
            ALTER ratio TYPE REAL;
        INSERT INTO gold."Orders" ("Status", code) VALUES ('lost', 'B1'), ('open', 'a2')""")
    assert sorted(result.failing_rows for result in run_checks(folder, pg)) == [0, 0, 0, 1, 1, 2]


def test_rows_that_start_with_a_type_that_has_no_order_are_grouped_and_compared(pg, sql_dir):
    pg.execute("CREATE TABLE gold.t AS SELECT '{}'::json AS extra, generate_series(2, -2, -1) AS id, 'a' AS region")
    (result,) = run_checks(sql_dir(rule=f"-- group_by: region\n{NEGATIVE}"), pg)
    assert [row["id"] for row in result.sample] == [-2, -1]
    (result,) = run_checks(sql_dir(rule=f"-- unknown: fail\n{NEGATIVE} LIMIT 9"), pg)
    assert (result.failing_rows, result.notes) == (2, [])


def test_values_that_python_cannot_hold_stay_the_servers_text(pg):
    pg.execute("CREATE TYPE gold.mood AS ENUM ('calm'); CREATE DOMAIN gold.price AS NUMERIC(5, 2)")
    values = {
        "'infinity'::date": "infinity",
        "'0044-03-15 BC'::timestamp": "0044-03-15 00:00:00 BC",
        "'1 month 2 days'::interval": "1 mon 2 days",
        "'24:00'::time": "24:00:00",
        """'{"a": 1.10}'::jsonb""": '{"a": 1.10}',
        "'calm'::gold.mood": "calm",
        "1.5::gold.price": Decimal("1.50"),
        "ARRAY[DATE '2026-01-31', NULL]": [date(2026, 1, 31), None],
        "ROW(1, 'a')": "(1,a)",
    }
    rows = engine_for(pg).fetch(f"SELECT {', '.join(values)}", 1, 60)
    assert rows.values == [tuple(values.values())]
    assert [column.type_sql for column in rows.columns[5:8]] == ["gold.mood", "numeric(5,2)", "date[]"]


def test_sql_that_does_not_bind_is_told_from_a_value_that_does_not_fit(pg):
    for sql, kind in {"SELECT gone": InvalidSql, "SELECT FROM FROM": InvalidSql, "SELECT 1 / 0": EngineError}.items():
        with pytest.raises(EngineError) as raised:
            engine_for(pg).fetch(sql, 1, 60)
        assert type(raised.value) is kind


def test_a_namespace_holds_for_one_statement(table):
    engine = engine_for(table)
    assert engine.fetch("SELECT COUNT(*) FROM t", 1, 60, Namespace("warehouse", "gold")).values == [(2,)]
    assert (engine.has_table('"t"'), engine.has_table('"gold"."t"')) == (False, True)
    with pytest.raises(EngineError, match="cannot read other"):
        engine.fetch("SELECT 1", 1, 60, Namespace("other", None))


@pytest.mark.parametrize(
    "kind",
    [
        *("smallint", "bigint", "numeric(4,1)", "numeric", "real", "double precision", "date", "timestamp"),
        *("timestamptz", "time", "boolean", "uuid", "character varying(3)"),
    ],
)
def test_try_cast_never_raises_and_gives_what_a_cast_gives(pg, kind):
    texts = ["", "x", "true", " 7 ", "-1.55", "999.96", "32768", "1e39", "1e-400", "9" * 19, "NaN", "23:59:59", "25:00"]
    texts += ["2024-02-29", "2023-02-29", "0000-01-01", "2024-01-31T23:00:00.5+02:00", "2024-01-31 23:00Z", "1-2-3"]
    texts += ["123e4567-e89b-12d3-a456-426614174000"]
    found = []
    for text in map(POSTGRES.literal, texts):
        ((value,),) = pg.execute(f"SELECT CAST({POSTGRES.try_cast(text, kind)} AS TEXT)").fetchall()
        if value is not None:
            source = f"CAST({text} AS NUMERIC)" if kind.endswith("int") else text
            assert pg.execute(f"SELECT CAST(CAST({source} AS {kind}) AS TEXT)").fetchall() == [(value,)]
            found.append(value)
    assert 0 < len(found) < len(texts)


CONSTRAINED = """
    CREATE DOMAIN gold.positive AS INT NOT NULL CHECK (VALUE > 0);
    CREATE DOMAIN gold.small AS gold.positive CHECK (VALUE < 9);
    CREATE TABLE gold.parent (a INT, b INT, PRIMARY KEY (a, b)); INSERT INTO gold.parent VALUES (1, 2);
    CREATE TABLE gold.t (
        id INT PRIMARY KEY, "Size" gold.small, name TEXT CHECK (name <> '%'), a INT, b INT, span INT4RANGE,
        FOREIGN KEY (a, b) REFERENCES gold.parent, EXCLUDE USING gist (span WITH &&));
    CREATE UNIQUE INDEX ON gold.t (lower(name)) WHERE id < 100;
    INSERT INTO gold.t VALUES (1, 1, 'a', 1, 2, '[1,5)')"""


def test_constraint_queries_find_exactly_the_rows_that_the_server_refuses(pg):
    pg.execute(CONSTRAINED)
    queries = engine_for(pg).constraints('"gold"."t"')
    pg.execute('CREATE TABLE gold.free AS SELECT id, "Size"::INT, name, a, b, span FROM gold.t')
    good = {"id": "2", "size": "1", "name": "'b'", "a": "1", "b": "2", "span": "'[5,6)'"}
    changes = [{}, {"id": "1"}, {"id": "NULL"}, {"size": "0"}, {"size": "9"}, {"size": "NULL"}, {"name": "'%'"}]
    changes += [{"name": "'A'"}, {"name": "'A'", "id": "100"}, {"a": "2"}, {"a": "2", "b": "NULL"}, {"span": "'[4,6)'"}]
    found, refused = [], []
    for row in (", ".join((good | change).values()) for change in changes):
        with pg.transaction(force_rollback=True):
            pg.execute(f"INSERT INTO gold.free VALUES ({row})")
            found.append(any(pg.execute(query.replace("gold.t", "gold.free")).fetchall() for query in queries))
            try:
                pg.execute(f"INSERT INTO gold.t VALUES ({row})")
                refused.append(False)
            except psycopg.IntegrityError:
                refused.append(True)
    assert (found, sum(refused)) == (refused, 9)
    assert any("gold.t AS child" in query for query in engine_for(pg).constraints("gold.parent"))


def test_no_fault_that_a_partition_or_a_materialised_view_cannot_hold_proves_a_check(pg, sql_dir):
    pg.execute("""
        CREATE TABLE gold.whole (id INT, amount INT) PARTITION BY RANGE (id);
        CREATE TABLE gold.part PARTITION OF gold.whole FOR VALUES FROM (0) TO (10);
        INSERT INTO gold.whole VALUES (1, 5), (2, 5);
        CREATE MATERIALIZED VIEW gold.totals AS SELECT id, SUM(amount) AS total FROM gold.part GROUP BY id""")
    folder = sql_dir(
        part_id="SELECT * FROM gold.part WHERE id < 0",
        part_amount="SELECT * FROM gold.part WHERE amount < 0",
        totals_id="SELECT id FROM gold.totals GROUP BY id HAVING COUNT(*) > 1",
        totals_total="SELECT * FROM gold.totals WHERE total < 0",
    )
    assert {each.name: each.proof for each in drill_checks(folder, pg).checks} == {
        "part_id": "enforced",
        "part_amount": "proven",
        "totals_id": "enforced",
        "totals_total": "proven",
    }


def test_a_definition_gives_the_same_rows(pg):
    pg.execute("""
        CREATE TABLE gold.t (a INT DEFAULT 3, "A b" NUMERIC(4, 1) GENERATED ALWAYS AS (a / 3.0) STORED);
        CREATE TABLE public.u AS SELECT 1 AS a; INSERT INTO gold.t VALUES (1);
        CREATE VIEW gold.v (x) AS SELECT a, "A b" FROM gold.t JOIN u USING (a)""")
    engine = engine_for(pg)
    for table in ("gold.t", "gold.v"):
        assert engine.fetch(engine.definition(table), 9, 60) == engine.fetch(f"TABLE {table}", 9, 60)
    assert "/ 3.0" in engine.definition("gold.t")
    assert "public.u" in engine.definition("gold.v")
    assert engine.definition("public.u") is None


def test_the_command_takes_a_dsn_a_url_or_libpqs_variables(postgres, table, sql_dir, cli, monkeypatch, tmp_path):
    folder = sql_dir(rule=NEGATIVE)
    url = f"postgresql://reader:{PASSWORD}@{quote(str(postgres.folder), safe='')}:5432/warehouse"
    runs = [cli("run", folder, "--postgres", postgres.dsn(), "--evidence", "evidence.csv")]
    runs += [cli("run", folder, "--postgres", url, "--json")]
    for name, value in conninfo_to_dict(postgres.dsn()).items():
        monkeypatch.setenv("PGDATABASE" if name == "dbname" else f"PG{name.upper()}", value)
    runs += [cli("run", folder, "--postgres"), cli("run", folder, "--postgres", "")]
    assert [run.exit_code for run in runs] == [1, 1, 1, 1]
    evidence = (tmp_path / "evidence.csv").read_text("utf-8-sig")
    assert "as reader" in str(list(csv.DictReader(evidence.splitlines(keepends=True))))
    assert PASSWORD not in evidence + "".join(run.output for run in runs)


@pytest.mark.parametrize(
    "dsn",
    [
        "host={folder} user=reader password=hunter2",
        "host={folder} user=reader password=hunter2 hunter2",
        "host={folder} password='hunter2",
        "host={folder}/nothing user=reader password=hunter2",
        "postgresql://reader:hunter2%zz@{socket}/warehouse",
        "postgresql://reader:x@hunter2@{socket}/warehouse?host={socket}",
        "postgresql://reader:hunter2/x@{socket}/warehouse?host={socket}",
        "postgresql://reader:12/hunter2@{socket}/warehouse?host={socket}",
        "postgresql+psycopg://reader:hunter2@{socket}/warehouse?sslmode=disable",
    ],
)
def test_a_dsn_that_fails_never_shows_its_password(postgres, sql_dir, cli, monkeypatch, dsn):
    monkeypatch.setenv("PGHOST", str(postgres.folder))
    dsn = dsn.format(folder=postgres.folder, socket=quote(str(postgres.folder), safe=""))
    result = cli("run", sql_dir(rule=NEGATIVE), "--postgres", dsn, "--json")
    assert (result.exit_code, "DSN" in result.stderr, "hunter2" in result.output) == (2, True, False)


def test_a_role_with_one_connection_and_one_table_is_enough(postgres, table, sql_dir, cli):
    table.execute(f"""
        CREATE TABLE gold.other (id INT); DROP ROLE IF EXISTS narrow;
        CREATE ROLE narrow LOGIN CONNECTION LIMIT 1 PASSWORD '{PASSWORD}';
        GRANT USAGE ON SCHEMA gold TO narrow; GRANT SELECT ON gold.t TO narrow""")
    files = {f"t_{n}": f"{NEGATIVE} AND pg_sleep(0.01) IS NOT NULL" for n in range(8)}
    result = cli("run", sql_dir(files, other="SELECT * FROM gold.other"), "--postgres", postgres.dsn("narrow"))
    assert "permission denied for table other" in result.stdout
    assert "8 failed" in result.stdout
    table.execute("ALTER ROLE narrow CONNECTION LIMIT -1")
    with postgres.connect("narrow") as connection, pytest.raises(EngineError, match="permission denied"):
        engine_for(connection).has_table("gold.other")


def test_ctrl_c_stops_the_query_on_the_server(postgres, table, sql_dir):
    process = command("run", sql_dir(rule=ENDLESS), "--postgres", postgres.dsn())
    try:
        eventually(lambda: any("LIMIT 0" not in sql and "generate_series" in sql for sql in postgres.running()))
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    finally:
        process.kill()
    assert (process.returncode, postgres.running()) == (130, [])


def test_a_lost_connection_is_an_error_for_every_check(postgres, table, sql_dir):
    with postgres.connect() as connection:
        engine = engine_for(connection)
        table.execute("SELECT pg_terminate_backend(%s, 60000)", [connection.info.backend_pid])
        results = run_checks(sql_dir(one=NEGATIVE, two=NEGATIVE), engine)
    assert [(result.status, "connection" in result.message) for result in results] == [("error", True)] * 2


def test_millions_of_failing_rows_are_counted_in_flat_memory(postgres, pg, sql_dir):
    pg.execute("CREATE VIEW gold.t AS SELECT -generate_series(1, 1000000) AS id, repeat('x', 500) AS code")
    script = """
import re, sys, psycopg
from dwh_checks import run_checks
(result,) = run_checks(sys.argv[1], psycopg.connect(sys.argv[2]))
print(result.failing_rows, len(result.sample), re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])"""
    line = [sys.executable, "-c", script, sql_dir(rule=NEGATIVE), postgres.dsn()]
    failing, shown, kilobytes = map(int, subprocess.check_output(line).split())
    assert (failing, shown, kilobytes < 200_000) == (1_000_000, 20, True)


@pytest.mark.parametrize("password", [PASSWORD, "hunter2"])
def test_the_resource_loads_and_checks_and_shows_no_password(postgres, sql_dir, capfd, password):
    @dg.asset(key=["gold", "t"])
    def load(loader: PostgresResource):
        with loader.get_connection() as connection:
            connection.execute("CREATE TABLE gold.t AS SELECT -2 AS id")

    @dg.asset(deps=[load])
    def report():
        pass

    reader = PostgresResource(dsn=make_conninfo(postgres.dsn(), password=password))
    resources = {"loader": PostgresResource(dsn=postgres.dsn("owner")), "reader": reader}
    shop = dg.Definitions(assets=[load, report], resources=resources)
    defs = with_sql_checks(shop, sql_dir(rule=NEGATIVE), resource_key="reader")
    run = defs.resolve_implicit_global_asset_job_def().execute_in_process(raise_on_error=False)
    (check,) = run.get_asset_check_evaluations()
    assert check.metadata["status"].value == ("failed" if password == PASSWORD else "error")
    assert [event.asset_key.path[-1] for event in run.get_asset_materialization_events()] == ["t"]
    assert password not in str(run.all_events) + str(capfd.readouterr()) + repr(reader)


def test_the_planner_never_sees_a_limit_of_ours_beside_a_join(pg):
    """It would count on finding rows early. Where there are none, such a loop took minutes on six million rows."""
    pg.execute("CREATE TABLE gold.t AS SELECT generate_series(1, 50000) AS id; ANALYZE gold.t")
    orphans = "SELECT a.id FROM gold.t AS a LEFT JOIN gold.t AS b ON a.id = b.id WHERE (a.id >= b.id) IS NOT TRUE"
    limited = f"SELECT * FROM ({orphans}) AS _rows LIMIT 1"
    seen, hidden = (str(pg.execute(f"EXPLAIN {sql}").fetchall()) for sql in (limited, POSTGRES.first_rows(orphans, 1)))
    assert ("Nested Loop" in seen, "Nested Loop" in hidden) == (True, False)
