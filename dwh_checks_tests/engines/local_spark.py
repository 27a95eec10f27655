"""One JVM for all tests. It runs a classic session, a Spark Connect server and the stand-in's SQL."""

import atexit
import functools
import os
import shutil
import socket
import tempfile
from pathlib import Path

SECOND_CATALOG = "lake-prod"
"""A real second catalog, on Derby, with a name that needs quotes."""


@functools.cache
def scratch():
    folder = Path(tempfile.mkdtemp(prefix="dwh-checks-spark-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@functools.cache
def classic():
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    catalog = f"spark.sql.catalog.{SECOND_CATALOG}"
    settings = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": free_port(),
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": f"-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC "
        f"-Dderby.system.home={scratch()}",
        "spark.log.level": "OFF",
        "spark.sql.adaptive.enabled": False,
        "spark.sql.artifact.isolation.enabled": False,
        "spark.sql.codegen.wholeStage": False,
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": 1,
        "spark.sql.warehouse.dir": str(scratch() / "warehouse"),
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        catalog: "org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog",
        f"{catalog}.url": "jdbc:derby:memory:lake;create=true",
        f"{catalog}.driver": "org.apache.derby.jdbc.EmbeddedDriver",
    }
    return SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()


def connect_url():
    return f"sc://127.0.0.1:{classic().sparkContext.getConf().get('spark.connect.grpc.binding.port')}"


@functools.cache
def connect():
    from pyspark.sql.connect.session import SparkSession

    session = SparkSession(connect_url())
    atexit.register(session.stop)
    return session


def copy_tables(db):
    """Make Spark's tables those of a DuckDB connection, by way of Parquet. DuckDB's `main` is Spark's `default`."""
    spark, folder = classic(), Path(tempfile.mkdtemp(dir=scratch()))
    for (schema,) in spark.sql("SHOW SCHEMAS").collect():
        for row in spark.sql(f"SHOW TABLES IN `{schema}`").collect():
            if not row.isTemporary:
                spark.sql(f"DROP TABLE `{schema}`.`{row.tableName}`")
    listing = "SELECT schema_name, table_name FROM duckdb_tables() WHERE database_name = current_database()"
    for number, (schema, table) in enumerate(db.execute(listing).fetchall()):
        path, place = folder / f"{number}.parquet", "default" if schema == "main" else schema
        db.execute(f"""COPY "{schema}"."{table}" TO '{path}'""")
        spark.sql(f"CREATE SCHEMA IF NOT EXISTS `{place}`")
        spark.sql(f"CREATE TABLE `{place}`.`{table}` USING parquet LOCATION '{path}'")


def running_jobs():
    return list(classic().sparkContext.statusTracker().getActiveJobsIds())
