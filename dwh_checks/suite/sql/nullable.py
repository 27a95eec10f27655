"""Whether a condition can come out NULL, and through which of its parts."""

from sqlglot import exp

from dwh_checks.suite.sql import shape
from dwh_checks.suite.sql.query import function_name

_NEVER_NULL = (exp.Literal, exp.Boolean, exp.Is, exp.NullSafeEQ, exp.NullSafeNEQ, exp.Exists, exp.Count)
_NOT_VALUES = (exp.DataType, exp.Var, exp.CurrentDate, exp.CurrentTimestamp)
# NULL comes out of these only if it goes in.
_STRICT = {
    *(exp.Paren, exp.Not, exp.And, exp.Or, exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In),
    *(exp.Add, exp.Sub, exp.Mul, exp.Neg, exp.DPipe, exp.Like, exp.ILike, exp.Trim, exp.Substring, exp.Interval),
    *(exp.Tuple, exp.Floor, exp.Ceil, exp.Subquery),
}
_STRICT_CALLS = {"ABS", "ROUND", "LENGTH", "LEN", "UPPER", "LOWER", "LTRIM", "RTRIM", "SUBSTR", "LEFT", "RIGHT", "NOW"}


def null_sources(condition: exp.Expr) -> list[exp.Expr]:
    """The parts of which one must be NULL for the condition to be, leaving out those that an `IS NULL` arm covers.

    >>> [part.sql() for part in null_sources(exp.condition("a IS NULL OR a < b OR c / 2 > 1"))]
    ['b', 'c / 2']
    """
    found, pending = [], [(condition, _guards_around(condition))]
    while pending:
        node, guarded = pending.pop()
        if isinstance(node, _NEVER_NULL + _NOT_VALUES) or node in guarded or _lists_no_null(node):
            continue
        if isinstance(node, exp.And | exp.Or):
            parts = shape.operands(node, type(node))
            guarded = guarded | _guards(parts, type(node))
        elif isinstance(node, exp.Func) and function_name(node) == "COALESCE" and node.expressions:
            parts = node.expressions[-1:]
        elif _is_strict(node):
            parts = [part for part in node.iter_expressions() if not isinstance(part, exp.Identifier)]
        else:
            found.append(node)
            continue
        pending += [(part, guarded) for part in reversed(parts)]
    return list(dict.fromkeys(found))


def tested_for_null(condition: exp.Expr, negated: bool = False) -> exp.Expr | None:
    """The `x` of `x IS NULL`, or, if negated, that of `x IS NOT NULL`."""
    if isinstance(condition, exp.Not):
        return tested_for_null(condition.this.unnest(), not negated)
    is_test = isinstance(condition, exp.Is) and isinstance(condition.expression, exp.Null)
    return condition.this.unnest() if is_test and bool(condition.args.get("negate")) == negated else None


def _is_strict(node: exp.Expr) -> bool:
    if type(node) is exp.Cast:  # without ANSI mode, Spark casts a bad value to NULL
        return isinstance(node.this, exp.Literal) or node.to.is_type(*exp.DataType.TEXT_TYPES)
    if isinstance(node, exp.In):
        return not node.args.get("field")
    return type(node) in _STRICT or (isinstance(node, exp.Anonymous) and function_name(node) in _STRICT_CALLS)


def _guards(parts: list[exp.Expr], connector: type[exp.Expr]) -> frozenset[exp.Expr]:
    """The values whose NULL settles an OR (`x IS NULL`) or an AND (`x IS NOT NULL`)."""
    return frozenset(filter(None, (tested_for_null(part, negated=connector is exp.And) for part in parts)))


def _guards_around(node: exp.Expr) -> frozenset[exp.Expr]:
    guarded: frozenset[exp.Expr] = frozenset()
    while isinstance(parent := node.parent, exp.And | exp.Or | exp.Paren):
        if isinstance(parent, exp.And | exp.Or) and type(parent.parent) is not type(parent):
            guarded |= _guards(shape.operands(parent, type(parent)), type(parent))
        node = parent
    return guarded


def _lists_no_null(node: exp.Expr) -> bool:
    """The `SELECT k FROM t WHERE k IS NOT NULL` of an IN."""
    if not (isinstance(node, exp.Select) and node.parent and isinstance(node.parent.parent, exp.In)):
        return False
    where = node.args.get("where")
    present = _guards(shape.operands(where.this, exp.And), exp.And) if where else frozenset()
    in_list = node.parent.arg_key == "query" and not node.args.get("group")
    return in_list and all(column.unalias() in present for column in node.expressions)
