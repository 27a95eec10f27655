"""Spark and Databricks through their Dagster resources."""

import os
import signal
import threading

import dagster as dg
import pytest
from dagster_databricks import DatabricksClientResource
from dagster_pyspark import LazyPySparkResource, PySparkResource, pyspark_resource

from dwh_checks import audit_load, with_sql_checks

from .fixtures import ENDLESS, JVM, eventually
from .local_spark import running_for, running_jobs
from .stand_in import TOKEN, WAREHOUSE_ID

pytestmark = [JVM, pytest.mark.usefixtures("one_table")]

CLEAN = "SELECT * FROM gold.t WHERE id < 0"


@dg.asset(key=["gold", "t"])
def table():
    pass


@dg.asset(deps=[table])
def report():
    pass


def run(folder, resource, **options):
    defs = with_sql_checks(dg.Definitions(assets=[table, report], resources={"lake": resource}), folder, **options)
    return defs.resolve_implicit_global_asset_job_def().execute_in_process(raise_on_error=False)


def built(result):
    return [event.asset_key.path[-1] for event in result.get_asset_materialization_events()]


def databricks(stand_in):
    return DatabricksClientResource(host=stand_in.host, token=TOKEN)


@pytest.mark.parametrize("resource", [LazyPySparkResource(spark_config={}), pyspark_resource], ids=["lazy", "legacy"])
def test_each_kind_of_pyspark_resource_runs_the_checks(sql_dir, resource):
    result = run(sql_dir(rule=CLEAN), resource)
    assert ([each.passed for each in result.get_asset_check_evaluations()], built(result)) == ([True], ["t", "report"])


@pytest.mark.parametrize("switches", [{"token_expired": True}, {"proxy_error": True}, {"ends_as": "FAILED"}], ids=str)
def test_trouble_with_databricks_holds_the_children_and_shows_no_token(sql_dir, stand_in, switches, capfd):
    vars(stand_in.switches).update(switches)
    result = run(sql_dir(rule=CLEAN), databricks(stand_in), warehouse_id=WAREHOUSE_ID)
    assert ([each.passed for each in result.get_asset_check_evaluations()], built(result)) == ([False], ["t"])
    assert TOKEN not in str(result.all_events) + str(capfd.readouterr())


@pytest.mark.parametrize("engine", ["spark", "databricks"])
def test_a_terminated_run_cancels_its_query(sql_dir, stand_in, engine):
    def terminate():  # as Dagster's launcher does
        eventually(lambda: running_for(seconds=2))
        os.kill(os.getpid(), signal.SIGINT)

    stand_in.switches.wait = 0
    threading.Thread(target=terminate, daemon=True).start()
    if engine == "spark":
        result = run(sql_dir(rule=ENDLESS), PySparkResource(spark_config={}))
    else:
        result = run(sql_dir(rule=ENDLESS), databricks(stand_in), warehouse_id=WAREHOUSE_ID)
    assert (result.success, built(result)) == (False, ["t"])
    eventually(lambda: not running_jobs())


def test_an_asset_on_databricks_audits_through_its_resource(sql_dir, stand_in):
    @dg.asset(key=["gold", "t"])
    def audited(context: dg.AssetExecutionContext, lake: DatabricksClientResource):
        audit_load(context, lake, table="gold.t", rows="SELECT -1 AS id")

    defs = dg.Definitions([audited], resources={"lake": databricks(stand_in)})
    job = with_sql_checks(defs, sql_dir(rule=CLEAN), warehouse_id=WAREHOUSE_ID).resolve_implicit_global_asset_job_def()
    with pytest.raises(dg.Failure, match="refused by rule"):
        job.execute_in_process()


def test_the_checks_read_the_catalog_that_a_subclass_of_the_resource_names(sql_dir, stand_in):
    class Lakehouse(DatabricksClientResource):
        catalog: str

    def run_in(catalog):
        resource = Lakehouse(host=stand_in.host, token=TOKEN, catalog=catalog)
        return built(run(sql_dir(rule=CLEAN), resource, warehouse_id=WAREHOUSE_ID))

    assert (run_in("spark_catalog"), run_in("another")) == (["t", "report"], ["t"])


def test_two_catalogs_are_refused(sql_dir, monkeypatch):
    monkeypatch.setenv("DWH_CATALOG", "dev")
    with pytest.raises(dg.DagsterInvalidDefinitionError, match="DWH_CATALOG says dev, the resource lake says prod"):
        run(sql_dir(rule=CLEAN), PySparkResource(spark_config={"spark.sql.defaultCatalog": "prod"}))
