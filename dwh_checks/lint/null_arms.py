"""Rules that say which values a column may hold, and are silent about a NULL that can really be there."""

from collections.abc import Collection, Iterator

from sqlglot import exp

from dwh_checks.dialects.trees import ancestors, line_of
from dwh_checks.lint.findings import Advice
from dwh_checks.suite.check import Check
from dwh_checks.suite.problems import Refusal
from dwh_checks.suite.sql import nulls, shape
from dwh_checks.suite.sql.nullable import null_sources, tested_for_null
from dwh_checks.suite.sql.query import Query, function_name

_SEES_NULL = (exp.Is, exp.NullSafeEQ, exp.NullSafeNEQ)
_REPLACES_NULL = ("COALESCE", "IFNULL", "NVL")


def missing_null_arms(check: Check, tree: exp.Expr, required: Collection[str]) -> Iterator[Refusal]:
    """`required` has the lower-case names of the columns whose NULL something else already stops."""
    is_joined = bool(tree.args.get("joins"))
    where = tree.args.get("where") if is_joined else shape.row_filter(tree) if check.counts_rows else None
    if check.unknown or not where:
        return
    failed_by_a_run = [place for place, reason in nulls.hiding_places(check.query) if reason == nulls.NOT_IN]
    # Beside an AND, a negation may only choose the rows. Among alternatives, it is one way to break the rule.
    choices = [shape.operands(part, exp.Or) for part in shape.operands(where.this, exp.And)]
    domains = [arm for arms in choices for arm in arms if _is_domain(arm) and (len(arms) > 1 or len(choices) == 1)]
    aliases = {alias.alias.lower() for alias in tree.find_all(exp.Alias)}
    for condition in {id(condition): condition for condition in (*failed_by_a_run, *domains)}.values():
        for column in _nullable_columns(condition):
            if column.name.lower() in {*required, *aliases} or _is_dealt_with(column, where, tree):
                continue
            name = check.query.write(column)
            cure = f"Add '{name} IS NULL OR', or say what NULL means with '-- unknown: fail' or '-- unknown: pass'."
            if any(condition is other for other in failed_by_a_run):
                message = f"A run fails a NULL {name}, and the same SQL in an editor does not show that row."
                yield Advice("a NOT IN that leaves NULL unsaid", message, cure, line_of(column))
            elif is_joined:  # whether the other table allows a NULL is not known
                yield Advice("a NULL that may pass a join", f"The rule passes a NULL {name}.", cure, line_of(column))
            else:
                yield Refusal(f"The rule passes a row where {name} is NULL.", cure, line_of(column))


def columns_required_by(query: Query) -> Iterator[str]:
    """The columns whose NULL alone makes the query return a row."""
    where = shape.row_filter(query.tree) if query.tree else None
    for arm in shape.operands(where.this, exp.Or) if where else ():
        if isinstance(column := tested_for_null(arm), exp.Column):
            yield column.name.lower()
        elif isinstance(arm, exp.EQ) and _sees_null(arm.this):  # COALESCE(TRIM(name), '') = ''
            parts = list(arm.this.iter_expressions())
            if len(parts) == 2 and parts[1] == arm.expression:
                yield from (column.name.lower() for column in _nullable_columns(parts[0]))


def _is_domain(arm: exp.Expr) -> bool:
    """A negation that names one column once. `label <> TRIM(label)` is about the form of a value that is there."""
    negated = isinstance(arm, exp.Not | exp.NEQ) or arm.args.get("negate")
    return bool(negated) and len(list(arm.find_all(exp.Column))) == 1


def _nullable_columns(condition: exp.Expr) -> Iterator[exp.Column]:
    for part in null_sources(condition):
        if isinstance(part, exp.Func) and function_name(part).startswith("REGEXP"):
            yield from (column for value in part.iter_expressions() for column in _nullable_columns(value))
        elif isinstance(part, exp.Column) and part.parent_select is condition.parent_select:
            yield part


def _is_dealt_with(column: exp.Column, where: exp.Where, tree: exp.Expr) -> bool:
    """True if the query sees to the column's NULL somewhere, or if a row must pass another test of it as well."""
    for other in tree.find_all(exp.Column):
        if other is not column and other.name.lower() == column.name.lower():
            around = list(ancestors(other))
            shared = next(node for node in around if any(node is own for own in ancestors(column)))
            in_earlier_filter = other.find_ancestor(exp.Where) not in (None, where) and not other.find_ancestor(exp.In)
            if isinstance(shared, exp.And) or in_earlier_filter or any(map(_sees_null, around)):
                return True
    return False


def _sees_null(node: exp.Expr) -> bool:
    return isinstance(node, _SEES_NULL) or (isinstance(node, exp.Func) and function_name(node) in _REPLACES_NULL)
