"""A check's query and the rows that it tests, in any scope."""

from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.evaluation.scopes import partitioned
from dwh_checks.evaluation.scopes.new_failures import new_failures_sql
from dwh_checks.evaluation.scopes.scope import ScopedSql
from dwh_checks.suite.check import Check
from dwh_checks.suite.sql.query import Query
from dwh_checks.suite.sql.tables import TableName


def scoped_sql(query: Query, check: Check, warehouse: Warehouse) -> ScopedSql:
    """The SQL to run for one of the check's queries."""
    if batch := warehouse.scope.batch:
        return new_failures_sql(query, check, warehouse, batch)
    if partitioned.is_partitioned(check, warehouse):
        return partitioned.partitioned_sql(query, check, warehouse)
    return ScopedSql(warehouse.tables.resolve(query, check))


def tests_batch(check: Check, warehouse: Warehouse) -> bool:
    batch = warehouse.scope.batch
    return batch is not None and warehouse.tables.locate(check.table) in batch.names


def tested_source(check: Check, warehouse: Warehouse) -> str:
    """What to write after FROM for the rows of the check's table that this scope tests."""
    if warehouse.scope.batch and tests_batch(check, warehouse):
        return warehouse.scope.batch.added
    is_partitioned = partitioned.is_partitioned(check, warehouse)
    return partitioned.rows_of(check, warehouse) if is_partitioned else warehouse.tables.source(check.table)


def tested_rows(check: Check, warehouse: Warehouse, counted: int | None = None) -> int:
    """How many those are. `counted` is the number from a scan that had to be made anyway."""
    return _count(tested_source(check, warehouse), warehouse, counted)


def table_rows(table: TableName, warehouse: Warehouse) -> int:
    return _count(warehouse.tables.source(table), warehouse)


def _count(source: str, warehouse: Warehouse, counted: int | None = None) -> int:
    def count() -> int:
        return warehouse.statements.count_from(f"{source} AS _table") if counted is None else counted

    return warehouse.facts.once(("rows", source), count)


def is_empty(check: Check, warehouse: Warehouse, tested: int) -> bool:
    """True if nothing was loaded. An empty batch leaves a table as it was, and so does a load of another table."""
    if warehouse.scope.batch:
        anything = f"SELECT 1 FROM {warehouse.tables.source(check.table)} AS _table"
        return tests_batch(check, warehouse) and not tested and not warehouse.statements.fetch(anything, 1).values
    return (
        not partitioned.has_own_rows(check, warehouse) if partitioned.is_partitioned(check, warehouse) else not tested
    )
