"""Counting the rows for which a rule comes out NULL."""

from sqlglot import exp

from dwh_checks.suite.check import Check
from dwh_checks.suite.sql import shape
from dwh_checks.suite.sql.nullable import null_sources
from dwh_checks.suite.sql.query import Query, function_name


def is_row_rule(check: Check) -> bool:
    """A rule about each row by itself. Beside a LAG or LEAD, NULL only means the first or the last row."""
    tree = check.rule.tree
    if tree is None or shape.row_filter(tree) is None:
        return False
    calls = (window.this.find(exp.Func) for window in tree.find_all(exp.Window))
    return not any(call and function_name(call) in ("LAG", "LEAD") for call in calls)


def unknown_query(check: Check) -> Query | None:
    """The rows for which a row rule's WHERE is NULL. None where there can be none."""

    def edit(tree: exp.Expr) -> None:
        where = shape.row_filter(tree)
        assert where is not None
        unknown: exp.Expr = exp.paren(where.this).is_(exp.null())
        parts = null_sources(where.this)
        if all(isinstance(part, exp.Column) for part in parts):  # lets the engine skip data by its statistics
            unknown = exp.and_(
                exp.or_(*(part.is_(exp.null()) for part in parts if isinstance(part, exp.Column))), unknown
            )
        where.set("this", unknown)
        for clause in ("limit", "offset", "order"):
            tree.set(clause, None)

    where = shape.row_filter(check.rule.tree) if check.rule.tree and is_row_rule(check) else None
    return check.rule.edited(edit) if where and null_sources(where.this) else None
