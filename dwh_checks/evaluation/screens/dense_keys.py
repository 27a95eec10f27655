"""No orphans, where the parent's keys have no gaps: the child's least and greatest key tell, from statistics alone."""

from dwh_checks.evaluation.screens import Screen
from dwh_checks.evaluation.screens._bitmaps import bits, extent, word
from dwh_checks.evaluation.screens._foreign_keys import Side, foreign_key
from dwh_checks.evaluation.warehouse import Warehouse
from dwh_checks.suite.check import Check
from dwh_checks.suite.sql.query import quote


def screen(check: Check, warehouse: Warehouse) -> Screen | None:
    key = foreign_key(check, warehouse) if warehouse.dialect == "duckdb" else None
    if key is None or key.parent.column.type == "DATE":
        return None
    child, parent, _ = key
    if (keys := extent(parent.column, parent.source, warehouse)).rows != keys.span:
        return None
    words = f"SELECT {bits(parent.number, 'duckdb')} AS bits FROM {parent.source} AS _table"
    distinct = f"(SELECT SUM(BIT_COUNT(bits)) FROM ({words} GROUP BY {word(parent.number, 'duckdb')}) AS _words)"
    sound = f"{distinct} = CAST(p.high AS DECIMAL(20)) - p.low + 1 AND c.low >= p.low AND c.high <= p.high"
    sound += "" if key.optional else " AND c.blanks = 0"
    source = f"{_range(child, warehouse)} AS c CROSS JOIN {_range(parent, warehouse)} AS p"
    return Screen(source, f"MAX(CASE WHEN {sound} THEN 0 ELSE 1 END)")


def _range(side: Side, warehouse: Warehouse) -> str:
    name = quote(side.column.name, warehouse.dialect)
    facts = f"MIN({name}) AS low, MAX({name}) AS high, COUNT(*) - COUNT({name}) AS blanks"
    return f"(SELECT {facts} FROM {side.source} AS _table)"
