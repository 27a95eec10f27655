"""Queries that return rows however good the data is."""

from collections.abc import Iterator

from sqlglot import exp

from dwh_checks.dialects.trees import line_of
from dwh_checks.suite.check import Check
from dwh_checks.suite.problems import Refusal
from dwh_checks.suite.sql import shape
from dwh_checks.suite.sql.logic import is_always_true
from dwh_checks.suite.sql.query import function_name
from dwh_checks.suite.sql.tables import TableName, is_table

_VERDICTS = {"PASS", "PASSED", "OK", "SUCCESS"}
_FILTERS = ("where", "having", "qualify")
_RETURN_THE_ROWS = "Return the offending rows, so that no rows means a pass. To test a total, use HAVING."


def always_red(check: Check, tree: exp.Expr) -> Iterator[Refusal]:
    for select in _united(tree):
        words = {text.name.upper() for column in select.expressions for text in column.find_all(exp.Literal)}
        line = line_of(select.expressions[0] if select.expressions else select)
        if shape.is_one_row(select, unless=_may_drop_its_row):
            message = "The query always returns a row: a verdict or a count, so it always fails."
            yield Refusal(message, _RETURN_THE_ROWS, line)
        elif words & _VERDICTS and not shape.result_filters(select) and not select.args.get("joins"):
            yield Refusal("The query returns a verdict for good rows too, so they fail.", _RETURN_THE_ROWS, line)
        elif check.empty != "pass" and not check.tolerance and _returns_every_row(select, check.table):
            cure = "Add a WHERE for the offending rows. If the table must stay empty, say '-- empty: pass'."
            yield Refusal(f"The query has no filter, so every row of {check.table} fails.", cure, line)


def _united(query: exp.Expr) -> list[exp.Select]:
    """The SELECTs all of whose rows are in the result."""
    if isinstance(query, exp.Union):
        return [*_united(query.this), *_united(query.expression)]
    if isinstance(query, exp.Subquery):
        return _united(query.this)
    return [query] if isinstance(query, exp.Select) else []


def _may_drop_its_row(select: exp.Select) -> bool:
    filtered = select.args.get("where") or any(join.args.get("on") for join in select.args.get("joins", ()))
    return bool(
        select.args.get("having") or select.args.get("qualify") or (filtered and not shape.is_aggregated(select))
    )


def _returns_every_row(select: exp.Select, table: TableName) -> bool:
    """Another table may be a view of offending rows, so only the check's own counts."""
    path = list(shape.driving(select))
    drivers = {TableName.of(node) for node in path if isinstance(node, exp.Table) and is_table(node)}
    return drivers == {table} and not any(map(_may_drop_rows, path))


def _may_drop_rows(node: exp.Expr) -> bool:
    clauses = (clause.this for name in _FILTERS if (clause := node.args.get(name)))
    joins = node.args.get("joins") or ()
    calls = {function_name(call) for value in node.expressions for call in value.find_all(exp.Func)}
    return bool(
        isinstance(node, exp.Except | exp.Intersect)
        or any(clause.find(exp.Column, exp.Query) or not is_always_true(clause) for clause in clauses)
        or any(join.side not in ("LEFT", "FULL") or join.kind in ("ANTI", "SEMI") for join in joins)
        or any(node.args.get(name) for name in ("offset", "laterals", "pivots"))
        or calls & {"UNNEST", "EXPLODE", "POSEXPLODE", "INLINE"}
    )
