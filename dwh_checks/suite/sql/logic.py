"""Whether a condition can be true, or false, for any row.

Comparisons with constants cut a value's range into a few stretches. Trying one value from each settles the matter.
Whatever is not such a comparison may come out either way, so a condition is never condemned on a guess.
"""

import operator
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from fractions import Fraction
from itertools import pairwise, product
from typing import Any, NamedTuple

from sqlglot import exp

from dwh_checks.suite.sql import shape
from dwh_checks.suite.sql.nullable import tested_for_null

Outcomes = set[bool | None]

_ANY: Outcomes = {True, False, None}
_MAX_CONSTANTS = 200
OPERATORS: dict[type[exp.Expr], Callable[[Any, Any], bool]] = {
    **{exp.EQ: operator.eq, exp.NEQ: operator.ne, exp.LT: operator.lt},
    **{exp.LTE: operator.le, exp.GT: operator.gt, exp.GTE: operator.ge},
}


class _Test(NamedTuple):
    """A comparison of one value, the `subject`, with constants."""

    subject: str
    kind: str
    constants: list[Any]
    holds: Callable[[Any], bool]


def is_never_true(condition: exp.Expr) -> bool:
    """
    >>> [is_never_true(exp.condition(text)) for text in ("d < 1 AND (d > 9 OR d = 5)", "d < 1 AND (d > 9 OR e = 5)")]
    [True, False]
    """
    return any(True not in outcomes for outcomes in _outcomes_by_subject(condition, with_null=True))


def is_always_true(condition: exp.Expr) -> bool:
    """True if only a NULL can keep it from being true.

    >>> is_always_true(exp.condition("s <> 'open' OR s <> 'paid'"))
    True
    """
    return any(outcomes == {True} for outcomes in _outcomes_by_subject(condition, with_null=False))


def _outcomes_by_subject(condition: exp.Expr, with_null: bool) -> Iterator[Outcomes]:
    """What the condition can come out as, first with nothing known, and then over all the values of each subject."""
    yield _evaluate(condition, {})
    nodes = {id(node): node for node in shape.own_nodes(condition)}
    subjects: dict[tuple[str, str], dict[int, _Test]] = {}
    for key, node in nodes.items():
        if test := _test(node):
            subjects.setdefault((test.subject, test.kind), {})[key] = test
    null_tests = {key: _spelling(value) for key, node in nodes.items() if (value := _null_tested(node))}
    for subject in null_tests.values():
        subjects.setdefault((subject, "null"), {})
    for (subject, kind), own in subjects.items():
        constants = sorted({constant for test in own.values() for constant in test.constants})
        if len(constants) > _MAX_CONSTANTS:
            continue
        is_null = {key: not nodes[key].args.get("negate") for key in null_tests if null_tests[key] == subject}
        rows: list[dict[int, bool | None]] = [
            {**{key: test.holds(value) for key, test in own.items()}, **{key: not is_null[key] for key in is_null}}
            for value in _stretches(constants, kind)
            if kind != "number" or value >= _least(subject, condition)
        ]
        if with_null or is_null:
            rows.append({**dict.fromkeys(own), **is_null})
        yield {outcome for row in rows for outcome in _evaluate(condition, row)}


def _stretches(constants: list[Any], kind: str) -> list[Any]:
    if kind in ("text", "null"):
        return [*constants, object()]
    between = ((low + high) / 2 for low, high in pairwise(constants))
    return [constants[0] - 1, *constants, *between, constants[-1] + 1, Fraction(1)]


def _least(subject: str, condition: exp.Expr) -> float:
    """A count or a length is never negative, and a group has at least one row."""
    having = condition.find_ancestor(exp.Having, exp.Select)
    group = having.parent.args.get("group") if isinstance(having, exp.Having) and having.parent else None
    if subject in ("COUNT(*)", "COUNT(1)") and group and not group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
        return 1 if group.expressions else 0
    return 0 if re.fullmatch(r"(COUNT|LENGTH|ABS)\([^()]*\)", subject) else float("-inf")


def _evaluate(node: exp.Expr, known: dict[int, bool | None]) -> Outcomes:
    if id(node) in known:
        return {known[id(node)]}
    if isinstance(node, exp.Paren):
        return _evaluate(node.this, known)
    if isinstance(node, exp.Not):
        return {None if outcome is None else not outcome for outcome in _evaluate(node.this, known)}
    if isinstance(node, exp.And | exp.Or):
        decisive = isinstance(node, exp.Or)
        outcomes: Outcomes = {not decisive}
        for part in shape.operands(node, type(node)):
            pairs = product(outcomes, _evaluate(part, known))
            outcomes = {decisive if decisive in pair else None if None in pair else not decisive for pair in pairs}
        return outcomes
    if isinstance(node, exp.Boolean):
        return {node.this}
    if type(node) in OPERATORS and node.this.is_int and node.expression.is_int:
        return {OPERATORS[type(node)](node.this.to_py(), node.expression.to_py())}
    return _ANY


def _null_tested(node: exp.Expr) -> exp.Expr | None:
    return (tested_for_null(node) or tested_for_null(node, negated=True)) if isinstance(node, exp.Is) else None


def _test(node: exp.Expr) -> _Test | None:
    if isinstance(node, exp.Between) and not node.args.get("symmetric"):
        bounds = [node.args["low"], node.args["high"]]
        return _against(node.this, bounds, lambda value, low, high: low <= value <= high, orders=True)
    if isinstance(node, exp.In) and node.expressions:
        return _against(node.this, node.expressions, lambda value, *listed: value in listed, orders=False)
    if not (compare := OPERATORS.get(type(node))):
        return None
    left, right, orders = node.this.unnest(), node.expression.unnest(), not isinstance(node, exp.EQ | exp.NEQ)
    if isinstance(left, exp.Column) and isinstance(right, exp.Column):  # the subject is their difference
        first, second = _spelling(left), _spelling(right)
        sign = 1 if first < second else -1
        return _Test(" - ".join(sorted([first, second])), "pair", [Fraction(0)], lambda gap: compare(sign * gap, 0))
    if _constant(left):
        return _against(right, [left], lambda value, constant: compare(constant, value), orders)
    return _against(left, [right], compare, orders)


def _against(subject: exp.Expr, others: list[exp.Expr], holds: Callable[..., bool], orders: bool) -> _Test | None:
    """Text is not put in order, since the engine may take it for a number, or sort it by another alphabet."""
    found = list(filter(None, map(_constant, others)))
    kinds, constants = {kind for kind, _ in found}, [constant for _, constant in found]
    if len(found) < len(others) or len(kinds) > 1 or (orders and kinds == {"text"}):
        return None
    if not subject.find(exp.Column, exp.AggFunc) or subject.find(exp.Columns):
        return None
    return _Test(_spelling(subject), kinds.pop(), constants, lambda value: holds(value, *constants))


def _constant(node: exp.Expr) -> tuple[str, Any] | None:
    node = node.this if isinstance(node, exp.Cast) and node.to.is_type("date") else node
    with suppress(ValueError):
        if node.is_number and abs(number := node.to_py()) < 1e100:
            return "number", Fraction(number)
        if node.is_string and re.fullmatch(r"\d{4}-\d\d-\d\d", node.name):
            return "date", Fraction(date.fromisoformat(node.name).toordinal())
    return ("text", node.name) if node.is_string else None


def _spelling(value: exp.Expr) -> str:
    return value.unnest().sql(normalize=True, comments=False)
