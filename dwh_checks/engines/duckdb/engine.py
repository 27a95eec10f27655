"""Queries on a DuckDB connection."""

import math
import re
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import date, datetime
from functools import cached_property
from typing import Any

import duckdb

from dwh_checks.dialects import Column, Dialect
from dwh_checks.dialects.duckdb import DUCKDB
from dwh_checks.engines.duckdb import catalog, frames
from dwh_checks.engines.frames import collected
from dwh_checks.engines.protocol import METADATA_TIMEOUT, Engine, EngineError, InvalidSql, Namespace, Rows, TakeBatch
from dwh_checks.engines.supervisor import StillRunning, Supervisor

Cursor = duckdb.DuckDBPyConnection
type Read[T] = Callable[[Cursor, str], T]

# Python's types would round these or overflow ('infinity', nanoseconds, months), so they travel as text.
_INEXACT = ("DATE", "TIME", "INTERVAL", "FLOAT", "BIGNUM")
# Arrow or Parquet would refuse these or change their values.
_STREAMED_AS_TEXT = re.compile(r"\b(INTERVAL|TIME WITH|UHUGEINT|BIGNUM|BIT|UNION|VARIANT|GEOMETRY|STRUCT(?!\())\b")
_BATCH_ROWS = 65_536
_INVALID = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException)
_GRACE = 3.0
"""Seconds to wait after an interrupt. A query that runs stops at once, and one that is being planned does not stop."""
_ABORTED = (
    "A check's query failed inside your open transaction, and DuckDB has aborted the transaction. A COMMIT would drop "
    "its changes without an error. Roll back, correct the cause, and load again."
)
_BLOCKED = (
    "A check's query ran past its time limit while DuckDB was planning it, which cannot be interrupted. Your "
    "connection is blocked until that ends, and an open transaction will then be aborted. Simplify the query."
)


