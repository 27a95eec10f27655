"""The engine for a connection that the caller already holds."""

from dwh_checks.engines.protocol import Engine


def engine_for(connection: object) -> Engine:
    libraries = {kind.__module__.partition(".")[0].lstrip("_") for kind in type(connection).__mro__}
    if "duckdb" in libraries:
        import duckdb

        from dwh_checks.engines.duckdb import DuckDBEngine

        if isinstance(connection, duckdb.DuckDBPyConnection):
            return DuckDBEngine(connection)
    if isinstance(connection, Engine):
        return connection
    raise TypeError(f"Expected a DuckDB connection or a SparkSession, not {type(connection).__name__}.")
