"""A NULL that the query itself makes, to say that there is no such row. It is not a blank in the data."""

from collections.abc import Iterator

from sqlglot import exp

from dwh_checks.suite.sql import shape
from dwh_checks.suite.sql.query import Query


def presence_tests(value: exp.Expr, query: Query) -> list[str]:
    """Conditions that are all true unless the value is such a NULL. None are needed for a value that is never one.

    >>> query = Query("FROM t LEFT JOIN p ON p.id = t.id WHERE p.state NOT IN ('ok')", example_dialect)
    >>> presence_tests(query.tree.args["where"].find(exp.Column), query)
    ['p.id IS NOT NULL']
    """
    keys = [_matched_key(join, query) for column in _columns(value) for join in _outer_joins(column)]
    if None in keys or _is_made_null(value, set(), is_nested=False):
        parts = value.expressions if isinstance(value, exp.Tuple) else [value]
        return [f"({query.cut(part)}) IS NOT NULL" for part in parts]
    return [f"{key} IS NOT NULL" for key in dict.fromkeys(keys)]


def _columns(value: exp.Expr) -> list[exp.Column]:
    return [node for node in shape.own_nodes(value) if isinstance(node, exp.Column)]


def _outer_joins(column: exp.Column) -> list[tuple[exp.Join, exp.Expr]]:
    return _unmatched(shape.sources_of(column, column.parent_select))


def _unmatched(sources: list[exp.Expr]) -> list[tuple[exp.Join, exp.Expr]]:
    """Each outer join that can leave one of these sources without a row, with that source."""
    found = []
    for source in sources:
        joins = source.parent_select.args.get("joins", []) if source.parent_select else []
        place = next((number for number, join in enumerate(joins) if join.this is source), -1)
        for number, join in enumerate(joins):
            sides = ("LEFT", "FULL") if number == place else ("RIGHT", "FULL") if number > place else ()
            if join.side in sides and join.kind not in ("SEMI", "ANTI"):
                found.append((join, source))
    return found


def _matched_key(outer: tuple[exp.Join, exp.Expr], query: Query) -> str | None:
    """A column of the source that the join compares with =, and that is so never NULL in a matched row."""
    join, source = outer
    if (select := source.parent_select) is None or shape.is_aggregated(select):
        return None
    name = source.args["alias"].this if source.alias else source.this
    if (using := join.args.get("using")) and isinstance(name, exp.Identifier):
        return f"{query.cut(name)}.{query.cut(using[0])}"
    tests = shape.operands(join.args["on"], exp.And) if join.args.get("on") else []
    sides = (side for test in tests if isinstance(test, exp.EQ) for side in (test.left, test.right))
    own = (
        s for s in sides if isinstance(s, exp.Column) and s.table and s.table.lower() == source.alias_or_name.lower()
    )
    return next(map(query.cut, own), None)


def _is_made_null(value: exp.Expr, seen: set[int], is_nested: bool) -> bool:
    """Outer joins count only in a nested query, where their keys are out of reach."""
    if id(value) in seen:
        return False
    seen.add(id(value))
    for node in shape.own_nodes(value):
        if isinstance(node, exp.Window | exp.Query | exp.Filter) or (
            isinstance(node, exp.Case) and not node.args.get("default")
        ):
            return True
        if isinstance(node, exp.Column) and (select := node.parent_select):
            if is_nested and _outer_joins(node):
                return True
            aliased = [
                each for each in select.expressions if each.alias.lower() == node.name.lower() and not node.table
            ]
            behind = [*aliased, *_behind(node.name, shape.sources_of(node, select), seen)]
            if _has_subtotals(select) or any(each is None or _is_made_null(each, seen, True) for each in behind):
                return True
    return False


def _behind(name: str, sources: list[exp.Expr], seen: set[int]) -> Iterator[exp.Expr | None]:
    """The expressions that a column of these sources may be. None stands for one that an outer join may leave NULL."""
    for query in filter(None, map(shape.definition, sources)):
        selects = shape.branches(query)
        names = query.parent.alias_column_names if query.parent else []
        names = [each.lower() for each in names or [value.output_name for s in selects[:1] for value in s.expressions]]
        for select in selects:
            if name.lower() in names[: len(select.expressions)]:
                yield select.expressions[names.index(name.lower())]
            elif select.is_star and hash((id(select), name)) not in seen:
                seen.add(hash((id(select), name)))
                inner = [
                    source for star in select.expressions if star.is_star for source in shape.sources_of(star, select)
                ]
                yield from [None] if _unmatched(inner) else _behind(name, inner, seen)


def _has_subtotals(select: exp.Select) -> bool:
    return bool((group := select.args.get("group")) and group.find(exp.Rollup, exp.Cube, exp.GroupingSets))
