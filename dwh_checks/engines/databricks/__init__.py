"""A Databricks SQL warehouse, through the Statement Execution API."""

from dwh_checks.engines.extras import needs_extra

with needs_extra("databricks"):
    from dwh_checks.engines.databricks.engine import DatabricksEngine

__all__ = ["DatabricksEngine"]
