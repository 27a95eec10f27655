"""DuckDB."""

from dwh_checks.engines.duckdb.engine import DuckDBEngine, open_read_only

__all__ = ["DuckDBEngine", "open_read_only"]
