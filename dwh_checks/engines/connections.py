"""The engine for a connection that the caller already holds."""

from typing import Any

from dwh_checks.engines.protocol import Engine


def engine_for(connection: Any) -> Engine:
    """Tells connections apart by their classes' names, so that no library is imported unless it is used."""
    kinds = {(kind.__module__.partition(".")[0].lstrip("_"), kind.__name__) for kind in type(connection).__mro__}
    if ("duckdb", "DuckDBPyConnection") in kinds:
        from dwh_checks.engines.duckdb import DuckDBEngine

        return DuckDBEngine(connection)
    if ("pyspark", "SparkSession") in kinds:
        from dwh_checks.engines.spark import SparkEngine

        return SparkEngine(connection)
    if ("databricks", "WorkspaceClient") in kinds:
        cure = "Pass dwh_checks.engines.databricks.DatabricksEngine(client, warehouse_id)."
        raise TypeError(f"A WorkspaceClient does not say which SQL warehouse to use. {cure}")
    if isinstance(connection, Engine):
        return connection
    raise TypeError(f"Expected a DuckDB connection or a SparkSession, not {type(connection).__name__}.")
