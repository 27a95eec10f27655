"""The keys by which a query's result falls into parts that do not depend on each other.

Limit the tables of such a key to some of its values, and the query returns exactly its rows for those values.

>>> query = Query("FROM t JOIN u ON u.k = t.a QUALIFY COUNT(*) OVER (PARTITION BY t.a) > 1", example_dialect)
>>> (key,) = Locality(query, lambda table: {"t": ["a", "b"], "u": ["k"]}[table.name]).keys(query.tree)
>>> [(member.table.name, member.value) for member in key.members]
[('t', 'a'), ('u', 'k')]
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from dwh_checks.suite.sql import shape
from dwh_checks.suite.sql.query import Query
from dwh_checks.suite.sql.tables import is_table
from dwh_checks.suite.sql.widening import calls_only_known

_CLAUSES = {"with_", "expressions", "from_", "joins", "laterals", "where", "group", "having", "qualify", "windows"}
_CLAUSES |= {"distinct", "order", "hint"}
_NOT_OF_ONE_ROW = (exp.Query, exp.AggFunc, exp.Window, exp.Star, exp.Columns, exp.Lambda, exp.PositionalColumn)

_Term = tuple[int, str] | exp.Expr
"""A column of one of a SELECT's sources, or any other expression in that SELECT."""


class Member(NamedTuple):
    """Where one table holds a key."""

    table: exp.Table
    value: str | exp.Expr | None
    """A column's lower-case name, or an expression over the table's row. None if each row is a part of its own."""


class Key(NamedTuple):
    drivers: tuple[Member, ...]
    """These must all be limited."""
    partners: tuple[Member, ...] = ()
    """Any of these may be limited too, since their other rows match nothing."""
    names: frozenset[str] = frozenset()
    """The result columns that hold the key."""

    @property
    def members(self) -> tuple[Member, ...]:
        return self.drivers + self.partners

    @property
    def is_row(self) -> bool:
        return all(driver.value is None for driver in self.drivers)


