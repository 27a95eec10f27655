"""Queries on the tables that were read from files."""

import re
from collections.abc import Sequence
from pathlib import Path

import duckdb

from dwh_checks.engines.duckdb import DuckDBEngine
from dwh_checks.engines.duckdb.engine import Read
from dwh_checks.engines.files.readers.parquet import with_row_ids
from dwh_checks.engines.files.types.columns import Columns
from dwh_checks.engines.files.types.fitting import cures, fitted
from dwh_checks.engines.files.types.two_spellings import other_reading
from dwh_checks.engines.protocol import EngineError, Namespace, OtherReading
from dwh_checks.suite.check import Check
from dwh_checks.suite.lists import CodeList
from dwh_checks.suite.sql.query import Query
from dwh_checks.suite.sql.tables import TableName

_ABOUT_TYPES = re.compile("VARCHAR|convert string|field format|field value|No function matches|Cannot compare")


class FileEngine(DuckDBEngine):
    """Also a `FileSource`."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, columns: Columns, source: str) -> None:
        self._columns = columns
        self._in_place = [table for table in columns.tables.values() if table.parquet]
        super().__init__(connection, exclusive=True)
        self.source = source

    def row_number(self, table: str) -> str | None:
        *place, name = table.split(".")
        found = self._columns.table(TableName(place.pop() if place else None, name, *place[-1:]))
        return "rowid" if found and found.has_row_numbers else None

    def fitted(self, query: Query, lists: Sequence[CodeList]) -> Query:
        return fitted(query, lists, self._columns) if self._columns.found else query

    def other_reading(self, check: Check) -> OtherReading | None:
        return other_reading(check, self._columns) if self._columns.unsettled else None

    def misfits(self, table: TableName) -> dict[str, str]:
        return found.misfits if (found := self._columns.table(table)) else {}

    def frame(self, table: TableName) -> object:
        """The table's rows as Arrow, for another engine."""
        return self._run(lambda cursor: cursor.sql(f"FROM {table.sql(self.dialect)}").to_arrow_table())

    def place(self, table: TableName, number: int) -> tuple[str, int] | None:
        if not (found := self._columns.table(table)) or len(found.rows) == 1:
            return None
        path, row = found.place(number)
        return str(path), row

    def row_counts(self, table: TableName) -> dict[Path, int]:
        return found.rows if (found := self._columns.table(table)) else {}

    def _query[T](self, sql: str, clause: str, read: Read[T], timeout: float, namespace: Namespace | None) -> T:
        try:
            numbered = with_row_ids(sql, self._columns.table) if self._in_place and "rowid" in sql else sql
            return super()._query(numbered, clause, read, timeout, namespace)
        except EngineError as error:
            cause = str(error).partition("\n")[0]
            if cause.startswith("Out of Memory"):
                raise EngineError(f"{cause}\nGive the run more, such as --memory 4GB.") from None
            if cause.startswith("Catalog Error: Table"):
                cure = "Give its file with --file TABLE=PATH, or put SCHEMA.TABLE.csv in the --files folder."
                raise type(error)(f"{cause}\n{cure}") from None
            if _ABOUT_TYPES.search(cause) and (found := cures(sql, self._columns)):
                raise type(error)("\n".join([cause, *found])) from None
            raise
        finally:
            for table in self._in_place:
                table.refuse_changes()
