"""How many failing rows the pass that takes the sample also counts. Only a check with more needs a second pass."""

from collections.abc import Callable

from sqlglot import exp

from dwh_checks.suite.sql.shape import has_only

_FEW, _MANY = 10_000, 250_000


def rows_counted(tree: exp.Expr, names: Callable[[], list[str]]) -> int:
    """0 if counting them would lose the file's order. `names` gives those of the result's columns.

    A plain scan stops as soon as it has that many. A grouping reads everything anyway, and so counts further.
    """
    if order := tree.args.get("order"):
        return _FEW if all(_is_a_result_column(term.this, tree, names()) for term in order.expressions) else 0
    if any(query.args.get("order") for query in tree.find_all(exp.Query)):
        return 0
    return _MANY if tree.find(exp.Group, exp.Window, exp.Distinct) else _FEW


def _is_a_result_column(key: exp.Expr, query: exp.Expr, names: list[str]) -> bool:
    if key.is_int:
        return True
    if not isinstance(key, exp.Column) or not isinstance(query, exp.Select) or key.name not in names:
        return False
    if query.is_star:
        (star, *others), is_joined = query.selects, query.args.get("joins")
        return isinstance(star, exp.Star) and has_only(star) and not (others or is_joined or key.table)
    named = [column for column in query.selects if column.output_name.lower() == key.name.lower()]
    return len(named) == 1 and (not key.table or named[0].unalias() == key)