class Locality:
    """`columns` gives the names of a real table's columns. With `traces_only`, a key is any value that is passed on."""

    def __init__(self, query: Query, columns: Callable[[exp.Table], Sequence[str]], traces_only: bool = False) -> None:
        self._query, self._columns, self._traces_only = query, columns, traces_only
        self._outermost = set(map(id, shape.united(query.tree))) if query.tree else set()
        self._keys: dict[int, list[Key]] = {}
        self._known_names: dict[int, list[str] | None] = {}

    def keys(self, node: exp.Expr) -> list[Key]:
        """The keys of a query, or of a source after FROM."""
        if id(node) not in self._keys:
            self._keys[id(node)] = list(self._find(node))
        return self._keys[id(node)]

    def own_conditions(self, table: exp.Table) -> list[exp.Expr]:
        """The parts of the WHERE beside a table that look at its row alone."""
        select = table.parent_select
        where = select.args.get("where") if select else None
        return [part for part in (shape.operands(where.this, exp.And) if where else ()) if self._is_over(part, table)]

    def _find(self, node: exp.Expr) -> Iterator[Key]:
        if any(node.args.get(clause) for clause in ("limit", "offset", "sample", "pivots", "by_name")):
            return
        if isinstance(node, exp.Select):
            yield from self._of_select(node)
        elif isinstance(node, exp.SetOperation):
            yield from self._of_set_operation(node)
        elif inner := shape.definition(node):
            before, after = self._names(inner), self._names(node)
            if shape.read_once(node):
                yield from (key._replace(names=_moved(key.names, before, after)) for key in self.keys(inner))
        elif isinstance(node, exp.Table) and (names := self._names(node)):
            yield Key((Member(node, None),))
            yield from (Key((Member(node, name),), names=frozenset([name])) for name in names)

    def _of_set_operation(self, node: exp.SetOperation) -> Iterator[Key]:
        own, other = self._names(node.this), self._names(node.expression)
        for key in self.keys(node.this):
            there = _moved(key.names, own, other) if own and other else frozenset()
            match = next((each for each in self.keys(node.expression) if each.names & there), None)
            if isinstance(node, exp.Union) and match:
                names = key.names & _moved(match.names, other, own)
                yield Key(key.drivers + match.drivers, key.partners + match.partners, names)
            elif key.names and not isinstance(node, exp.Union):
                yield key._replace(partners=key.partners + (match.members if match else ()))

    def _of_select(self, select: exp.Select) -> Iterator[Key]:
        sources, hiding = shape.sources(select), [*select.expressions, *filter(None, [select.args.get("qualify")])]
        is_plain = {name for name, value in select.args.items() if value} <= _CLAUSES and _keeps_left_rows(select)
        if not (sources and is_plain and all(calls_only_known(part, self._query.dialect) for part in hiding)):
            return
        first, groupings = sources[0], [] if self._traces_only else list(_groupings(select))
        starts: list[tuple[Key, set[_Term]]] = [
            (key, {(id(first), name) for name in key.names}) for key in self.keys(first)
        ]
        if isinstance(first, exp.Table) and not shape.definition(first) and starts:
            values = (_aliased(value, select) for values in (*groupings, select.expressions) for value in values)
            computed = (value for value in values if not isinstance(value, exp.Column) and self._is_over(value, first))
            starts += [(Key((Member(first, value),)), {value}) for value in dict.fromkeys(computed)]
        for key, equal in starts:
            partners = tuple(self._partners(select, equal))
            names = self._holding(select, equal)
            # DISTINCT merges rows, but in the result itself it does not matter which of them a row came from.
            stays_apart = names or not select.args.get("distinct") or (key.is_row and id(select) in self._outermost)
            if stays_apart and all(equal & {self._term(value, select) for value in values} for values in groupings):
                yield Key(key.drivers, key.partners + partners, names)

    def _partners(self, select: exp.Select, equal: set[_Term]) -> Iterator[Member]:
        """The tables that are joined to, or searched for, one of the `equal` terms. Those grow by an inner join's."""
        found: dict[int, tuple[Member, ...]] = {}
        for one, other, source, is_inner in self._equalities(select):
            if one in equal and isinstance(other, tuple) and other[0] == id(source):
                found.setdefault(id(source), self._members(source, other[1]))
                equal |= {other} if is_inner else set()
        for inner in (node for node in shape.own_nodes(select) if isinstance(node, exp.Query) and node is not select):
            if inner.find_ancestor(exp.From, exp.Join, exp.With, exp.Lateral, exp.Select) is select:
                found |= self._searched(inner, select, equal)
        return (member for members in found.values() for member in members)

    def _searched(self, query: exp.Expr, select: exp.Select, equal: set[_Term]) -> dict[int, tuple[Member, ...]]:
        found, inner = {}, query.unnest()
        if isinstance(test := query.parent, exp.In) and query.arg_key == "query" and _only_admits(test):
            values = test.this.expressions if isinstance(test.this, exp.Tuple) else [test.this]
            for value, name in zip(values, self._names(inner) or (), strict=False):
                if self._term(value, select) in equal:
                    found[id(inner)] = self._members(inner, name)
        elif isinstance(inner, exp.Select) and _keeps_left_rows(inner):
            for one, other in _equal_sides(inner.args.get("where")):
                is_outer = all(self._source_of(column, inner) is None for column in one.find_all(exp.Column))
                is_known = all(map(self._names, shape.sources(inner)))
                source = self._source_of(other, inner) if isinstance(other, exp.Column) else None
                if is_outer and is_known and source and self._term(one, select, aliases=False) in equal:
                    found[id(source)] = self._members(source, other.name.lower())
        return found

    def _equalities(self, select: exp.Select) -> Iterator[tuple[_Term, _Term, exp.Expr, bool]]:
        """Two equal terms, the source that may be limited by that, and whether they are equal in every result row."""
        first, *others = shape.sources(select)
        for join in select.args.get("joins", ()):
            is_inner = not join.side and join.kind not in ("ANTI", "SEMI")
            for name in (each.name.lower() for each in join.args.get("using") or ()):
                yield (id(first), name), (id(join.this), name), join.this, is_inner
            for one, other in _equal_sides(join.args.get("on")):
                yield self._term(one, select, False), self._term(other, select, False), join.this, is_inner
        for source in others:
            for one, other in _equal_sides(select.args.get("where")):
                yield self._term(one, select, False), self._term(other, select, False), source, True

    def _members(self, source: exp.Expr, name: str) -> tuple[Member, ...]:
        return next((key.members for key in self.keys(source) if name in key.names), ())

    def _holding(self, select: exp.Select, equal: set[_Term]) -> frozenset[str]:
        """The result columns that are one of the terms."""
        found = set()
        for value in select.expressions:
            if not value.is_star:
                found |= {value.output_name.lower()} if self._term(value.unalias(), select, False) in equal else set()
            else:
                starred = set(map(id, shape.sources_of(value, select)))
                found |= {term[1] for term in equal if isinstance(term, tuple) and term[0] in starred}
        names = self._names(select) or []
        return frozenset(name for name in found if name and names.count(name) == 1)

    def _term(self, value: exp.Expr, select: exp.Select, aliases: bool = True) -> _Term:
        """With `aliases`, a name may be that of a result column. One that could mean both is equal to nothing."""
        value = value.unnest()
        source = self._source_of(value, select) if isinstance(value, exp.Column) else None
        if aliases and (meant := _aliased(value, select)) is not value:
            term = self._term(meant, select, False)
            return term if source is None or term == (id(source), value.name.lower()) else exp.null()
        return (id(source), value.name.lower()) if source else value

    def _source_of(self, column: exp.Column, select: exp.Select) -> exp.Expr | None:
        sources = shape.sources(select)
        if column.table:
            named = [source for source in sources if source.alias_or_name.lower() == column.table.lower()]
            return named[0] if len(named) == 1 else None
        return next((source for source in sources if column.name.lower() in (self._names(source) or ())), None)

    def _is_over(self, value: exp.Expr, table: exp.Table) -> bool:
        """True for an expression that gives the same value for the same row of the table, wherever it stands."""
        columns, select = list(value.find_all(exp.Column)), table.parent_select
        if select is None or not columns or value.find(*_NOT_OF_ONE_ROW) or shape.is_volatile(value):
            return False
        return all(self._source_of(column, select) is table for column in columns)

    def _names(self, node: exp.Expr) -> list[str] | None:
        """The lower-case names of the columns of a query or a source, in order. None if they cannot be told."""
        if id(node) not in self._known_names:
            self._known_names[id(node)] = self._find_names(node)
        return self._known_names[id(node)]

    def _find_names(self, node: exp.Expr) -> list[str] | None:
        if node.args.get("pivots") or node.args.get("by_name"):
            return None
        if isinstance(node, exp.SetOperation):
            return self._names(node.this)
        if isinstance(node, exp.Select):
            parts = [self._expanded(value, node) for value in node.expressions]
            return None if None in parts else [name for part in parts for name in part or ()]
        if (inner := shape.definition(node)) is None:
            if isinstance(node, exp.Table) and is_table(node) and not node.alias_column_names:
                return [name.lower() for name in self._columns(node)] or None
            return None
        names = self._names(inner)
        for renamed in (inner.parent.alias_column_names if inner.parent else [], node.alias_column_names):
            names = names and [*map(str.lower, renamed), *names[len(renamed) :]]
        return names

    def _expanded(self, value: exp.Expr, select: exp.Select) -> list[str] | None:
        if not value.is_star:
            return None if value.find(exp.Columns) else [value.output_name.lower()]
        parts = [self._names(source) for source in shape.sources_of(value, select)]
        shares_columns = isinstance(value, exp.Star) and any(
            join.args.get("using") or join.method or join.kind in ("ANTI", "SEMI")
            for join in select.args.get("joins", ())
        )
        is_changed = any(any(star.args.values()) for star in value.find_all(exp.Star))
        if not parts or None in parts or shares_columns or is_changed or select.args.get("laterals"):
            return None
        return [name for part in parts for name in part or ()]


