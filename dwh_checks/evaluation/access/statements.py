"""Sending queries to an engine, all within one time limit."""

import math
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from dwh_checks.dialects import Column
from dwh_checks.engines.protocol import Engine, EngineError, Namespace, Rows, TakeBatch, TimeLimitError


@dataclass(frozen=True)
class Statements:
    engine: Engine
    deadline: float = math.inf
    """On the clock of `time.monotonic`."""
    namespace: Namespace | None = None
    """For SQL whose table names could not be qualified."""
    cancelled: threading.Event = field(default_factory=threading.Event)

    def fetch(self, sql: str, limit: int) -> Rows:
        return self.engine.fetch(sql, limit, self._seconds_left(), self.namespace)

    def fetch_plain(self, sql: str, limit: int) -> list[tuple[Any, ...]]:
        """The rows of a query that returns nothing but whole numbers and text."""
        return self.engine.fetch_plain(sql, limit, self._seconds_left(), self.namespace)

    def stream(self, sql: str, expected: int, take: TakeBatch) -> None:
        """Give all of the query's rows to `take`, in batches."""

        def take_unless_cancelled(batch: object) -> None:
            self._refuse_if_cancelled()
            take(batch)

        self.engine.stream(sql, expected, take_unless_cancelled, self._seconds_left(), self.namespace)

    def row(self, sql: str) -> tuple[Any, ...]:
        """The answer of a query that returns exactly one row."""
        return _only(self.fetch(sql, 1).values)

    def count(self, sql: str) -> int:
        return self.count_from(f"(\n{sql}\n) AS _rows")

    def count_from(self, source: str) -> int:
        """The rows of what follows FROM."""
        return int(_only(self.fetch_plain(f"SELECT COUNT(*) FROM {source}", 1))[0])

    def counts(self, wanted: Iterable[str], with_clause: str = "") -> dict[str, int]:
        """The number of rows of each query, from one statement. Spark plans one aggregate much faster than many."""
        queries = list(dict.fromkeys(wanted))
        rows = [f"SELECT n FROM (VALUES {', '.join(f'({n})' for n in range(len(queries)))}) AS _one_of_each(n)"]
        rows += (f"SELECT {n} FROM (\n{sql}\n) AS _rows" for n, sql in enumerate(queries))
        counted = f"{with_clause}SELECT n, COUNT(*) - 1 FROM ({' UNION ALL '.join(rows)}) AS _all GROUP BY n"
        found = dict(self.fetch_plain(counted, len(queries))) if queries else {}
        return {sql: int(found[n]) for n, sql in enumerate(queries)}

    def result_columns(self, sql: str) -> list[Column]:
        """The query's columns, without reading any row."""
        return self.fetch(sql, 0).columns if self.namespace else self.engine.columns(sql)

    def cancel(self) -> None:
        """Stop the run's statements, and refuse further ones."""
        self.cancelled.set()
        self.engine.cancel()

    def _refuse_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise EngineError("The run was cancelled.")

    def _seconds_left(self) -> float:
        self._refuse_if_cancelled()
        if (left := self.deadline - self.engine.clock()) <= 0:
            raise TimeLimitError
        return left


def _only(rows: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    if len(rows) != 1:
        raise EngineError("The engine returned no row for a query that always has one.")
    return rows[0]
