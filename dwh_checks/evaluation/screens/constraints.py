"""The constraints of a table file. NULL passes them, so their screens count such rows and do not stop at them."""

from dataclasses import replace

from sqlglot import exp

from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.evaluation.rows.null_passes import null_counter
from dwh_checks.evaluation.scopes.scoped import tested_source
from dwh_checks.evaluation.screens import Screen, orphans, row_rules, sorted_joins, uniqueness
from dwh_checks.suite.check import Check
from dwh_checks.suite.sql.query import Query


def screen(check: Check, warehouse: Warehouse) -> Screen | None:
    if check.unknown == "fail" or (counter := null_counter(check, warehouse)) is None:
        return None
    found = _screen(check, counter, warehouse)
    return found and found._replace(null_counter=counter)


def _screen(check: Check, counter: str, warehouse: Warehouse) -> Screen | None:
    assert check.constraint and check.rule.tree
    if unique_key(check):  # no repeat in the whole table means none in a partition
        repeats = Query(check.rule.cut(check.rule.tree.args["where"].find(exp.Select)), check.rule.dialect)
        grouped = replace(check, query=repeats, partition_by=())
        first = f"{warehouse.dialect.first_rows(warehouse.tables.resolve(repeats), 1)} AS _twice"
        return uniqueness.screen(grouped, warehouse) or Screen(first)
    if check.constraint.kind == "references":
        with_a_key = Screen(f"{tested_source(check, warehouse)} AS _table", f"COUNT(*) - {counter}")
        found = orphans.screen(check, warehouse) or sorted_joins.screen(check, warehouse)
        return found or (with_a_key if warehouse.dialect.shares_scans else None)
    found = row_rules.screen(check, warehouse)
    return found and found._replace(hits=f"{found.hits} - {counter}")


def unique_key(check: Check) -> list[str]:
    """The columns of a UNIQUE that lets NULL pass, as its query spells them."""
    assert check.constraint and check.rule.tree
    group = check.rule.tree.find(exp.Group)
    is_plain = check.constraint.kind == "unique" and not check.constraint.null_is_a_value
    return [check.rule.cut(column) for column in group.expressions] if group and is_plain else []
