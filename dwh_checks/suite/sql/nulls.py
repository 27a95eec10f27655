"""Rewrites that stop NULL from hiding a broken row. Each only adds rows to what the file returns."""

from collections.abc import Iterator

from sqlglot import exp

from dwh_checks.suite.sql import shape
from dwh_checks.suite.sql.nullable import null_sources
from dwh_checks.suite.sql.query import Query

NOT_IN = "a NOT IN came out NULL"
AGGREGATE = "a comparison of whole-table aggregates came out NULL"
ANY_NULL = "the rule came out NULL (unknown: fail)"


def with_nulls_failing(query: Query, all_nulls: bool = False) -> Query:
    """The query with NULL failing in its hiding places, and with `all_nulls` in the whole of its deciding filters."""

    def edit(tree: exp.Expr) -> None:
        for condition, _ in hiding_places(tree):
            fail_on_null(condition)
        for clause in shape.result_filters(tree) if all_nulls else ():
            fail_on_null(clause.this)

    assert query.tree is not None
    changes = all_nulls or any(can_hide(place) or _joinable(place) for place, _ in hiding_places(query.tree))
    return query.edited(edit) if changes else query


def with_nulls_passing(query: Query) -> Query:
    """A query with the same rows as the original, in a form that every engine runs quickly."""

    def edit(tree: exp.Expr) -> None:
        for condition, _ in hiding_places(tree):
            pass_on_null(condition)

    return query.edited(edit)


def hiding_places(query: exp.Expr) -> list[tuple[exp.Expr, str]]:
    """The conditions that fail a row when they come out NULL, each with the reason."""
    return [
        (condition, NOT_IN if not_in(condition) else AGGREGATE)
        for clause in _yielding_filters(query, inspected=False)
        for condition in shape.operands(clause.this, exp.Connector)
        if not_in(condition) or _compares_whole_tables(condition, clause)
    ]


def can_hide(condition: exp.Expr) -> bool:
    """False where the author has dealt with NULL already, as in `x IS NULL OR x NOT IN (1, 2)`."""
    return bool(null_sources(condition))


def fail_on_null(condition: exp.Expr) -> None:
    """Make the condition TRUE where it was NULL, in place.

    >>> query = exp.maybe_parse("SELECT * FROM t WHERE x NOT IN (SELECT k FROM u)")
    >>> fail_on_null(query.args["where"].this)
    >>> query.sql()
    'SELECT * FROM t WHERE NOT EXISTS(SELECT 1 FROM (SELECT k FROM u) AS _listed(_0) WHERE _listed._0 = (x))'
    """
    if membership := _joinable(condition):
        condition.replace(_no_match(membership))
    elif can_hide(condition):
        condition.replace(exp.Coalesce(this=condition.copy(), expressions=[exp.true()]))


def pass_on_null(condition: exp.Expr) -> None:
    """Keep the rows of `NOT IN (SELECT ...)`, in place, but as joins: Spark runs the original as a nested loop."""
    membership = _joinable(condition)
    if membership and not isinstance(membership.this, exp.Tuple):
        value, code = exp.paren(membership.this), exp.column("_0", "_listed")
        no_null = exp.and_(value.is_(exp.null()).not_(), _none_listed(membership, code.is_(exp.null())))
        condition.replace(exp.paren(exp.and_(_no_match(membership), exp.or_(no_null, _none_listed(membership, None)))))


def not_in(condition: exp.Expr) -> exp.In | None:
    """The `x IN (...)` of `x NOT IN (...)` and of `x <> ALL (...)`."""
    if isinstance(condition, exp.NEQ) and isinstance(condition.expression, exp.All):
        listed = condition.expression.this.unnest()
        return exp.In(this=condition.this.copy(), query=listed.subquery()) if isinstance(listed, exp.Query) else None
    inner = condition.this.unnest() if isinstance(condition, exp.Not) else None
    return inner if isinstance(inner, exp.In) else None


def _joinable(condition: exp.Expr) -> exp.In | None:
    membership = not_in(condition)
    in_where = isinstance(condition.find_ancestor(exp.Where, exp.Having, exp.Qualify), exp.Where)
    if membership and in_where and membership.args.get("query") and not membership.this.find(exp.Query):
        compared = membership.this.expressions if isinstance(membership.this, exp.Tuple) else [membership.this]
        listed = membership.args["query"].unnest()
        return membership if len(listed.selects) == len(compared) and not listed.is_star else None
    return None


def _no_match(membership: exp.In) -> exp.Expr:
    values = membership.this.expressions if isinstance(membership.this, exp.Tuple) else [membership.this]
    matches = (exp.column(f"_{index}", "_listed").eq(exp.paren(value)) for index, value in enumerate(values))
    return _none_listed(membership, exp.and_(*matches))


def _none_listed(membership: exp.In, condition: exp.Expr | None) -> exp.Expr:
    listed = membership.args["query"].unnest()
    names = [exp.to_identifier(f"_{index}") for index in range(len(listed.selects))]
    alias = exp.TableAlias(this=exp.to_identifier("_listed"), columns=names)
    select = exp.select("1").from_(exp.Subquery(this=listed.copy(), alias=alias), copy=False)
    return exp.Not(this=exp.Exists(this=select.where(condition, copy=False)))


def _yielding_filters(query: exp.Expr, inspected: bool) -> Iterator[exp.Expr]:
    """The filters that can only add to the result by letting more rows through.

    `inspected` says that an outer filter looks at this query's values, so that those must not change either.
    """
    if inspected and any(node.args.get("limit") for node in shape.driving(query)):
        return
    for select in shape.branches(query):
        clause, aggregated = shape.deciding_filter(select), shape.is_aggregated(select)
        picks = bool((distinct := select.args.get("distinct")) and distinct.args.get("on"))
        values_move = picks or (bool(shape.windows(select)) and not isinstance(clause, exp.Qualify))
        if inspected and (values_move or (aggregated and not isinstance(clause, exp.Having | exp.Qualify))):
            continue
        if clause:
            yield clause
        joins = select.args.get("joins", [])
        if isinstance(clause, exp.Having | exp.Qualify) or any(join.side in ("RIGHT", "FULL") for join in joins):
            continue
        plain = [join.this for join in joins if not (join.side or join.kind == "ANTI" or join.method)]
        for source in [*shape.sources(select)[:1], *plain]:
            if (inner := shape.definition(source)) and shape.read_once(source) and not source.args.get("pivots"):
                yield from _yielding_filters(inner, inspected or bool(clause or joins))


def _compares_whole_tables(condition: exp.Expr, clause: exp.Expr) -> bool:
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


def _may_be_correlated(subquery: exp.Expr) -> bool:
    inside = {source.alias_or_name.lower() for source in subquery.find_all(exp.Table, exp.Subquery)} | {""}
    return any(column.table.lower() not in inside for column in subquery.find_all(exp.Column)) or any(
        equal.left.find(exp.Column) and equal.right.find(exp.Column) and isinstance(equal.parent, exp.Where | exp.And)
        for equal in subquery.find_all(exp.EQ)
        if not equal.find_ancestor(exp.Join)
    )
