"""`audit_load` in an asset."""

import dagster as dg
import pytest
from dagster_duckdb import DuckDBResource

from dwh_checks import Channel, LoadRefused, audit_load
from dwh_checks.orchestration import private

from . import shop as shops
from .daemon import Daemon, as_on_dagster_plus
from .shop import key, positive, table

GOOD, BAD = "SELECT 1 AS id, 'a@b' AS email", "SELECT -7 AS id, 'anna@example.com' AS email"
CHECK = dg.AssetCheckKey(key("gold.a"), "a_positive")
FILES = {"a_positive": positive("gold.a", "-- owner: sales")}


def audited(batches, folder=None, **options):
    """An asset that appends the next batch."""

    @dg.asset(key=key("gold.a"), retry_policy=dg.RetryPolicy(2), **options)
    def load(context: dg.AssetExecutionContext, duckdb: DuckDBResource) -> None:
        with duckdb.get_connection() as connection:
            audit_load(folder or context, connection, table="gold.a", rows=(rows := batches.pop(0)))
            connection.execute(f"CREATE SCHEMA IF NOT EXISTS gold; CREATE TABLE IF NOT EXISTS gold.a AS {rows} LIMIT 0")
            connection.execute(f"INSERT INTO gold.a {rows}")

    return load


def failure_of(daemon):
    (event,) = (each for each in daemon.result.all_events if each.is_step_failure)
    return event.step_failure_data


@pytest.mark.parametrize(("by_folder", "on_dagster_plus"), [(False, False), (True, True)])
def test_a_refused_load_shows_its_rows_alerts_once_and_leaves_the_checks_green(
    by_folder, on_dagster_plus, shop, instance, tmp_path, monkeypatch
):
    if on_dagster_plus:
        as_on_dagster_plus(instance, monkeypatch)
    sales, others, batches = [], [], [GOOD, BAD, GOOD]
    assets = [audited(batches, tmp_path / "sql" if by_folder else None), table("gold.mart", deps=["gold.a"])]
    alerts = [Channel(sales.append, owners="sales"), Channel(others.append, owners="sales_*")]
    with pytest.warns(UserWarning, match="which no check has"):
        daemon = Daemon(instance, shop.defs(assets, FILES, mask=["email"], alerts=alerts))
    assert daemon.launch().built == {"gold.a", "gold.mart"}
    refused = daemon.launch()
    assert (refused.success, refused.built, batches) == (False, set(), [GOOD])
    run_id, shown = daemon.result.run_id, failure_of(daemon).user_failure_data.metadata
    assert [record.data for record in shown["rows of a_positive"].records] == [{"id": -7, "email": "***"}]
    assert instance.get_run_by_id(run_id).tags["dagster/retry_on_asset_or_op_failure"] == "false"

    for sensor in ("release_sensor", "alert_append", "alert_append_2", "alert_append"):
        assert daemon.requests(f"sql_checks_{sensor}") == []
    assert private.latest_check_records(instance, [CHECK])[CHECK].evaluation.passed
    (alert,) = sales
    assert (alert.subject, others) == ("Load refused in an asset run: gold.a", [])
    assert [(each.name, each.sample) for each in alert.failures] == [("a_positive", [{"id": -7, "email": "***"}])]
    assert "-7  ***" in alert.text and "gold/mart" in alert.held and "BROKE" not in alert.text
    assert "anna" not in repr([alert, instance.all_logs(run_id)]).replace(BAD, "")
    with shop.resource.get_connection() as connection:
        assert connection.execute("SELECT id FROM gold.a").fetchall() == [(1,)]


def test_the_rest_of_the_run_goes_on(shop):
    files = FILES | {"b_positive": positive("gold.b")}
    outcome = shops.run(shop.defs([audited([BAD], op_tags={"dagster/priority": 9}), table("gold.b")], files))
    assert (outcome.steps[0], outcome.built, outcome.passed["b_positive"]) == ("gold__a", {"gold.b"}, True)


def test_a_run_with_no_checks_in_it_alerts_too(shop, instance):
    alerts, job = [], dg.define_asset_job("load", dg.AssetSelection.all().without_checks())
    daemon = Daemon(instance, shop.defs([audited([BAD])], FILES, jobs=[job], alerts=alerts.append))
    assert not daemon.launch("load").success
    daemon.tick("sql_checks_alert_append")
    assert [alert.subject for alert in alerts] == ["Load refused in load: gold.a"]


def test_a_refused_partition_closes_no_gate(shop, instance):
    partitions = dg.StaticPartitionsDefinition(["a@b", "new"])
    mart = table("gold.mart", deps=["gold.a"], automation_condition=dg.AutomationCondition.missing())
    files = {"a_positive": positive("gold.a", "-- partition_by: email")}
    defs = shop.defs([audited([GOOD, BAD, BAD], partitions_def=partitions), mart], files)
    daemon, selection = Daemon(instance, defs), dg.AssetSelection.assets(key("gold.a"))
    runs = [shops.run(defs, selection, instance=instance, partition_key=each) for each in ("a@b", "a@b", "new")]
    assert [run.success for run in runs] == [True, False, False]
    daemon.requests("sql_checks_release_sensor")
    assert private.latest_partition_records(instance, [CHECK], "a@b")[CHECK].evaluation.passed
    assert shops.Daemon(defs, instance).first == {"gold/mart"}


def test_a_refusal_keeps_a_red_table_red(shop, instance):
    daemon = Daemon(instance, shop.defs([audited([GOOD, BAD])], FILES))
    shop.write("gold.a", BAD)
    assert daemon.launch().passed["a_positive"] is False
    daemon.launch()
    assert private.latest_check_records(instance, [CHECK])[CHECK].evaluation.passed is False


def test_a_step_of_another_project_needs_the_folder(shop, sql_dir):
    def load(folder):
        return dg.materialize([audited([BAD] * 3, folder)], resources={"duckdb": shop.resource}, run_config=shops.QUIET)

    with pytest.raises(Exception, match="Give audit_load the folder"):
        load(None)
    with pytest.raises(LoadRefused, match="a_positive"):
        load(sql_dir(FILES))
    with pytest.raises(LoadRefused, match="a_positive"):  # as a unit test calls an asset
        audited([BAD], sql_dir(FILES))(dg.build_asset_context(), shop.resource)