def _groupings(select: exp.Select) -> Iterator[list[exp.Expr]]:
    """For each clause that compares rows with each other, the expressions within which it does so."""
    if shape.is_aggregated(select):
        yield shape.group_keys(select)
    yield from shape.window_keys(select)
    if (distinct := select.args.get("distinct")) and (on := distinct.args.get("on")):
        yield on.expressions


def _aliased(value: exp.Expr, select: exp.Select) -> exp.Expr:
    """The expression that an alias of the SELECT stands for. Any other value stands for itself."""
    is_name = isinstance(value, exp.Column) and not value.table
    named = (each for each in select.expressions if is_name and each.alias.lower() == value.name.lower())
    return next(named, value).unalias()


def _equal_sides(clause: exp.Expr | None) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    """The sides of each `=` that must hold for the condition to be true, both ways round."""
    condition = clause.this if isinstance(clause, exp.Where) else clause
    for test in shape.operands(condition, exp.And) if condition else ():
        if isinstance(test, exp.EQ):
            yield from ((test.left.unnest(), test.right.unnest()), (test.right.unnest(), test.left.unnest()))


def _keeps_left_rows(select: exp.Select) -> bool:
    """Each result row comes from one row of the first source, and no join depends on that source's other rows."""
    joins = select.args.get("joins", ())
    return not any(join.side in ("RIGHT", "FULL") or join.method == "POSITIONAL" for join in joins)


def _only_admits(test: exp.Expr) -> bool:
    """True where NULL and FALSE have the same effect."""
    parent = test.parent
    while isinstance(parent, exp.And | exp.Or | exp.Paren):
        parent = parent.parent
    return isinstance(parent, exp.Where)


def _moved(names: frozenset[str], before: list[str] | None, after: list[str] | None) -> frozenset[str]:
    """The names that stand in the same places of another list of columns."""
    pairs = zip(before or (), after or (), strict=False)
    return frozenset(new for old, new in pairs if old in names and new and (after or []).count(new) == 1)