class DuckDBEngine(Engine):
    name = f"DuckDB {duckdb.__version__}"
    dialect: Dialect = DUCKDB

    def __init__(self, connection: Cursor, *, exclusive: bool = False) -> None:
        """A connection that is `exclusive` to us gets a cursor for each query, so that several run at once.

        A caller's own is used as it is, because a cursor sees neither its temporary tables nor its open transaction.
        """
        self._connection, self._exclusive = connection, exclusive
        self._supervisor = Supervisor(_GRACE)
        self._one_at_a_time = threading.Lock()
        self.survives_errors = exclusive or not self._run(_is_in_a_transaction)
        where = "SELECT database_name, current_schema(), path, current_setting('threads') FROM duckdb_databases()"
        here = f"{where} WHERE database_name = current_database()"
        self.catalog, self.default_schema, path, threads = self.fetch(here, 1, METADATA_TIMEOUT).values[0]
        self.source = without_secrets(path or "in memory")
        self.concurrency = min(int(threads), 4) if exclusive else 1

    @property
    def is_idle(self) -> bool:
        """False while a statement runs, even one that we no longer wait for."""
        return self._supervisor.is_idle

    def fetch(self, sql: str, limit: int, timeout: float, namespace: Namespace | None = None) -> Rows:
        return self._query(sql, f"LIMIT {limit}", lambda cursor, query: _rows(cursor.sql(query)), timeout, namespace)

    def fetch_plain(
        self, sql: str, limit: int, timeout: float, namespace: Namespace | None = None
    ) -> list[tuple[Any, ...]]:
        """`sql` binds a query twice. A name that does not bind aborts a transaction only through `execute`."""

        def read(cursor: Cursor, query: str) -> list[tuple[Any, ...]]:
            return (cursor.execute(query) if self.survives_errors else cursor.sql(query)).fetchall()

        return self._query(sql, f"LIMIT {limit}", read, timeout, namespace)

    def columns(self, sql: str) -> list[Column]:
        return self._query(sql, "", lambda cursor, query: _columns(cursor.sql(query)), METADATA_TIMEOUT, None)

    def stream(
        self, sql: str, expected: int, take: TakeBatch, timeout: float, namespace: Namespace | None = None
    ) -> None:
        """Inside a caller's transaction there is no time limit, since an interrupt would abort it."""

        def read(cursor: Cursor, query: str) -> None:
            with closing(_batches(cursor.sql(query))) as batches:
                for batch in batches:
                    take(batch)

        self._query(sql, "", read, timeout if self.survives_errors else math.inf, namespace)

    def has_table(self, table: str) -> bool:
        return catalog.has_table(self, table)

    def needs_catalog(self, schema: str) -> bool:
        return schema.lower() in self._schemas_named_like_catalogs

    def constraints(self, table: str) -> list[str]:
        return catalog.constraint_queries(self, table)

    def definition(self, table: str) -> str | None:
        return catalog.definition(self, table)

    def register(self, frame: object, name: str, *, copy: bool) -> bool:
        self._exclusive, self.concurrency = False, 1  # no cursor would see it
        self._run(lambda connection: frames.register(connection, collected(frame), name, copy))
        return True

    def unregister(self, name: str) -> None:
        self._run(lambda connection: frames.unregister(connection, name))

    def cancel(self) -> None:
        self._supervisor.cancel()

    def close(self) -> None:
        """Close the connection, unless that would have to wait for a query that cannot be stopped."""
        if self.is_idle:
            self._connection.close()

    @cached_property
    def _schemas_named_like_catalogs(self) -> set[str]:
        return catalog.schemas_named_like_catalogs(self)

    def _query[T](self, sql: str, clause: str, read: Read[T], timeout: float, namespace: Namespace | None) -> T:
        # In brackets, DuckDB's binder refuses anything that writes.
        bracketed = f"SELECT * FROM (\n{sql}\n) {clause}"
        if namespace and not self.survives_errors:
            self._refuse_to_move(namespace)
            namespace = None

        def work(cursor: Cursor) -> T:
            if ";" in sql or not self.survives_errors:
                _refuse_second_statement(cursor, bracketed)
            if namespace:
                cursor.execute(f"USE {'.'.join(DUCKDB.quote(part) for part in namespace if part)}")
            return read(cursor, bracketed)

        own = self._exclusive or namespace is not None
        if own or "pivot" not in sql.lower():
            return self._run(work, timeout, own)
        before = self._run(_pivot_types)
        try:
            return self._run(work, timeout)
        finally:
            if not self.damage:
                self._run(lambda cursor: [cursor.execute(f'DROP TYPE "{n}"') for n in _pivot_types(cursor) - before])

    def _refuse_to_move(self, namespace: Namespace) -> None:
        """Another cursor would miss the transaction's rows, and a USE on this one would outlast an error."""
        here = (self.catalog, self.default_schema)
        if any(part and part.lower() != str(now).lower() for part, now in zip(namespace, here, strict=True)):
            raise EngineError(
                "Inside an open transaction, SQL that sqlglot cannot parse runs only in the connection's own catalog "
                "and schema. Switch to them with USE first."
            )

    def _run[T](self, work: Callable[[Cursor], T], timeout: float = METADATA_TIMEOUT, own: bool = False) -> T:
        """Do the work under the supervisor, and note any harm that it does to a caller's connection."""
        if self.damage:
            raise EngineError("The check was not run, because an earlier one left the connection unusable.")
        own, cursors = own or self._exclusive, list[Cursor]()

        def call() -> T:
            try:
                with self._lease(own) as cursor:
                    cursors.append(cursor)
                    return work(cursor)
            except duckdb.Error as error:
                kind = InvalidSql if isinstance(error, _INVALID) else EngineError
                raise kind(str(error).partition("\n\nLINE ")[0]) from None

        def interrupt() -> None:
            for cursor in cursors:
                cursor.interrupt()

        try:
            return self._supervisor.run(call, interrupt, timeout)
        except EngineError as error:
            if not own:
                self.damage = _BLOCKED if isinstance(error, StillRunning) else _ABORTED if self._is_aborted() else None
            raise

    def _is_aborted(self) -> bool:
        if not self.survives_errors:
            with self._lease(own=False) as connection:
                try:
                    connection.sql("SELECT 1").fetchall()
                except duckdb.Error:
                    return True
        return False

    @contextmanager
    def _lease(self, own: bool) -> Iterator[Cursor]:
        """Every statement gets its cursor here. One that is its `own` may be changed."""
        if self._exclusive:
            with self._connection.cursor() as cursor:
                yield cursor
        elif own:
            with self._one_at_a_time, _twin(self._connection) as cursor:
                yield cursor
        else:
            with self._one_at_a_time:
                yield self._connection


