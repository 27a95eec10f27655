"""How a query's result rows come from its tables."""

from collections.abc import Callable, Iterator

from sqlglot import exp

from dwh_checks.suite.sql.query import function_name
from dwh_checks.suite.sql.tables import cte_of, is_table

_CLOCKS = {
    *("CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP", "NOW", "TODAY", "CURDATE"),
    *("GETDATE", "GET_CURRENT_TIME", "GET_CURRENT_TIMESTAMP", "TRANSACTION_TIMESTAMP", "CURRENT_LOCALTIMESTAMP"),
}
_VOLATILE = {"RANDOM", "RAND", "RANDN", "RANDSTR", "UNIFORM", "UUID", "UUIDV4", "UUIDV7", "GEN_RANDOM_UUID", "SHUFFLE"}
_VOLATILE |= {"NEXTVAL", "MONOTONICALLY_INCREASING_ID", "SPARK_PARTITION_ID"}


def has_only(node: exp.Expr, *parts: str) -> bool:
    return all(key in parts for key, value in node.args.items() if value)


def is_volatile(node: exp.Expr) -> bool:
    """True if it may give another value each time that it is computed."""
    return any(function_name(call) in _VOLATILE for call in node.find_all(exp.Func))


def operands(condition: exp.Expr, connector: type[exp.Connector]) -> list[exp.Expr]:
    """The parts of `a OR (b OR c)`, left to right and without their brackets."""
    found, pending = [], [condition]
    while pending:
        node = pending.pop()
        if isinstance(node, exp.Paren):
            pending.append(node.this)
        elif isinstance(node, connector) and not isinstance(node, exp.Xor):
            pending += [node.expression, node.this]
        else:
            found.append(node)
    return found


def own_nodes(node: exp.Expr) -> Iterator[exp.Expr]:
    """The node and its parts, without those of queries nested in it."""
    return node.dfs(prune=lambda part: part is not node and isinstance(part, exp.Query))


def branches(query: exp.Expr) -> list[exp.Select]:
    """The SELECTs whose rows a query can return: both sides of a UNION, the left side of an EXCEPT."""
    found, pending = [], [query]
    while pending:
        node = pending.pop()
        if isinstance(node, exp.Select):
            found.append(node)
        elif isinstance(node, exp.Union):
            pending += [node.expression, node.this]
        elif isinstance(node, exp.Subquery | exp.SetOperation):
            pending.append(node.this)
    return found


def united(query: exp.Expr) -> list[exp.Expr]:
    """The queries whose rows a UNION puts together. Any other query is its only part."""
    if isinstance(query, exp.Subquery) and has_only(query, "this", "order"):
        return united(query.this)
    is_union = isinstance(query, exp.Union) and has_only(query, "this", "expression", "distinct", "with_", "order")
    return [*united(query.this), *united(query.expression)] if is_union else [query]


def sources(select: exp.Select) -> list[exp.Expr]:
    """What follows FROM and each JOIN."""
    clauses = [select.args.get("from_"), *select.args.get("joins", ())]
    return [clause.this for clause in clauses if clause]


def sources_of(column: exp.Expr, select: exp.Select | None) -> list[exp.Expr]:
    """The sources that a column or a star may come from: the one that it names, or else all."""
    table = column.text("table").lower()
    return [source for source in (sources(select) if select else ()) if table in ("", source.alias_or_name.lower())]


def definition(source: exp.Expr) -> exp.Expr | None:
    """The query behind a source, if it is a subquery or a CTE other than one that reads itself."""
    if isinstance(source, exp.Table) and (cte := cte_of(source)):
        inside = source.parent
        while inside is not None and not isinstance(inside, exp.CTE):
            inside = inside.parent
        reads_itself = cte.parent is not None and cte.parent.args.get("recursive") and inside is not None
        return None if reads_itself and inside and (inside.index or 0) <= (cte.index or 0) else cte.this
    return source.this if isinstance(source, exp.Subquery) else None


def read_once(source: exp.Expr) -> bool:
    """False for a CTE that the query also reads somewhere else."""
    cte = cte_of(source) if isinstance(source, exp.Table) else None
    if cte is None:
        return True
    namesakes = (table for table in source.root().find_all(exp.Table) if table.name.lower() == source.name.lower())
    return sum(cte_of(table) is cte for table in namesakes) == 1


def driving(query: exp.Expr) -> Iterator[exp.Expr]:
    """Each SELECT and source from the outermost FROM down to the tables that drive the query."""
    seen, pending = set(), [query]
    while pending:
        node = pending.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, exp.Table):
            yield node
            pending += filter(None, [definition(node)])
        elif isinstance(node, exp.Select):
            yield node
            pending += sources(node)[:1]
        elif isinstance(node, exp.Subquery | exp.SetOperation):
            yield node
            pending += [node.expression, node.this] if isinstance(node, exp.Union) else [node.this]


