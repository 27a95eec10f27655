"""The same nights on each kind of Dagster storage, and under a real daemon."""

import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
import pytest
import sqlalchemy
import yaml

from dwh_checks_tests.engines.local_postgres import shared_server

from ..daemon import Daemon, as_on_dagster_plus
from ..shop import BAD, GOOD, key, positive, table

FILES = {"a_positive": positive("gold.a"), "mart_positive": positive("gold.mart")}
DEFINITIONS = """
from pathlib import Path
import dagster as dg
from dagster_duckdb import DuckDBResource
from dwh_checks import with_sql_checks
from dwh_checks_tests.orchestration.shop import BAD, table

def to_file(alert):
    Path(f"{alert.run_id}.alert").write_text(alert.text)

project = dg.Definitions(
    [table("gold.a", BAD), table("gold.mart", deps=["gold.a"])],
    resources={"duckdb": DuckDBResource(database="shop.duckdb")},
    executor=dg.in_process_executor,
)
defs = with_sql_checks(project, "sql", schedule="* * * * * UTC", alerts=to_file, reports="reports")
del project
for sensor in defs.sensors:
    sensor._min_interval = 5
"""


def postgres_storage():
    server, database = shared_server(), f"dagster_{uuid.uuid4().hex}"
    with server.connect("owner") as connection:
        connection.execute(f"CREATE DATABASE {database}")
    # Dagster's NOTIFY fails on psycopg 3, which is the default driver of SQLAlchemy 2.1.
    url = f"postgresql+psycopg2://owner@/{database}?host={server.folder}"
    return {"storage": {"postgres": {"postgres_url": url}}}


@contextmanager
def queries():
    """Collects the statements that reach Dagster's tables."""
    seen = []

    def note(connection, cursor, statement, *_):
        if not statement.startswith("PRAGMA") and "sqlite_" not in statement:
            seen.append(statement)

    sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", note)
    try:
        yield seen
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "before_cursor_execute", note)


@pytest.mark.parametrize("storage", ["sqlite", "postgres", "dagster+"])
def test_a_bad_night_alerts_once_is_reported_and_is_drilled(shop, tmp_path, monkeypatch, storage):
    alerts = []

    def deploy(rows):
        assets = [table("gold.a", rows), table("gold.mart", deps=["gold.a"])]
        daemon.reload(shop.defs(assets, FILES, schedule="@daily UTC", alerts=alerts.append, reports=tmp_path / "out"))

    with dg.instance_for_test(postgres_storage() if storage == "postgres" else None) as instance:
        if storage == "dagster+":
            as_on_dagster_plus(instance, monkeypatch)
        daemon = Daemon(instance)
        deploy(BAD)
        daemon.fire("load_and_check_schedule")
        daemon.evaluate("sql_checks_alert_append")  # A restart loses this tick's cursor.
        daemon.tick_all()
        assert [alert.held for alert in alerts] == [["gold/mart"]]
        deploy(GOOD)
        daemon.fire("load_and_check_schedule")
        daemon.tick_all()
        assert len(alerts) == len(list(tmp_path.glob("out/*/evidence.csv"))) == 1
        assert not daemon.tick_all()

        for run in instance.get_runs():
            instance.delete_run(run.run_id)
        proofs = [each.passed for each in daemon.launch().evaluations if each.check_name == "checks_proven"]
        assert proofs == [True, True]
        assert set(instance.get_asset_keys()) == {key("gold.a"), key("gold.mart")}


def test_an_idle_tick_takes_a_handful_of_queries_however_many_tables(shop, instance):
    names = [f"t{number}" for number in range(12)]
    assets = [dg.AssetSpec(key(f"gold.{name}")) for name in names]
    for name in names:
        shop.write(f"gold.{name}", BAD if name < "t5" else GOOD)
        instance.report_runless_asset_event(dg.AssetMaterialization(key(f"gold.{name}")))
    files = {f"{name}_positive": positive(f"gold.{name}") for name in names}
    files |= {f"{name}_dead": f"FROM gold.{name} WHERE FALSE" for name in names}
    daemon = Daemon(instance, shop.defs(assets, files, alerts=len_of_text, reports=shop.path.parent / "out"))
    daemon.launch("sql_checks")
    while daemon.tick_all():
        pass
    for sensor in daemon.cursors:
        with queries() as seen:
            assert not daemon.requests(sensor)
        assert len(seen) <= 6, sensor


def len_of_text(alert):
    return len(alert.text)


def test_under_a_real_daemon_the_schedule_ticks_and_its_bad_night_is_told(sql_dir, tmp_path):
    sql_dir(FILES)
    (tmp_path / "definitions.py").write_text(DEFINITIONS)
    (tmp_path / "dagster.yaml").write_text(yaml.dump(postgres_storage() | {"telemetry": {"enabled": False}}))
    command = [Path(sys.executable).with_name("dagster-daemon"), "run", "-f", "definitions.py"]
    environment = os.environ | {"DAGSTER_HOME": str(tmp_path), "PYTHONPATH": str(Path(__file__).parents[3])}
    with (log := tmp_path / "daemon.log").open("w") as output:
        daemon = subprocess.Popen(
            command, cwd=tmp_path, env=environment, stdout=output, stderr=output, start_new_session=True
        )
    try:
        deadline = time.monotonic() + 300
        while not (any(tmp_path.glob("*.alert")) and any(tmp_path.glob("reports/*/junit.xml"))):
            assert daemon.poll() is None and time.monotonic() < deadline, log.read_text()
            assert "Error while importing code" not in log.read_text()
            time.sleep(0.5)
    finally:
        os.killpg(daemon.pid, signal.SIGKILL)
        daemon.wait()
    alert = next(tmp_path.glob("*.alert"))
    assert alert.read_text().startswith("1 SQL check failed in load_and_check: gold.a")
    with dg.DagsterInstance.from_config(str(tmp_path)) as instance:
        assert instance.get_run_by_id(alert.stem).tags["dagster/schedule_name"] == "load_and_check_schedule"
        assert not instance.get_latest_materialization_event(key("gold.mart"))
