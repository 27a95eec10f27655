"""The code on each engine's page does what the page says."""

import re
from pathlib import Path

import dagster as dg
import pytest

from . import local_spark
from .fixtures import JVM
from .stand_in import WAREHOUSE_ID

DOCS = Path(__file__).parents[2] / "docs" / "engines"
CHECK = "-- An order is worth something.\nSELECT id, amount FROM gold.orders WHERE amount <= 0"


def blocks(kind, text):
    return re.findall(rf"```{kind}\n(.*?)```", text, re.DOTALL)


def on_postgres(context, rows):
    with context.resources.postgres.get_connection() as connection:
        connection.execute("CREATE SCHEMA IF NOT EXISTS gold; DROP TABLE IF EXISTS gold.orders")
        connection.execute(f"CREATE TABLE gold.orders AS {rows}")


def on_spark(context, rows):
    """The stand-in for Databricks reads this session's tables too."""
    spark = context.resources.pyspark.spark_session if hasattr(context.resources, "pyspark") else local_spark.classic()
    spark.sql("CREATE SCHEMA IF NOT EXISTS gold")
    spark.sql(rows).write.saveAsTable("gold.orders", mode="overwrite")


@pytest.mark.parametrize("page", ["postgres", pytest.param("spark", marks=JVM), pytest.param("databricks", marks=JVM)])
def test_with_the_pages_resource_a_bad_row_holds_the_revenue(page, request, sql_dir, tmp_path, monkeypatch):
    definitions, *calls = blocks("python", (DOCS / f"{page}.md").read_text())
    sql_dir(orders_amount_positive=CHECK)
    if page == "postgres":
        monkeypatch.setenv("SHOP_DSN", request.getfixturevalue("postgres").dsn("owner"))
    else:
        local_spark.drop_tables()
    if page == "databricks":
        ours = {"DATABRICKS_WAREHOUSE_ID": WAREHOUSE_ID, "DWH_CATALOG": "spark_catalog"}
        for name, value in (request.getfixturevalue("stand_in").environment | ours).items():
            monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)

    def materialize(amount):
        @dg.asset(key_prefix="gold", required_resource_keys={"pyspark" if page == "spark" else page})
        def orders(context) -> None:
            rows = f"SELECT * FROM (VALUES (1, 20), (2, {amount})) AS t(id, amount)"
            (on_postgres if page == "postgres" else on_spark)(context, rows)

        @dg.asset(key_prefix="gold", deps=[orders])
        def revenue() -> None: ...

        exec(definitions, names := {"dg": dg, "assets": [orders, revenue]})
        run = names["defs"].resolve_implicit_global_asset_job_def().execute_in_process(raise_on_error=False)
        built = [event.asset_key.path[-1] for event in run.get_asset_materialization_events()]
        return [each.metadata["status"].value for each in run.get_asset_check_evaluations()], built

    assert materialize(35) == (["passed"], ["orders", "revenue"])
    assert materialize(-35) == (["failed"], ["orders"])
    for call in calls:
        exec(call, names := {"warehouse_id": WAREHOUSE_ID})
        assert [result.sample for result in names["results"]] == [[{"id": 2, "amount": -35}]]
