"""Which tables the warehouse has, and which of them no check belongs to."""

from contextlib import suppress

from dwh_checks.engines.protocol import EngineError
from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.suite.loader import Suite
from dwh_checks.suite.sql.tables import TableName

_MAX_TABLES = 100_000


def list_tables(warehouse: Warehouse) -> list[TableName]:
    """The tables and views of the run's catalog. Raises EngineError where they cannot be listed."""
    dialect, catalog = warehouse.dialect, warehouse.settings.catalog or warehouse.engine.catalog
    if (listed := warehouse.engine.tables(catalog)) is not None:
        return listed
    tests = ["table_schema NOT IN ('information_schema', 'pg_catalog')"]
    tests += [f"LOWER(table_catalog) = {dialect.literal(catalog.lower())}"] if catalog else []
    sql = f"SELECT table_schema, table_name FROM information_schema.tables WHERE {' AND '.join(tests)} ORDER BY 1, 2"
    return [TableName(*row) for row in warehouse.timed().statements.fetch(sql, _MAX_TABLES).values]


def stored_name(table: TableName, warehouse: Warehouse) -> TableName:
    """The first spelling of the table that the run has met."""
    return warehouse.facts.once(("spelling", warehouse.tables.in_full(table)), lambda: warehouse.tables.locate(table))


def tables_without_checks(suite: Suite, warehouse: Warehouse) -> list[str]:
    """Where the engine cannot list its tables, these are the ones that a check reads."""
    tables = [table for check in suite.checks for table in check.reads]
    with suppress(EngineError):
        tables += list_tables(warehouse)
    checked = {stored_name(check.table, warehouse) for check in suite.checks}
    return sorted(map(str, {stored_name(table, warehouse) for table in tables} - checked))
