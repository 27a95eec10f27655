"""One check's failing rows in one scope. Every count and every row that is shown comes through here."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from typing import Any

from sqlglot import exp

from dwh_checks.dialects import Column
from dwh_checks.engines.protocol import EngineError, TakeBatch
from dwh_checks.evaluation import masking
from dwh_checks.evaluation.access.file_sources import file_source
from dwh_checks.evaluation.access.transactions import values_may_raise
from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.evaluation.result import CannotJudge, Reads, Row
from dwh_checks.evaluation.rows.known import Matching, Tally
from dwh_checks.evaluation.rows.one_pass import rows_counted
from dwh_checks.evaluation.rows.row_numbers import FILE_ROW, numbered
from dwh_checks.evaluation.rows.values import as_rows, unique_names
from dwh_checks.evaluation.scopes.scoped import scoped_sql
from dwh_checks.suite.check import Check
from dwh_checks.suite.known_rows import KnownRows
from dwh_checks.suite.sql import shape
from dwh_checks.suite.sql.query import Query
from dwh_checks.suite.sql.tables import TableName


class FailingRows:
    """The rows of a check's rule, or of another `query` of that check, less any that are `known`."""

    def __init__(
        self, check: Check, warehouse: Warehouse, query: Query | None = None, known: KnownRows | None = None
    ) -> None:
        self._check, self._warehouse, self._query, self._known = check, warehouse, query or check.rule, known
        self.sql, self.reads = scoped_sql(self._query, check, warehouse)
        self.tally: Tally | None = None
        if known:
            matching = Matching(self._query, check, known, warehouse)
            tally = matching.tally()
            if tally.known and self.reads in (Reads.NEW_ROWS, Reads.GROUPS):  # or each partition would excuse as many
                matching = Matching(self._query, check, known, warehouse, is_shared=True)
                tally = matching.tally()
            self.sql, self.tally = matching.new_rows_sql, tally
            self.remember_count(self.tally.new)

    @cached_property
    def count(self) -> int:
        return self._warehouse.statements.count(self.sql) if self._counted is None else self._counted

    def remember_count(self, count: int) -> None:
        """Keep the number from a scan that had to be made anyway, for the rest of the run."""
        self._warehouse.facts.once(("count", self.sql), lambda: count)

    def of(self, query: Query) -> "FailingRows":
        """The rows of another query of the same check, on the same tables."""
        return FailingRows(self._check, self._warehouse, query)

    def first(self, limit: int) -> list[Row]:
        """The first rows, masked, or none if `withheld`. Ask before `count`, which this may find on its way."""
        if not limit or self._counted == 0:
            return []
        if not (masking.masks(self._check, self._warehouse) or self._numbered or self._known):
            return self._first_as_they_are(limit)
        if not self.count or self.withheld:
            return []
        keeps_own_order = not self._known and (self._query.tree is None or self._query.tree.args.get("order"))
        order = "" if keeps_own_order or not self.order else f" ORDER BY {self.order}"
        return self.rows(
            self._warehouse.statements.fetch(f"SELECT {self.visible} FROM {self.source}{order}", limit).values
        )

    def stream(self, expected: int, take: TakeBatch) -> None:
        """Give every row to `take`, with the columns and masks of `first`, within a time limit of its own.

        Raises:
            CannotJudge: The rows must stay in the warehouse, or reading them could abort the caller's transaction.
        """
        warehouse = self._warehouse = self._warehouse.timed(self._check)
        if not warehouse.settings.sample_size:
            raise CannotJudge("With a sample size of 0, no value leaves the warehouse.")
        if self.withheld:
            raise CannotJudge(f"They are withheld: {masking.why_withheld(self._check, warehouse)}.")
        is_untried = expected > warehouse.settings.sample_size or self._check.group_by
        if (
            not warehouse.engine.survives_errors
            and is_untried
            and values_may_raise(self._query, self._check, warehouse)
        ):
            raise CannotJudge(
                "A value that the query computes may raise an error, which would abort your open transaction. Select "
                "plain columns of tables, or run the checks outside the transaction."
            )
        cells = {name: f"c{number}" for number, name in enumerate(self._names)}
        cells = self._place_sql(cells.pop(FILE_ROW)) | cells if self.row_number else cells
        named = ", ".join(f"{cell} AS {warehouse.dialect.quote(name)}" for name, cell in cells.items())
        sql = f"SELECT {named} FROM (SELECT {self.visible} FROM {self.source}) AS _visible"
        warehouse.statements.stream(sql, expected, take)

    @property
    def withheld(self) -> bool:
        """True if no value may be shown, because it cannot be told where masked ones end up."""
        return self._hidden is None

    def includes(self, other: "FailingRows") -> bool:
        """True if each of the other's rows is one of these, as often as it comes. JSON and the like count as text."""
        dialect, found = self._warehouse.dialect, self._warehouse.statements.result_columns(self.sql)
        columns = [Column(f"c{n}", column.type, column.type_sql) for n, column in enumerate(found)]
        values = ", ".join(dialect.ordered(c) or dialect.render("CAST({c} AS TEXT)", c=c.name) for c in columns)
        names = ", ".join(column.name for column in columns)
        sides = (f"SELECT {values} FROM (\n{rows.sql}\n) AS _side({names})" for rows in (other, self))
        return not self._warehouse.statements.count(" EXCEPT ALL ".join(sides))

    # For queries that pick from the rows.

    @cached_property
    def source(self) -> str:
        """What to write after FROM. The table is `_failing`, and its columns are c0, c1 and so on."""
        return f"(\n{self._shown[1]}\n) AS _failing({', '.join(f'c{n}' for n in range(len(self._names)))})"

    def column(self, name: str) -> str:
        names = [other.lower() for other in self._names]
        if name.lower() not in names:
            raise CannotJudge(f"The query does not return {name}. Add it to the SELECT list.")
        return f"c{names.index(name.lower())}"

    def is_hidden(self, name: str) -> bool:
        return self._hidden is None or self._hidden[int(self.column(name)[1:])]

    @property
    def row_number(self) -> str | None:
        """The column with each row's place in the file that it was read from, if there is one."""
        return None if self._shown[0] is self._query else self.column(FILE_ROW)

    @property
    def visible(self) -> str:
        """A SELECT list of all the columns, with the masked ones replaced."""
        hidden = self._hidden or [True] * len(self._names)
        return ", ".join(f"'{masking.MASKED}' AS c{n}" if hide else f"c{n}" for n, hide in enumerate(hidden))

    @property
    def order(self) -> str | None:
        """The file's ORDER BY as far as it names result columns, or else the order of rows in a file."""
        order = self._query.tree.args.get("order") if self._query.tree else None
        terms = []
        for term in order.expressions if order else ():
            key = term.this
            if key.is_int or (isinstance(key, exp.Column) and key.name.lower() in map(str.lower, self._names)):
                column = f"c{key.to_py() - 1}" if key.is_int else self.column(key.name)
                nulls = "FIRST" if term.args.get("nulls_first") else "LAST"
                terms.append(f"{column} {'DESC' if term.args.get('desc') else 'ASC'} NULLS {nulls}")
        return ", ".join(terms) if order else self.row_number

    def rows(self, values: Iterable[Sequence[Any]]) -> list[Row]:
        """The rows for values that were selected as `visible`."""
        rows = as_rows(self._names, values)
        return [self._place(row.pop(FILE_ROW)) | row for row in rows] if self.row_number else rows

    @property
    def _counted(self) -> int | None:
        count: int | None = self._warehouse.facts.get(("count", self.sql))
        return count

    def _place(self, number: int | None) -> Row:
        """Where a row stands in its file, and in which file if the table has several."""
        files, tree = file_source(self._warehouse.engine), self._query.tree
        place = files.place(TableName.of(shape.drivers(tree)[0]), number) if files and tree and number else None
        return {"file_name": place[0], FILE_ROW: place[1]} if place else {FILE_ROW: number}

    def _place_sql(self, number: str) -> dict[str, str]:
        """`_place`, for the engine to work out."""
        files, tree, literal = file_source(self._warehouse.engine), self._query.tree, self._warehouse.dialect.literal
        counts = files.row_counts(TableName.of(shape.drivers(tree)[0])) if files and tree else {}
        if len(counts) < 2:
            return {FILE_ROW: number}
        ends = dict(zip(counts, accumulate(counts.values()), strict=True))
        names = " ".join(f"WHEN {number} <= {end} THEN {literal(str(path))}" for path, end in ends.items())
        rows = " ".join(f"WHEN {number} <= {end} THEN {number} - {end - counts[path]}" for path, end in ends.items())
        return {"file_name": f"CASE {names} END", FILE_ROW: f"CASE {rows} END"}

    def _first_as_they_are(self, limit: int) -> list[Row]:
        tree, fetch, dialect = self._query.tree, self._warehouse.statements.fetch, self._warehouse.dialect
        if tree and self._counted is None and limit < (most := rows_counted(tree, lambda: self._names)):
            order = tree.args.get("order") and self.order
            renamed = f"({', '.join(f'c{n}' for n in range(len(self._names)))}) ORDER BY {order}" if order else ""
            buffered = f"{dialect.first_rows(self.sql, most)} AS _buffered{renamed}"
            first = fetch(f"SELECT *, COUNT(*) OVER {dialect.all_rows} AS {dialect.quote('*')} FROM {buffered}", limit)
            columns, values = self._shown[2] if order else first.columns[:-1], [row[:-1] for row in first.values]
            seen = first.values[0][-1] if values else 0
        else:
            first = fetch(self.sql, limit)
            columns, values, seen, most = first.columns, first.values, len(first.values), limit
        self.count = seen if seen < most else max(seen, self.count)
        return as_rows((column.name for column in columns), values)

    @cached_property
    def _numbered(self) -> Query | None:
        return numbered(self._query, self._warehouse)

    @cached_property
    def _shown(self) -> tuple[Query, str, list[Column]]:
        """The query to take values from, its SQL and its columns. It has row numbers if the engine takes them there."""
        if self._numbered:
            with suppress(EngineError):
                sql = FailingRows(self._check, self._warehouse, self._numbered, self._known).sql
                return self._numbered, sql, self._warehouse.statements.result_columns(sql)
        return self._query, self.sql, self._warehouse.statements.result_columns(self.sql)

    @cached_property
    def _names(self) -> list[str]:
        return unique_names(column.name for column in self._shown[2])

    @cached_property
    def _hidden(self) -> list[bool] | None:
        return masking.hidden_columns(self._check, self._shown[0], self._shown[2], self._warehouse)
