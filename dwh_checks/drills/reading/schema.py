"""The tables behind a check, as the warehouse's catalog describes them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sqlglot import exp

from dwh_checks.drills.reading.fields import Field, fields_of
from dwh_checks.engines.protocol import EngineError
from dwh_checks.evaluation.access import views
from dwh_checks.evaluation.access.listing import stored_name
from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.evaluation.scopes.scope import Overlays
from dwh_checks.suite.check import Check
from dwh_checks.suite.sql.query import Query
from dwh_checks.suite.sql.tables import TableName, is_table, reads_files, references, tables_read

_MAX_REFERENCES = 60
"""A view that unfolds to more tables than this is not followed."""


@dataclass(frozen=True, eq=False)
class Constraint:
    """A rule that the warehouse enforces."""

    query: Query
    """For the rows that it would refuse."""
    fields: tuple[Field, ...]

    @property
    def is_unique(self) -> bool:
        return self.query.tree is not None and self.query.tree.find(exp.Group) is not None

    def __str__(self) -> str:
        table = self.fields[0].table
        return f"{table} ({', '.join(field.name for field in self.fields if field.table == table)})"


class Schema:
    """Faults go into stored tables. A view or a generated column is then computed from them, as the engine would."""

    def __init__(self, check: Check, warehouse: Warehouse, *, see_through: bool = True) -> None:
        """Without `see_through`, a view or a generated column counts as stored."""
        self._warehouse, self._see_through = warehouse, see_through
        self.lists = {codes.name.lower(): codes for codes in check.lists}
        self.stored: dict[TableName, list[Field]] = {}
        self.definitions: dict[TableName, Query] = {}
        """Each comes after those that it reads. One for generated columns reads its own stored table."""
        self.closed_views: list[TableName] = []
        """Views that count as stored, although their SQL may rule a fault out."""
        self._spellings: dict[TableName, TableName] = {}
        self._sizes: dict[TableName, int] = {}
        for table in (*check.reads, check.table):
            self._add(self.name(table))
        found = {query: self._constraint(query) for table in self.stored for query in self._constraint_queries(table)}
        self.constraints = [constraint for constraint in found.values() if constraint]

    def name(self, table: TableName) -> TableName:
        """The one name by which a table goes in a drill: `orders` may also be written `main.orders`."""
        located = self._warehouse.tables.locate(table)
        if located not in self._spellings:
            self._spellings[located] = stored_name(located, self._warehouse)
        return self._spellings[located]

    def overlays(self, stored: Mapping[TableName, str]) -> Overlays:
        """These stand-ins for stored tables under each of their names, and with what is computed from them."""
        found = dict(stored)

        def spelt() -> Overlays:
            return {written: found[table] for written, table in self._spellings.items() if table in found}

        for table, definition in self.definitions.items():
            found[table] = f"({self._warehouse.overlaid(spelt()).tables.resolve(definition)}\n)"
        return spelt()

    def constraints_on(self, fields: Iterable[Field]) -> list[Constraint]:
        """Those that bear on these fields, directly or through other fields. The rest could be met whatever happens."""
        reached = set(fields)
        while more := [each for each in self.constraints if reached & set(each.fields) and set(each.fields) - reached]:
            reached.update(field for each in more for field in each.fields)
        return [each for each in self.constraints if reached & set(each.fields)]

    def _add(self, table: TableName) -> None:
        if table in self._sizes:
            return
        self._sizes[table] = 1
        definition, is_open = self._warehouse.facts.once(("definition", table), lambda: self._definition(table))
        tree = definition.tree if definition and is_open and self._see_through else None
        reads = [self.name(TableName.of(reference)) for reference in references(tree)] if tree else []
        for other in reads:
            self._add(other)
        size = sum(self._sizes[other] for other in reads)
        if definition and 0 < size <= _MAX_REFERENCES:
            self.definitions[table], self._sizes[table] = definition, size
        elif definition and self._see_through and not _only_passes_rows_on(definition):
            self.closed_views.append(table)
        if table not in self.definitions or table in reads:
            self.stored[table] = fields_of(table, self._warehouse)

    def _definition(self, table: TableName) -> tuple[Query | None, bool]:
        """The table's SQL, if it has any, and whether that can be run on other rows."""
        tables = self._warehouse.tables
        query = views.definition(table, self._warehouse, materialised=True)
        if query is None or query.tree is None or reads_files(query.tree):
            return query, False
        try:
            for other in tables_read(query):
                self._warehouse.statements.fetch(f"SELECT * FROM {tables.name(other)} AS _table", 0)
        except EngineError:  # a role may read a view, and not its tables
            return query, False
        return query, True

    def _constraint_queries(self, table: TableName) -> list[Query]:
        engine, name = self._warehouse.engine, self._warehouse.tables.name(table)
        return self._warehouse.facts.once(
            ("constraints", name), lambda: [Query(sql, engine.dialect) for sql in engine.constraints(name)]
        )

    def _constraint(self, query: Query) -> Constraint | None:
        """A foreign key with a table that the check does not read rules nothing out: that table could change too."""
        tables = [self.name(table) for table in tables_read(query)]
        if not self.stored.keys() >= set(tables):
            return None
        words = {token.text.lower() for token in query.tokens}
        fields = tuple(field for table in tables for field in self.stored[table] if field.name.lower() in words)
        return Constraint(query, fields) if fields else None


def _only_passes_rows_on(view: Query) -> bool:
    tree = view.tree
    if not isinstance(tree, exp.Select) or len(list(tree.find_all(exp.Select))) > 1:
        return False
    clauses = {name for name, clause in tree.args.items() if clause}
    is_plain = all(isinstance(value.unalias(), exp.Column | exp.Star) for value in tree.expressions)
    computes_rows = any(not is_table(table) for table in tree.find_all(exp.Table)) and not reads_files(tree)
    return is_plain and clauses <= {"expressions", "from_"} and not computes_rows
