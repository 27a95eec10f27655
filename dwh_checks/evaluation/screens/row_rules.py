"""One scan for all the rules over a table's rows. Not where a query for each is faster."""

from sqlglot import exp

from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.evaluation.screens import Screen
from dwh_checks.evaluation.screens._plain import driving_source, is_row_for_row, only_table, without_alias
from dwh_checks.suite.check import Check
from dwh_checks.suite.sql import shape


def screen(check: Check, warehouse: Warehouse) -> Screen | None:
    tree = check.rule.tree
    if not warehouse.dialect.shares_scans or tree is None or check.lists or not (where := tree.args.get("where")):
        return None
    if not (table := only_table(tree, "where")) or (edits := without_alias(where, table, check.rule)) is None:
        return None
    # An engine may test the sides of an AND in any order. Testing each on every row raises whenever the check would.
    sides = [side for both in where.find_all(exp.And) for side in shape.operands(both, exp.Connector)]
    if any(type(cast) is exp.Cast and not cast.this.is_string for side in sides for cast in side.find_all(exp.Cast)):
        return None  # a guarded cast would raise here, and cost the other rules their scan
    condition = check.rule.cut(where.this, edits)
    tested = " + ".join(f"CASE WHEN {check.rule.cut(side, edits)} THEN 1 ELSE 0 END" for side in sides)
    hit = (f"{tested} < 0 OR " if sides else "") + f"({condition}) IS NOT FALSE"
    failing = f"COUNT(CASE WHEN {condition} THEN 1 END)" if is_row_for_row(check) else None
    source = f"{driving_source(table, check, warehouse)} AS _table"
    among = hit if warehouse.dialect.counts_slowly else None
    return Screen(source, f"COUNT(CASE WHEN {hit} THEN 1 END)", among=among, failing=failing)
