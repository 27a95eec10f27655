"""Conditions that come out the same whatever a row holds."""

from collections.abc import Iterator
from itertools import product

from sqlglot import exp

from dwh_checks.dialects.trees import line_of
from dwh_checks.suite.check import Check
from dwh_checks.suite.problems import Refusal
from dwh_checks.suite.sql import shape
from dwh_checks.suite.sql.logic import is_always_true, is_never_true
from dwh_checks.suite.sql.nullable import tested_for_null

_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE)
_LONGEST_QUOTE = 100


def fixed_conditions(check: Check, tree: exp.Expr) -> Iterator[Refusal]:
    yield from _contradictions(check, tree)
    yield from _lost_orphans(check, tree)
    yield from _tautologies(check, tree)
    yield from _comparisons_with_null(tree)
    yield from _comparisons_with_itself(check, tree)


def _contradictions(check: Check, tree: exp.Expr) -> Iterator[Refusal]:
    """A constant, as in `1 = 0 OR ...`, is a habit of generated SQL. It is a mistake only as the whole filter."""
    deciding = shape.result_filters(tree)
    for clause in tree.find_all(exp.Where, exp.Having, exp.Qualify):
        is_whole_rule = len(deciding) == 1 and clause is deciding[0]
        arms = shape.operands(clause.this, exp.Or)
        for arm in arms:
            if (arm.find(exp.Column, exp.AggFunc) or (is_whole_rule and len(arms) == 1)) and is_never_true(arm):
                cure = "Look for an AND that should be an OR, or for bounds that are the wrong way round."
                cure = cure if arm.find(exp.Column, exp.AggFunc) else "Write the rule, or delete the file."
                yield Refusal(f"{_quoted(arm, check)} is never true, so it finds no row.", cure, line_of(arm))


def _lost_orphans(check: Check, tree: exp.Expr) -> Iterator[Refusal]:
    """`p.id IS NULL` finds the rows without a partner only after an outer join, and if nothing else is asked of `p`."""
    for where in tree.find_all(exp.Where):
        joins = where.parent.args.get("joins") or [] if where.parent else []
        if any(join.side in ("RIGHT", "FULL") or join.kind in ("ANTI", "SEMI") for join in joins):
            continue
        arms = [where.this, *(side for either in where.find_all(exp.Or) for side in either.iter_expressions())]
        for join, arm in product(joins, (arm for arm in arms if arm.find_ancestor(exp.Where, exp.Not) is where)):
            parts, partner = shape.operands(arm, exp.And), join.alias_or_name.lower()
            keys = {
                *(key.name.lower() for key in join.args.get("using") or ()),
                *_compared(join.args.get("on"), partner),
            }
            for key in map(tested_for_null, parts):
                if isinstance(key, exp.Column) and key.table.lower() == partner and key.name.lower() in keys:
                    message = f"{check.query.write(key)} IS NULL is never true here, so it finds no row."
                    if not join.side:
                        yield Refusal(message, "Write LEFT JOIN, which keeps rows without a partner.", line_of(key))
                    elif asked := _compared(arm, partner):
                        yield Refusal(message, f"Move the condition on {min(asked)} to the join's ON.", line_of(key))


def _compared(condition: exp.Expr | None, table: str) -> set[str]:
    """The table's columns that cannot be NULL where the condition is true."""
    parts = (part for part in shape.operands(condition, exp.And) if isinstance(part, _COMPARISONS)) if condition else ()
    sides = (side for part in parts for side in part.iter_expressions())
    return {side.name.lower() for side in sides if isinstance(side, exp.Column) and side.table.lower() == table != ""}


def _tautologies(check: Check, tree: exp.Expr) -> Iterator[Refusal]:
    for clause in shape.result_filters(tree):
        for part in shape.operands(clause.this, exp.And):
            if part.find(exp.Connector, exp.Between) and part.find(exp.Column) and is_always_true(part):
                cure = "Look for an OR that should be an AND, or for bounds that are the wrong way round."
                yield Refusal(f"{_quoted(part, check)} is true for every value.", cure, line_of(part))


def _comparisons_with_null(tree: exp.Expr) -> Iterator[Refusal]:
    for null in tree.find_all(exp.Null):
        parent = null.parent
        in_simple_case = isinstance(parent, exp.If) and null.arg_key == "this"
        if isinstance(parent, (*_COMPARISONS, exp.In)) or in_simple_case:
            message = "A comparison with NULL, such as = NULL, is never true."
            yield Refusal(message, "Write IS NULL or IS NOT NULL.", line_of(null))


def _comparisons_with_itself(check: Check, tree: exp.Expr) -> Iterator[Refusal]:
    """In `EXISTS (SELECT 1 FROM parent p WHERE p.id = id)`, both sides are the parent's."""
    for comparison in tree.find_all(*_COMPARISONS):
        left, right, select = comparison.this, comparison.expression, comparison.parent_select
        if isinstance(left, exp.Column) and isinstance(right, exp.Column) and left.name.lower() == right.name.lower():
            sources = shape.sources(select) if select else []
            only = sources[0].alias_or_name.lower() if len(sources) == 1 else ""
            if (left.table.lower() or only, left.db) == (right.table.lower() or only, right.db):
                message = f"{check.query.write(comparison)} compares a column with itself."
                yield Refusal(message, "Put each side's own table in front of it.", line_of(comparison))


def _quoted(condition: exp.Expr, check: Check) -> str:
    text = check.query.write(condition)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."
