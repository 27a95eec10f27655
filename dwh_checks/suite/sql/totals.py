"""Comparisons of whole-table aggregates, and what they say when there are no rows.

`MAX(amount) > 100` asks that no row is too large, which is so when there are none. `MAX(loaded_at) < yesterday` asks
that some row is new enough, which is not. Both come out NULL. They are told apart by taking the MAX of no rows as
lower than any value, the MIN as higher, and any other aggregate as zero.
"""

from collections.abc import Callable
from decimal import Decimal
from enum import Enum, auto

from sqlglot import exp

from dwh_checks.suite.sql import shape
from dwh_checks.suite.sql.logic import OPERATORS
from dwh_checks.suite.sql.query import function_name

_KEEP_THE_ORDER = {"ROUND", "FLOOR", "CEIL", "EPOCH", "UNIX_TIMESTAMP", "DATE", "TO_DATE", "YEAR"}
_DIFFERENCES = {"DATE_DIFF", "DATEDIFF", "DATE_SUB", "DATESUB", "TIMESTAMPDIFF", "AGE"}


class _OverNoRows(Enum):
    LOWEST = auto()
    ZERO = auto()
    HIGHEST = auto()
    CONSTANT = auto()
    """It does not depend on the rows."""
    UNKNOWN = auto()


_LOWEST, _ZERO, _HIGHEST, _CONSTANT, _UNKNOWN = _OverNoRows


def compares_totals(condition: exp.Expr, clause: exp.Expr) -> bool:
    """True if all that the condition of this WHERE or HAVING looks at is aggregates over whole tables."""
    select = clause.parent
    assert isinstance(select, exp.Select)
    if not condition.find(exp.Column, exp.AggFunc):
        return False
    if shape.is_one_row(select) and (isinstance(clause, exp.Having) or not shape.is_aggregated(select)):
        return True
    totals = {source.alias_or_name.lower(): shape.definition(source) for source in shape.sources(select)}
    totals = {alias: query for alias, query in totals.items() if shape.is_one_row(query)}
    names = {name.lower() for query in totals.values() if isinstance(query, exp.Query) for name in query.named_selects}
    for node in shape.own_nodes(condition):
        if isinstance(node, exp.AggFunc | exp.Exists):
            return False
        if isinstance(node, exp.Column) and not (
            node.table.lower() in totals if node.table else node.name.lower() in names
        ):
            return False
        if isinstance(node, exp.Query) and (not shape.is_one_row(node) or _may_be_correlated(node)):
            return False
    return True


def excusing_totals(condition: exp.Expr) -> list[exp.Expr]:
    """The totals in the condition which, if they are all over no rows, show that the rule is not broken.

    >>> having = lambda text: exp.maybe_parse(f"SELECT 1 FROM t HAVING {text}").args["having"].this
    >>> [total.sql() for total in excusing_totals(having("MAX(a) - MIN(a) > 5"))]
    ['MAX(a)', 'MIN(a)']
    >>> excusing_totals(having("CURRENT_DATE - MAX(day) > 5"))
    []
    """
    is_negated = isinstance(condition, exp.Not)
    test = condition.this.unnest() if is_negated else condition
    if isinstance(test, exp.LogicalOr | exp.LogicalAnd):
        return [test] if isinstance(test, exp.LogicalAnd) == is_negated else []
    if type(test) not in OPERATORS:
        return []

    def is_broken(left: object, right: object) -> bool:
        return OPERATORS[type(test)](left, right) != is_negated

    left, right = test.this, test.expression
    if _is_harmless(left, right, is_broken):
        return _totals_in(left)
    if _is_harmless(right, left, lambda mine, other: is_broken(other, mine)):
        return _totals_in(right)
    both_alike = _value(left) is not _UNKNOWN and _totals_in(left) and _totals_in(right) and not is_broken(0, 0)
    return _totals_in(test) if both_alike else []


