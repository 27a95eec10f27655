"""Fixtures for tests on Spark, Spark Connect and the Databricks stand-in. Mark such a test with JVM."""

import functools

import pytest

from dwh_checks.engines.connections import engine_for

from . import local_spark
from .stand_in import StandIn

JVM = pytest.mark.xdist_group("spark")
ENGINES = ("duckdb", "spark", "connect", "databricks")


@pytest.fixture(scope="session")
def spark():
    return local_spark.classic()


@pytest.fixture(scope="session")
def spark_connect():
    return local_spark.connect()


@pytest.fixture(scope="session")
def copy_to_spark():
    """Call it with a DuckDB connection. Its tables replace those that Spark, Connect and the stand-in see."""
    return local_spark.copy_tables


@pytest.fixture
def stand_in():
    """With no switch set and no statement counted. `stand_in.engine()` is a connection for `run_checks`."""
    server = _stand_in()
    server.reset()
    yield server
    server.reset()


@pytest.fixture(scope="session")
def engine_named():
    """The engine "spark", "connect" or "databricks"."""

    @functools.cache
    def engine(name):
        if name == "databricks":
            return _stand_in().engine()
        return engine_for({"spark": local_spark.classic, "connect": local_spark.connect}[name]())

    return engine


@functools.cache
def _stand_in():
    return StandIn(local_spark.classic())