def drivers(query: exp.Expr) -> list[exp.Table]:
    return [node for node in driving(query) if isinstance(node, exp.Table) and is_table(node)]


def deciding_filter(select: exp.Select) -> exp.Expr | None:
    """The QUALIFY, HAVING or WHERE clause that has the last word on a SELECT's rows."""
    return select.args.get("qualify") or select.args.get("having") or select.args.get("where")


def result_filters(query: exp.Expr) -> list[exp.Expr]:
    """The deciding filter of each branch, looking through SELECTs that only pass rows on."""
    found = []
    for select in branches(query):
        if clause := deciding_filter(select):
            found.append(clause)
        elif len(inner := sources(select)) == 1 and not is_one_row(select) and read_once(inner[0]):
            found += result_filters(behind) if (behind := definition(inner[0])) else []
    return found


def is_aggregated(select: exp.Select) -> bool:
    if select.args.get("group") or select.args.get("having"):
        return True
    return any(
        isinstance(node, exp.AggFunc) and not isinstance(node.find_ancestor(exp.Window, exp.Select), exp.Window)
        for column in select.expressions
        if not isinstance(column.unalias(), exp.Query)
        for node in own_nodes(column)
    )


def group_keys(select: exp.Select) -> list[exp.Expr]:
    """The expressions that a SELECT groups by, also where it says `1` or `ALL`. None for subtotals or no GROUP BY."""
    group, values = select.args.get("group"), [value.unalias() for value in select.expressions]
    if group is None or group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
        return []
    if group.args.get("all"):
        return [value for value in values if not value.find(exp.AggFunc)]
    numbered = dict(enumerate(values, 1))
    return [numbered.get(key.to_py(), key) if key.is_int else key for key in group.expressions]


def is_one_row(query: exp.Expr | None, unless: Callable[[exp.Select], object] = lambda _: False) -> bool:
    """True for whole-table aggregates, and for SELECTs over nothing else, if `unless` holds for none of them."""
    seen, pending = set(), [query]
    while pending:
        select = node.unnest() if (node := pending.pop()) else None
        if not isinstance(select, exp.Select) or select.args.get("group") or unless(select):
            return False
        if id(select) not in seen and not is_aggregated(select):
            pending += map(definition, sources(select))
        seen.add(id(select))
    return True


def windows(select: exp.Select) -> list[exp.Window]:
    return [node for node in own_nodes(select) if isinstance(node, exp.Window)]


def window_keys(select: exp.Select) -> list[list[exp.Expr]]:
    """The PARTITION BY of each window."""
    named = {window.name.lower(): window for window in select.args.get("windows", ())}
    return [named.get(window.alias.lower(), window).args.get("partition_by") or [] for window in windows(select)]


def keeps_rows(query: exp.Expr) -> bool:
    """Each result row stands for one row of a driving table, and not for a group of them."""
    return bool(drivers(query)) and not any(
        node.args.get("distinct") or node.args.get("pivots") or (isinstance(node, exp.Select) and is_aggregated(node))
        for node in driving(query)
    )


def row_filter(query: exp.Expr) -> exp.Where | None:
    """The WHERE clause of a rule over the rows of one table. None for any other query."""
    joined = any(node.args.get("joins") or node.args.get("limit") for node in driving(query) if node is not query)
    if joined or query.args.get("joins") or len(drivers(query)) != 1 or len(filters := result_filters(query)) != 1:
        return None
    select = filters[0].parent
    assert isinstance(select, exp.Select)
    reads_rows = isinstance(filters[0], exp.Where) and all(map(keeps_rows, sources(select)))
    return filters[0] if reads_rows and isinstance(filters[0], exp.Where) and keeps_rows(query) else None


def sees_every_column(tree: exp.Expr) -> bool:
    """True if the query looks at columns that it does not name."""
    relations = {node.alias_or_name.lower() for node in tree.find_all(exp.Table, exp.Subquery)}
    return any(
        isinstance(node, exp.Columns | exp.PositionalColumn)
        or (isinstance(node, exp.Func) and function_name(node) == "COLUMNS")
        or (isinstance(node, exp.Column) and node.name.lower() in relations)
        or (isinstance(node, exp.Column | exp.Star) and node.is_star and _is_an_argument(node))
        for node in tree.walk()
    )


def _is_an_argument(star: exp.Expr) -> bool:
    return not isinstance(star.parent, exp.Select | exp.Count | exp.Column)


def reads_clock(query: exp.Expr) -> bool:
    calls = {function_name(call) for call in query.find_all(exp.Func)}
    return bool(_CLOCKS & (calls | {column.name.upper() for column in query.find_all(exp.Column)} - {"TODAY", "NOW"}))
