"""An engine as one run sees it: names resolved, a time limit, and each fact about a table asked for once."""

import copy
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar

from sqlglot import exp

from dwh_checks.engines.protocol import Column, Engine, EngineError, Namespace, Rows, TimeLimitError
from dwh_checks.evaluation.result import CannotJudge
from dwh_checks.evaluation.settings import Settings
from dwh_checks.suite.check import Check
from dwh_checks.suite.sql import shape
from dwh_checks.suite.sql.query import Query, quote
from dwh_checks.suite.sql.tables import TableName, reads_files, replace_tables

T = TypeVar("T")
Overlays = Mapping[TableName, str]
"""Bracketed queries that stand in for tables."""


class Warehouse:
    def __init__(self, engine: Engine, settings: Settings) -> None:
        self.engine, self.settings, self.dialect = engine, settings, engine.dialect
        self.overlays: Overlays = {}
        self._deadline = float("inf")
        self._namespace: Namespace | None = None
        self._known: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}
        self._cancelled = threading.Event()

    def timed(self, check: Check | None = None) -> "Warehouse":
        """The same warehouse for one check or screen, whose time starts now."""
        view = copy.copy(self)
        view._deadline = time.monotonic() + self.settings.timeout
        if check and check.query.tree is None:
            schemas = [self.locate(table).schema for table in (*check.reads, check.table) if not table.schema]
            namespace = Namespace(self.settings.catalog, next(iter(schemas), self.settings.schema))
            view._namespace = namespace if any(namespace) else None
        return view

    def overlaid(self, overlays: Overlays) -> "Warehouse":
        view = copy.copy(self)
        view.overlays = {self.locate(table): sql for table, sql in overlays.items()}
        return view

    def locate(self, table: TableName) -> TableName:
        default = self.engine.default_schema if self.settings.catalog else None
        schema = table.schema or self.settings.schemas.get(str(table)) or self.settings.schema or default
        return TableName(schema, table.name)

    def name(self, table: TableName) -> str:
        """The table's full name, quoted."""
        catalog = f"{quote(self.settings.catalog, self.dialect)}." if self.settings.catalog else ""
        return catalog + self.locate(table).sql(self.dialect)

    def source(self, table: TableName, condition: str | None = None) -> str:
        """What to write after FROM to read the table: its name, its snapshot or its overlay."""
        source = self.overlays.get(self.locate(table)) or self.name(table)
        if self.settings.as_of and self.locate(table) not in self.overlays:
            source = self.engine.snapshot(source, self.settings.as_of)
        return f"(SELECT * FROM {source} AS _table WHERE {condition})" if condition else source

    def resolve(self, query: Query, check: Check | None = None) -> str:
        """The SQL to run: `query` with this run's tables, and with the check's lists and partition."""
        if self.settings.as_of and (query.tree is None or reads_files(query.tree)):
            raise CannotJudge("A snapshot needs SQL that sqlglot can parse, and that reads tables and not files.")
        lists = {codes.name.lower(): codes for codes in check.lists} if check else {}
        limited = [id(table) for table in shape.drivers(query.tree)] if query.tree and check and check.partition else []

        def replacement(reference: exp.Table) -> str | None:
            table = TableName.of(reference)
            if not table.schema and str(table) in lists:
                return lists[str(table)].sql(
                    self.dialect, {c.name.lower() for c in reference.root().find_all(exp.Column)}
                )
            condition = check.partition if check and table == check.table and id(reference) in limited else None
            source = self.source(table, condition)
            return None if source == table.sql(self.dialect) else source

        return replace_tables(query, replacement)

    def fetch(self, sql: str, limit: int) -> Rows:
        if self._cancelled.is_set():
            raise EngineError("The run was cancelled.")
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeLimitError
        return self.engine.fetch(sql, limit, left, self._namespace)

    def row(self, sql: str) -> tuple[Any, ...]:
        """The answer of a query that returns exactly one row."""
        if len(rows := self.fetch(sql, 1).values) != 1:
            raise EngineError("The engine returned no row for a query that always has one.")
        return rows[0]

    def count(self, sql: str) -> int:
        return int(self.row(f"SELECT COUNT(*) FROM (\n{sql}\n) AS _rows")[0])

    def counts(self, wanted: Iterable[str], with_clause: str = "") -> dict[str, int]:
        """The number of rows of each query, from one statement."""
        queries = list(dict.fromkeys(wanted))
        union = "\nUNION ALL ".join(f"SELECT {n}, COUNT(*) FROM (\n{sql}\n) AS _rows" for n, sql in enumerate(queries))
        found = dict(self.fetch(with_clause + union, len(queries)).values) if queries else {}
        return {sql: int(found[n]) for n, sql in enumerate(queries)}

    def result_columns(self, sql: str) -> list[Column]:
        return self.fetch(sql, 0).columns if self._namespace else self.engine.columns(sql)

    def columns(self, table: TableName) -> list[Column]:
        sql = f"SELECT * FROM {self.overlaid({}).source(table)} AS _table"
        return self.once(("columns", sql), lambda: self.engine.columns(sql))

    def exists(self, table: TableName) -> bool:
        return self.once(("exists", table), lambda: self.engine.has_table(self.name(table)))

    def tested_rows(self, check: Check, counted: int | None = None) -> int:
        """`counted` is the number from a scan that had to be made anyway."""
        sql = f"SELECT COUNT(*) FROM {self.source(check.table, check.partition)} AS _table"
        return self.once(sql, lambda: int(self.row(sql)[0]) if counted is None else counted)

    def once(self, key: Hashable, find: Callable[[], T]) -> T:
        """Find a fact for the first thread that asks, and keep it until the run ends."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._known:
                self._known[key] = find()
            found: T = self._known[key]
            return found

    def cancel(self) -> None:
        self._cancelled.set()
        self.engine.cancel()
