"""What the rest of the package needs from a warehouse."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from dwh_checks.dialects import Column, Dialect
from dwh_checks.suite.sql.tables import TableName

METADATA_TIMEOUT = 900.0
"""Seconds for a statement that reads no rows. It may have to wait for a lock, or for a warehouse to start."""

TakeBatch = Callable[[Any], object]
"""Takes some of a query's rows, as a `pyarrow.RecordBatch`."""


class EngineError(Exception):
    """A statement gave no answer. The text is the engine's own, and may quote a value from a table."""


class InvalidSql(EngineError):
    """The engine could not parse or bind the statement, whatever rows the tables have."""


class TimeLimitError(EngineError):
    """The statement was cancelled when its time was up."""

    def __init__(self, message: str = "The query ran past its time limit and was cancelled.") -> None:
        super().__init__(message)


class Namespace(NamedTuple):
    catalog: str | None
    schema: str | None


@dataclass(frozen=True)
class Rows:
    columns: list[Column]
    values: list[tuple[Any, ...]]
    """Python's own types where they hold the value exactly, and else the engine's text for it."""


class OtherReading(NamedTuple):
    """A check's files with one spelling for each number, where `1.1` and `1.10` may be one value or two."""

    column: str
    replaced: Mapping[TableName, list[str]]
    """By table, what to write in `SELECT * REPLACE (...)`."""
    looks_up: bool
    """True if each such column is the only key of a lookup."""


class Engine(ABC):
    """Sends statements to one warehouse. Only `fetch`, `has_table` and `cancel` have no default.

    Every method may be called from up to `concurrency` threads at once, and raises only EngineError.
    """

    name: str
    """The product and its version, for evidence."""
    source: str
    """Where the data is, for evidence. Never holds a secret."""
    dialect: Dialect
    catalog: str | None
    """The catalog in which the engine finds a table whose catalog is not given."""
    default_schema: str
    concurrency: int = 1
    survives_errors: bool = True
    """False if a statement that fails can abort the caller's transaction. Then send none that is not needed."""
    damage: str | None = None
    """Set once the caller's connection is no longer as it was. The run must then raise this, and not return."""

    @abstractmethod
    def fetch(self, sql: str, limit: int, timeout: float, namespace: Namespace | None = None) -> Rows:
        """The query's first `limit` rows, in its own order. Cancels it after `timeout` seconds.

        `namespace` is for SQL whose table names could not be qualified. An engine that cannot honour it raises.
        """

    @abstractmethod
    def has_table(self, table: str) -> bool:
        """Whether a table or view of this quoted name exists."""

    @abstractmethod
    def cancel(self) -> None:
        """Stop every statement that is running. May be called from any thread."""

    def fetch_plain(
        self, sql: str, limit: int, timeout: float, namespace: Namespace | None = None
    ) -> list[tuple[Any, ...]]:
        """The rows of a query that returns only whole numbers and text, for an engine that then has a faster way."""
        return self.fetch(sql, limit, timeout, namespace).values

    def columns(self, sql: str) -> list[Column]:
        """The query's result columns, without reading any row."""
        return self.fetch(sql, 0, METADATA_TIMEOUT).columns

    def stream(
        self, sql: str, expected: int, take: TakeBatch, timeout: float, namespace: Namespace | None = None
    ) -> None:
        """Give all of the query's rows to `take`, with few in memory at a time and in types that Parquet holds.

        `expected` is about how many there are. What `take` raises ends the query, and is raised as it is.
        """
        raise EngineError(f"{self.name} cannot send all the rows of a query.")

    def for_run(self, catalog: str | None) -> "Engine":
        """The engine for one run, whose tables are in this catalog. None stands for the engine's own."""
        return self

    def strict_query(self, sql: str) -> str | None:
        """Where the engine turns errors into NULL, a form of the query that raises them. It must run before a pass."""
        return None

    def tables(self, catalog: str | None) -> list[TableName] | None:
        """The catalog's tables and views, where its information schema cannot be relied on to exist."""
        return None

    def needs_catalog(self, schema: str) -> bool:
        """True if a table of this schema is found only by its three-part name."""
        return False

    def snapshot(self, table: str, when: str) -> str:
        """A bracketed query for `table` as it was at a version or a time. Raises where there is no history."""
        raise EngineError(f"{self.name} keeps no history of a table. Use --as-of with Delta tables.")

    def constraints(self, table: str) -> list[str]:
        """For each enforced constraint that a change to `table` could break, a query for the rows that break it."""
        return []

    def definition(self, table: str) -> str | None:
        """A view's query, or for a table with generated columns, a query that computes them from the others.

        A table that the query names without a schema is in the view's own.
        """
        return None

    def origin(self, table: str) -> str | None:
        """Like `definition`, and also for a materialised view, which can hold only what its query gives."""
        return self.definition(table)

    def function_text(self, name: str) -> str:
        """The SQL behind a function of the warehouse's users. The name is in lower case, and may have a schema."""
        if not (listing := self.dialect.user_functions):
            return ""
        is_it = f"LOWER(name) = {self.dialect.literal(name.rpartition('.')[2])}"
        found = self.fetch(f"SELECT body FROM ({listing}) AS _all(name, body) WHERE {is_it}", 1000, METADATA_TIMEOUT)
        return "\n".join(body or "" for (body,) in found.values)

    def register(self, frame: object, name: str, *, copy: bool) -> bool:
        """Let the connection read a data frame under this name. False if the engine has no way to.

        With `copy`, the name keeps the rows that the frame has now.
        """
        return False

    def unregister(self, name: str) -> None:
        """Undo `register`."""
        raise NotImplementedError

    def row_number(self, table: str) -> str | None:
        """For a table read from a file, the hidden column that counts its rows from 0."""
        return None

    def clock(self) -> float:
        """Seconds, for time limits. It stands still while the engine waits for its turn at the warehouse."""
        return time.monotonic()
