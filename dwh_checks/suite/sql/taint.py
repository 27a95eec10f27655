"""Which result columns can carry the value of a masked column. It follows names, and errs towards masking."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import product

from sqlglot import exp

from dwh_checks.suite.sql import shape
from dwh_checks.suite.sql.query import function_name

# These move values between columns without naming both ends.
_UNTRACEABLE = (
    *(exp.Columns, exp.Pivot, exp.PositionalColumn, exp.QueryTransform, exp.Lateral, exp.Unnest, exp.Summarize),
    *(exp.Explode, exp.Inline, exp.MatchRecognize),
)
_MAKE_COLUMNS = re.compile(r"UNNEST|UNLIST|(POS|VARIANT_)?EXPLODE(_OUTER)?|INLINE(_OUTER)?|STACK|JSON_TUPLE|COLUMNS")


def tainted_columns(tree: exp.Expr | None, masked: Collection[str], columns: Sequence[str]) -> list[bool] | None:
    """A flag for each of the query's result `columns`. None where the query is too indirect to say.

    >>> query = exp.maybe_parse("SELECT id, upper(contact) FROM (SELECT id, email AS contact FROM t)")
    >>> tainted_columns(query, ["email"], ["id", "upper(contact)"])
    [False, True]
    """
    if tree is None or _is_untraceable(tree, {name.lower() for name in masked}):
        return None
    names = {name.lower() for name in masked}
    flows = list(_flows(tree))
    while fresh := {name for name, value in flows if name not in names and _carries(value, names)}:
        names |= fresh
    selects = [
        select for select in tree.find_all(exp.Select) if not select.find_ancestor(exp.Where, exp.Having, exp.Qualify)
    ]
    if not any(_is_star(value) for select in shape.branches(tree) for value in select.expressions):
        by_position = zip(*(select.expressions for select in shape.branches(tree)), strict=False)
        flags = [any(_carries(value, names) for value in values) for values in by_position]
        return flags if len(flags) == len(columns) and "" not in names else None
    unnamed = (
        value for select in selects for value in select.expressions if not isinstance(value, exp.Alias | exp.Column)
    )
    if any(_carries(value, names) for value in unnamed):
        return None
    return [_is_among(column, names) for column in columns]


def _is_among(column: str, names: Collection[str]) -> bool:
    """Engines rename the second `email` of a join to `email_1` or `email:1`."""
    name = column.lower()
    return name in names or any(name[: end.start()] in names for end in re.finditer(r"[_:](?=\d[\d_:]*$)", name))


def _is_star(value: exp.Expr) -> bool:
    """`*` or `t.*`, and not a subquery that selects one."""
    return isinstance(value, exp.Star | exp.Column) and value.is_star


def _flows(tree: exp.Expr) -> Iterator[tuple[str, exp.Expr]]:
    """Pairs of a column name and an expression whose value it can take. The name is empty where it is not known."""
    for node in tree.walk():
        if isinstance(node, exp.Alias):
            yield node.alias.lower(), node.this
        elif isinstance(node, exp.Column | exp.Dot | exp.Bracket) and isinstance(node.parent, exp.Select):
            yield node.output_name.lower() or "?", node  # a field of a struct becomes a column of that name
        elif isinstance(node, exp.Aliases):
            yield from ((alias.name.lower(), node.this) for alias in node.aliases)
        elif isinstance(node, exp.EQ | exp.NullSafeEQ | exp.In) and not isinstance(node.parent, exp.Alias):
            sides = [side.unnest() for side in node.iter_expressions() if side.find(exp.Column)]
            values = [value for side in sides for value in (side.selects if isinstance(side, exp.Query) else [side])]
            for one in values if len(values) > 1 else ():
                columns = (part for part in shape.own_nodes(one) if isinstance(part, exp.Column))
                yield from ((column.name.lower(), other) for column in columns for other in values if other is not one)
        elif isinstance(node, exp.Union) and not isinstance(node.parent, exp.Union):
            for values in map(list, zip(*(select.expressions for select in shape.branches(node)), strict=False)):
                yield from ((values[0].output_name.lower() or values[0].sql(), value) for value in values[1:])
        elif isinstance(node, exp.Intersect | exp.Except):
            for left, right in product(shape.branches(node.left), shape.branches(node.right)):
                yield from zip((one.output_name.lower() for one in left.selects), right.selects, strict=False)
        elif isinstance(node, exp.CTE | exp.Subquery):
            for select in shape.branches(node.this):
                yield from zip(map(str.lower, node.alias_column_names), select.expressions, strict=False)
                # An engine names an expression after its text, and an outer query can quote that name.
                unnamed = (value for value in select.expressions if not isinstance(value, exp.Alias | exp.Column))
                quoted = [column.name.lower() for column in tree.find_all(exp.Column) if not column.name.isidentifier()]
                yield from ((name, value) for value in unnamed for name in quoted if name != "*")


def _carries(value: exp.Expr, names: Collection[str]) -> bool:
    """A count of a value, or a test for NULL, does not give it away."""
    parts = value.walk(prune=lambda part: isinstance(part, exp.Count | exp.Exists | exp.Is))
    return any(
        (isinstance(part, exp.Identifier) and part.arg_key != "alias" and _is_among(part.name, names))
        or (part.is_string and part.name.lower().removeprefix("$.") in names)
        or (isinstance(part, exp.Star) and not _is_star(value))
        for part in parts
    )


def _is_untraceable(tree: exp.Expr, masked: set[str]) -> bool:
    relations = {node.alias_or_name.lower() for node in tree.find_all(exp.Table, exp.Subquery, exp.Values)} - {""}
    return any(
        isinstance(node, _UNTRACEABLE)
        or (isinstance(node, exp.Func) and _MAKE_COLUMNS.fullmatch(function_name(node)))
        or (isinstance(node, exp.Column) and _is_whole_row(node, relations - masked))
        or _spreads_a_struct(node, relations - masked)
        or _renames_by_position(node)
        or (isinstance(node, exp.Union) and (node.args.get("by_name") or _unites_stars(node)))
        for node in tree.walk()
    )


def _is_whole_row(column: exp.Column, relations: Collection[str]) -> bool:
    """A table's name, used as a value."""
    name = column.name.lower()
    named = (name in relations or name.startswith("unnamed_subquery")) and column.table.lower() not in relations
    return named and isinstance(column.find_ancestor(exp.Select, exp.Where, exp.Join, exp.Group), exp.Select)


def _spreads_a_struct(node: exp.Expr, relations: Collection[str]) -> bool:
    if isinstance(node, exp.Column) and node.is_star:
        return node.table.lower() not in relations
    return isinstance(node, exp.Dot) and node.is_star


def _renames_by_position(node: exp.Expr) -> bool:
    if isinstance(node, exp.Values) or (isinstance(node, exp.Table) and isinstance(node.this, exp.Func)):
        return node.find(exp.Column, exp.Star) is not None
    if isinstance(node, exp.Table | exp.CTE | exp.Subquery) and node.alias_column_names and node.alias != "_listed":
        return isinstance(node, exp.Table) or node.this.is_star or not shape.branches(node.this)
    return False


def _unites_stars(union: exp.Union) -> bool:
    return any(select.is_star for select in shape.branches(union))