def _is_harmless(side: exp.Expr, other: exp.Expr, is_broken: Callable[[object, object], bool]) -> bool:
    value, bound = _value(side), other.unnest()
    if value is _ZERO and bound.is_number:
        return not is_broken(0, Decimal(bound.to_py()))
    return (value in (_LOWEST, _ZERO) and not is_broken(0, 1)) or (value is _HIGHEST and not is_broken(1, 0))


def _totals_in(node: exp.Expr) -> list[exp.Expr]:
    kinds = exp.AggFunc | exp.Filter | exp.Column | exp.Subquery
    parts = (part for part in node.dfs(prune=lambda part: isinstance(part, kinds)) if isinstance(part, kinds))
    return [part for part in parts if not isinstance(part, exp.Column) or _defined_as(part)]


def _value(node: exp.Expr, depth: int = 0) -> _OverNoRows:
    def of(part: exp.Expr) -> _OverNoRows:
        return _value(part, depth + 1) if depth < 20 else _UNKNOWN

    if not node.find(exp.Column, exp.AggFunc, exp.Query):
        return _CONSTANT
    name, arguments = (function_name(node), node.expressions) if isinstance(node, exp.Anonymous) else ("", [])
    match node:
        case exp.AggFunc():
            return _LOWEST if isinstance(node, exp.Max) else _HIGHEST if isinstance(node, exp.Min) else _ZERO
        case exp.Column():
            return of(defined) if (defined := _defined_as(node)) else _UNKNOWN
        case exp.Select(expressions=[only]) if shape.is_one_row(node):
            return of(only)
        case exp.Paren() | exp.Cast() | exp.Alias() | exp.Filter() | exp.Subquery():
            return of(node.this)
        case exp.Extract() if node.name.upper() == "EPOCH":
            return of(node.expression)
        case exp.Add():
            return _sum(of(node.left), of(node.right))
        case exp.Sub():
            return _sum(of(node.left), _negated(of(node.right)))
        case exp.Mul() if isinstance(node.left, exp.Literal):
            return of(node.right)
        case exp.Mul() | exp.Div() | exp.IntDiv() if isinstance(node.right, exp.Literal) or of(node.left) is _ZERO:
            return of(node.left)
        case exp.Anonymous() if name in _KEEP_THE_ORDER or (name in ("ABS", "NULLIF") and of(arguments[0]) is _ZERO):
            return of(arguments[0])
        case exp.Anonymous() if name in _DIFFERENCES and len(arguments) in (2, 3):  # (end, start) or (unit, start, end)
            return _sum(of(arguments[0] if len(arguments) == 2 else arguments[2]), _negated(of(arguments[1])))
    return _UNKNOWN


def _sum(one: _OverNoRows, other: _OverNoRows) -> _OverNoRows:
    if one is other:
        return one
    changing = {one, other} - {_CONSTANT}
    return changing.pop() if len(changing) == 1 and _ZERO not in changing else _UNKNOWN


def _negated(value: _OverNoRows) -> _OverNoRows:
    return {_LOWEST: _HIGHEST, _HIGHEST: _LOWEST}.get(value, value)


def _defined_as(column: exp.Column) -> exp.Expr | None:
    """The expression behind a column of a subquery or a CTE, or behind an alias of the column's own SELECT."""
    select = column.parent_select
    sources = shape.sources_of(column, select)
    queries = [*filter(None, map(shape.definition, sources)), *([select] if select and not column.table else [])]
    values = (value for query in queries for branch in shape.branches(query)[:1] for value in branch.expressions)
    named = (value for value in values if value.output_name.lower() == column.name.lower())
    return next((value for value in named if not any(part is column for part in value.walk())), None)


def _may_be_correlated(subquery: exp.Expr) -> bool:
    inside = {source.alias_or_name.lower() for source in subquery.find_all(exp.Table, exp.Subquery)} | {""}
    return any(column.table.lower() not in inside for column in subquery.find_all(exp.Column)) or any(
        equal.left.find(exp.Column) and equal.right.find(exp.Column) and isinstance(equal.parent, exp.Where | exp.And)
        for equal in subquery.find_all(exp.EQ)
        if not equal.find_ancestor(exp.Join)
    )
