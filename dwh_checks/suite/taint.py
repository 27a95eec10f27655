"""Which result columns can carry the value of a masked column. It follows names, and errs towards masking."""

import re
from collections.abc import Collection, Iterator, Sequence

from sqlglot import exp

from dwh_checks.suite import shape

# These move values between columns without naming both ends.
_UNTRACEABLE = (exp.Columns, exp.Pivot, exp.PositionalColumn, exp.QueryTransform, exp.Lateral, exp.Unnest)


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
    if not any(select.is_star for select in shape.branches(tree)):
        by_position = zip(*(select.expressions for select in shape.branches(tree)), strict=False)
        flags = [any(_carries(value, names) for value in values) for values in by_position]
        return flags if len(flags) == len(columns) and "" not in names else None
    unnamed = (
        value for select in selects for value in select.expressions if not isinstance(value, exp.Alias | exp.Column)
    )
    if any(_carries(value, names) for value in unnamed):
        return None
    # Engines rename the second `email` of a join to `email_1` or `email:1`.
    return [bool({column.lower(), re.sub(r"([_:]\d+)+$", "", column.lower())} & names) for column in columns]


def _flows(tree: exp.Expr) -> Iterator[tuple[str, exp.Expr]]:
    """Pairs of a column name and an expression whose value it can take. The name is empty where it is not known."""
    for node in tree.walk():
        if isinstance(node, exp.Alias):
            yield node.alias.lower(), node.this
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
        (isinstance(part, exp.Identifier) and part.arg_key != "alias" and part.name.lower() in names)
        or (part.is_string and part.name.lower().removeprefix("$.") in names)
        or (isinstance(part, exp.Star) and not value.is_star)
        for part in parts
    )


def _is_untraceable(tree: exp.Expr, masked: set[str]) -> bool:
    relations = {node.alias_or_name.lower() for node in tree.find_all(exp.Table, exp.Subquery)}
    for node in tree.walk():
        whole_row = isinstance(node, exp.Column) and not node.table and node.name.lower() in relations - masked
        renames = isinstance(node, exp.Table | exp.CTE | exp.Subquery) and node.alias_column_names
        if (
            isinstance(node, _UNTRACEABLE)
            or (whole_row and isinstance(node.find_ancestor(exp.Select, exp.Where, exp.Join, exp.Group), exp.Select))
            or (renames and node.alias != "_listed" and (isinstance(node, exp.Table) or node.this.is_star))
            or (isinstance(node, exp.Table) and isinstance(node.this, exp.Func) and node.this.find(exp.Column))
            or (isinstance(node, exp.Union) and (node.args.get("by_name") or _unites_stars(node)))
        ):
            return True
    return False


def _unites_stars(union: exp.Union) -> bool:
    return any(select.is_star for select in shape.branches(union))
