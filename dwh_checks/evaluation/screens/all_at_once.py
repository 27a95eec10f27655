"""On a small table, sending a statement costs more than running it, and so all its checks share one."""

from sqlglot import exp

from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.evaluation.rows.null_passes import null_counter, row_condition
from dwh_checks.evaluation.rows.unknowns import is_row_rule, with_only_unknown_rows
from dwh_checks.evaluation.scopes.partitioned import is_partitioned
from dwh_checks.evaluation.scopes.scoped import scoped_sql, table_rows, tested_rows, tested_source
from dwh_checks.evaluation.screens import Screen
from dwh_checks.evaluation.screens.constraints import unique_key
from dwh_checks.suite.check import Check
from dwh_checks.suite.sql.shape import is_volatile

SMALL_TABLE = 100_000
"""Rows."""


def screen(check: Check, warehouse: Warehouse) -> Screen | None:
    tree = check.rule.tree
    if warehouse.dialect.shares_scans or tree is None or tested_rows(check, warehouse) > SMALL_TABLE:
        return None
    found = None if is_volatile(tree) else (_constraint if check.constraint else _own_query)(check, warehouse)
    return found and found._replace(is_cheap=True)


def _own_query(check: Check, warehouse: Warehouse) -> Screen | None:
    """The file's own text is bound beside a rewritten rule, so that this raises wherever the check would."""
    if warehouse.scope.change or is_partitioned(check, warehouse):
        return None
    if any(table_rows(table, warehouse) > SMALL_TABLE for table in check.reads):
        return None
    resolve, unknown = warehouse.tables.resolve, with_only_unknown_rows(check.rule) if is_row_rule(check) else None
    queries = [resolve(query, check) for query in (check.rule, unknown) if query]
    if check.rule is not check.query:
        queries.append(f"SELECT 1 FROM (\n{resolve(check.query, check)}\n) AS _written WHERE FALSE")
    return Screen(queries=tuple(queries))


def _constraint(check: Check, warehouse: Warehouse) -> Screen | None:
    """These run without a test that the check's own query binds, so each of its columns must be there."""
    tree = check.rule.tree
    if check.unknown == "fail" or (counter := null_counter(check, warehouse)) is None:
        return None
    assert isinstance(tree, exp.Select)
    stored = {column.name.lower() for column in warehouse.tables.columns(check.table)}
    if not stored.issuperset(name.lower() for name in tree.named_selects):
        return None
    table = f"{tested_source(check, warehouse)} AS _table"
    if (failing := row_condition(check)) and not tree.find(exp.And):  # an engine may test its sides in any order
        return Screen(table, f"COUNT(CASE WHEN {failing} THEN 1 END)", counter)
    if len(key := unique_key(check)) == 1 and not is_partitioned(check, warehouse):
        return Screen(table, f"COUNT({key[0]}) - COUNT(DISTINCT {key[0]})", counter)
    return Screen(queries=(scoped_sql(check.rule, check, warehouse).sql,), null_counter=counter)
