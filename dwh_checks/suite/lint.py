"""Checks that load and run, but that miss broken rows or say too little when they fail."""

from collections.abc import Iterator

from sqlglot import exp

from dwh_checks.suite import nulls, shape
from dwh_checks.suite.check import Check
from dwh_checks.suite.nullable import null_sources
from dwh_checks.suite.problems import Problem, Refusal
from dwh_checks.suite.query import line_of

_VERDICTS = {"PASS", "PASSED", "OK", "SUCCESS"}


def findings(check: Check) -> list[Problem]:
    found = []
    if not check.description:
        found.append(Refusal("The check has no sentence.", "Start the file with a comment that states the rule."))
    if tree := check.query.tree:
        found += [*(list(_verdict(tree)) or _only_the_key(check, tree)), *_null_arms(check, tree), *_equals_null(tree)]
    return sorted({refusal.at(check.path) for refusal in found})


def _verdict(tree: exp.Expr) -> Iterator[Refusal]:
    cure = "Return the offending rows, so that no rows means a pass. To test a total, use HAVING."
    for select in shape.branches(tree) if not isinstance(tree, exp.Except | exp.Intersect) else ():
        words = {text.name.upper() for column in select.expressions for text in column.find_all(exp.Literal)}
        if _always_returns_a_row(select):
            yield Refusal("The query always returns a row: a verdict or a count, so it always fails.", cure, _top(select))
        elif words & _VERDICTS and not shape.result_filters(select) and not select.args.get("joins"):
            yield Refusal("The query returns a verdict for good rows too, so they fail.", cure, _top(select))


def _always_returns_a_row(query: exp.Expr | None) -> bool:
    select = query.unnest() if query else None
    if not isinstance(select, exp.Select) or any(map(select.args.get, ("group", "having", "qualify"))):
        return False
    if shape.is_aggregated(select):
        return True
    filtered = select.args.get("where") or any(join.args.get("on") for join in select.args.get("joins", ()))
    return not filtered and all(_always_returns_a_row(shape.definition(source)) for source in shape.sources(select))


def _only_the_key(check: Check, tree: exp.Expr) -> Iterator[Refusal]:
    """None of the values that the rule judges is in the result. A value that is only tested for NULL says nothing."""
    if not isinstance(tree, exp.Select) or not (clause := shape.deciding_filter(tree)):
        return
    shown = [column.unalias() for column in tree.expressions]
    if tree.is_star or not all(isinstance(column, exp.Column | exp.Literal) for column in shown):
        return
    names = {name.lower() for name in (*tree.named_selects, *(column.name for column in shown), *check.mask)}
    totals = [node for node in shape.own_nodes(clause) if isinstance(node, exp.AggFunc | exp.Window)]
    columns = [column for column in clause.find_all(exp.Column) if not isinstance(column.parent, exp.Is)]
    if len(shown) == 1 or all(column.name.lower().endswith(("id", "key")) for column in shown):
        judged = totals[:1] or ([] if any(column.name.lower() in names for column in columns) else columns)
        if own := [node for node in judged if node.parent_select is tree] or judged[-1:]:
            cure = f"Also select {check.query.write(own[0])}, so that a failing row explains itself."
            yield Refusal("The query selects only the key, and none of the values that break the rule.", cure, _top(tree))


def _null_arms(check: Check, tree: exp.Expr) -> Iterator[Refusal]:
    """Rules that say which values are allowed (NOT IN, NOT BETWEEN, NOT LIKE, <>) and are silent about NULL."""
    if check.unknown:
        return
    where = shape.row_filter(tree)
    arms = shape.operands(where.this, exp.Or) if where else []
    conditions = [place for place, reason in nulls.hiding_places(tree) if reason == nulls.NOT_IN]
    conditions += [arm for arm in arms if isinstance(arm, exp.Not | exp.NEQ) or arm.args.get("negate")]
    for condition in conditions:
        select = condition.parent_select
        computed = {alias.alias.lower() for alias in tree.find_all(exp.Alias)}
        for part in null_sources(condition):
            if isinstance(part, exp.Column) and part.name.lower() not in computed and part.parent_select is select:
                name = check.query.write(part)
                cure = f"Add '{name} IS NULL OR', or say what NULL means with '-- unknown: fail' or '-- unknown: pass'."
                yield Refusal(f"The SQL as written skips rows where {name} is NULL.", cure, line_of(part))


def _equals_null(tree: exp.Expr) -> Iterator[Refusal]:
    for null in tree.find_all(exp.Null):
        in_simple_case = isinstance(null.parent, exp.If) and null.arg_key == "this"
        if isinstance(null.parent, exp.EQ | exp.NEQ | exp.LT | exp.LTE | exp.GT | exp.GTE | exp.In) or in_simple_case:
            message = "A comparison with NULL, such as = NULL, is never true."
            yield Refusal(message, "Write IS NULL or IS NOT NULL.", line_of(null))


def _top(select: exp.Select) -> int:
    return line_of(select.expressions[0] if select.expressions else select)
