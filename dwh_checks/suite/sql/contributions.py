"""The ways in which a table's row can be part of a result row that is not its own."""

from collections.abc import Iterator

from sqlglot import exp

from dwh_checks.dialects.trees import ancestors
from dwh_checks.suite.sql import shape
from dwh_checks.suite.sql.duplicates import count_test
from dwh_checks.suite.sql.query import function_name
from dwh_checks.suite.sql.tables import cte_of


def is_merged(table: exp.Table) -> bool:
    """True if a result row may stand for a group of this reference's rows, or be there because of such a group."""
    return any(_merges(path) for path in _paths(table) if not _excuses(path))


def is_witness(table: exp.Table) -> bool:
    """True if one row is enough for a result row, so that a second one like it would add none."""
    paths = [path for path in _paths(table) if not _excuses(path)]
    return any(_is_looked_up(node) or node.args.get("limit") for path in paths for node in path)


def is_counted(table: exp.Table) -> bool:
    """True if a window counts or numbers the rows of each key, and a further copy need not add a result row."""
    selects = (node for path in _paths(table) if not _excuses(path) for node in path if isinstance(node, exp.Select))
    windows = (window for select in selects for window in shape.windows(select))
    calls = (window.this for window in windows if isinstance(window.this, exp.Func))
    return not count_test(table.root()) and any(function_name(call) in ("COUNT", "ROW_NUMBER") for call in calls)


def _paths(node: exp.Expr) -> Iterator[list[exp.Expr]]:
    """Each way from a node up to the result. One that ends in a CTE goes on from each use of that."""
    path = [node]
    while (parent := path[-1].parent) is not None and not isinstance(parent, exp.CTE):
        path.append(parent)
    if parent is None:
        yield path
        return
    for use in (table for table in parent.root().find_all(exp.Table) if cte_of(table) is parent):
        if not any(each is parent for each in ancestors(use)):
            yield from ([*path, *rest] for rest in _paths(use))


def _merges(path: list[exp.Expr]) -> bool:
    """Of a look-up only the inside counts, and there DISTINCT changes nothing."""
    inside = next((path[: place + 1] for place, node in enumerate(path) if _is_looked_up(node)), None)
    if any(isinstance(node, exp.Select) and shape.is_aggregated(node) for node in inside or path):
        return True
    return not inside and any(node.args.get("distinct") or node.args.get("pivots") for node in path)


def _is_looked_up(node: exp.Expr) -> bool:
    parent = node.parent
    is_searched = isinstance(parent, exp.Exists | exp.Any | exp.All) or (
        isinstance(parent, exp.In) and node.arg_key == "query"
    )
    return is_searched or (isinstance(parent, exp.Join) and parent.kind in ("SEMI", "ANTI") and node.arg_key == "this")


def _excuses(path: list[exp.Expr]) -> bool:
    """True for rows that are looked for, where a result row is one that found none."""
    negations = 0
    for node in path:
        parent = node.parent
        negations += isinstance(parent, exp.Except) and node.arg_key == "expression"
        if parent and _is_looked_up(node):
            test = parent
            while isinstance(test.parent, exp.Not | exp.Paren | exp.And | exp.Or):
                test = test.parent
                negations += isinstance(test, exp.Not)
            negations += isinstance(parent, exp.Join) and parent.kind == "ANTI"
    return negations % 2 == 1