def without_secrets(text: str) -> str:
    """A database's name may hold the sign-in of a service.

    >>> without_secrets("md:shop?motherduck_token=abc"), without_secrets("ducklake:postgres:postgres://me:abc@db/lake")
    ('md:shop?motherduck_token=***', 'ducklake:postgres:postgres://me:***@db/lake')
    """
    text = re.sub(r"(?i)((?:token|password|passwd)\s*=\s*)('(?:\\.|[^'])*'|\S+)", r"\1***", text)
    return re.sub(r"(://[^:/@\s]*:)\S*@", r"\1***@", text)


def _is_in_a_transaction(connection: Cursor) -> bool:
    """`execute` also ends a result that the caller left half read, beside which DuckDB would run no query."""
    first, second = (connection.execute("SELECT txid_current()").fetchall() for _ in range(2))
    return first == second


def _twin(connection: Cursor) -> Cursor:
    """A new cursor with the connection's own settings, such as its schema and its time zone."""
    cursor, listing = connection.cursor(), "SELECT name, value FROM duckdb_settings() WHERE name <> 'schema'"
    for name, value in set(connection.sql(listing).fetchall()) - set(cursor.sql(listing).fetchall()):
        cursor.execute(f"SET SESSION {DUCKDB.quote(name)} = {DUCKDB.literal(value)}")
    return cursor


def _refuse_second_statement(connection: Cursor, sql: str) -> None:
    """Parse on a cursor, where a syntax error aborts no transaction. A PIVOT puts a CREATE TYPE before its query."""
    with connection.cursor() as cursor:
        if any(statement.type != duckdb.StatementType.CREATE for statement in cursor.extract_statements(sql)[:-1]):
            raise InvalidSql("The SQL holds a second statement. Keep one statement in each file.")


def _pivot_types(connection: Cursor) -> set[str]:
    """A PIVOT leaves a temporary type with its columns' names."""
    listing = "SELECT type_name FROM duckdb_types() WHERE database_name = 'temp' AND type_name ^@ '__pivot_enum'"
    return {name for (name,) in connection.sql(listing).fetchall()}


def _rows(relation: duckdb.DuckDBPyRelation) -> Rows:
    columns = _columns(relation)
    inexact = [any(part in column.type_sql for part in _INEXACT) for column in columns]
    if not any(inexact):
        return Rows(columns, relation.fetchall())
    cells = (f"#{n}::VARCHAR" if as_text else f"#{n}" for n, as_text in enumerate(inexact, 1))
    kinds = [column.type_sql for column in columns]
    return Rows(columns, [tuple(map(_exact, row, kinds)) for row in relation.project(", ".join(cells)).fetchall()])


def _batches(relation: duckdb.DuckDBPyRelation) -> Generator[Any]:
    cells = (
        f"#{n}{'::VARCHAR' if _STREAMED_AS_TEXT.search(column.type_sql) else ''} AS {DUCKDB.quote(column.name)}"
        for n, column in enumerate(_columns(relation), 1)
    )
    try:
        with relation.project(", ".join(cells)).arrow(_BATCH_ROWS) as reader:
            yield from reader
    except OSError as error:  # this is how pyarrow passes on the query's error
        raise duckdb.Error(str(error)) from None


def _columns(relation: duckdb.DuckDBPyRelation) -> list[Column]:
    return [DUCKDB.column(name, str(kind)) for name, kind in zip(relation.columns, relation.types, strict=True)]


def _exact(value: Any, kind: str) -> Any:
    """The Python value for DuckDB's text, where one holds it exactly."""
    with suppress(ValueError, TypeError):
        if kind == "DATE":
            return date.fromisoformat(value)
        if kind in ("TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP WITH TIME ZONE"):
            return datetime.fromisoformat(value)
        if kind == "FLOAT":
            return float(value)
    return value
