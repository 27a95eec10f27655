"""The engine on a SparkSession that someone else owns."""

import copy
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pyspark.logger import PySparkLogger
from pyspark.sql import SparkSession, types

from dwh_checks.engines.protocol import Column, EngineError, Namespace
from dwh_checks.engines.spark_sql.engine import LostConnection, Reply, SparkSqlEngine, short
from dwh_checks.engines.spark_sql.supervisor import THREAD_NAME
from dwh_checks.suite.query import quote

TagCall = Callable[[str], object]

_LOST = ("StatusCode.UNAVAILABLE", "RETRIES_EXCEEDED", "NO_ACTIVE_SESSION", "stopped SparkContext", "INVALID_HANDLE")

# PySpark logs each failed query with its stack, and with the value that it failed on, which may be masked.
for _logger in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
    PySparkLogger.getLogger(_logger).addFilter(lambda record: record.threadName != THREAD_NAME)


class SparkEngine(SparkSqlEngine):
    def __init__(self, session: SparkSession) -> None:
        """The session is left as it was."""
        self._session: Any = session
        self._is_connect = not hasattr(session, "_jsparkSession")
        source = f"sc://{self._session.client.host}" if self._is_connect else self._session.sparkContext.master
        super().__init__("Spark", str(source))

    def constraints(self, table: str) -> list[str]:
        def find(stop: threading.Event) -> list[str]:
            if self._session.catalog.getTable(table).tableType in ("VIEW", "TEMPORARY"):
                return []
            not_null = [field.name for field in self._session.table(table).schema if not field.nullable]
            properties = dict(self._session.sql(f"SHOW TBLPROPERTIES {table}").collect())
            return self._constraint_queries(table, not_null, properties)

        return self._ask(find)

    def _execute(self, statement: str, namespace: Namespace | None, stop: threading.Event) -> Reply:
        with self._session_in(namespace) as session, _interrupted(stop, *self._tagging(session)):
            frame = session.sql(statement)
            columns = [Column(field.name, _spelling(field.dataType)) for field in frame.schema]
            return columns, [text for (text,) in frame.select(frame.columns[0]).collect()]

    def _explain(self, error: Exception) -> EngineError:
        cause = getattr(error, "java_exception", None)
        text = str(cause.toString() if cause is not None else error)
        if isinstance(error, OSError) or "Network" in type(error).__name__ or any(sign in text for sign in _LOST):
            return LostConnection("Spark does not answer. Check that it is running and can be reached, then run again.")
        return EngineError(short(text))

    def _tagging(self, session: Any) -> tuple[TagCall, TagCall]:
        """A classic session's own `interruptTag` finds a tag only from the thread that added it."""
        if self._is_connect:
            return session.addTag, session.interruptTag
        return session.sparkContext.addJobTag, session.sparkContext.cancelJobsWithTag

    @contextmanager
    def _session_in(self, namespace: Namespace | None) -> Iterator[Any]:
        """USE goes to a clone, which has the session's settings and temporary views."""
        if namespace is None:
            yield self._session
            return
        if self._is_connect:
            clone = self._session.cloneSession()
        else:
            clone = copy.copy(self._session)
            clone._jsparkSession = self._session._jsparkSession.cloneSession()
        try:
            catalog = quote(namespace.catalog or self.catalog or "spark_catalog", self.dialect)
            clone.sql(f"SET CATALOG {catalog}")
            if namespace.schema:
                clone.sql(f"USE {catalog}.{quote(namespace.schema, self.dialect)}")
            yield clone
        finally:
            if self._is_connect:  # stop() would also stop a local server
                clone.client.release_session()
                clone.client.close()


@contextmanager
def _interrupted(stop: threading.Event, add_tag: TagCall, interrupt: TagCall) -> Iterator[None]:
    """Interrupts this thread's jobs again and again once `stop` is set, because one query starts several."""
    tag, done = f"dwh_checks-{uuid.uuid4()}", threading.Event()

    def watch() -> None:
        stop.wait()
        while not done.is_set():
            with suppress(Exception):
                interrupt(tag)
            done.wait(0.1)

    add_tag(tag)  # tags belong to a thread, and this one ends with the statement
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _spelling(kind: types.DataType) -> str:
    """`simpleString` leaves a struct's field names unquoted."""
    if isinstance(kind, types.StructType):
        fields = (f"{quote(field.name, 'spark')}: {_spelling(field.dataType)}" for field in kind)
        return f"STRUCT<{', '.join(fields)}>"
    if isinstance(kind, types.ArrayType):
        return f"ARRAY<{_spelling(kind.elementType)}>"
    if isinstance(kind, types.MapType):
        return f"MAP<{_spelling(kind.keyType)}, {_spelling(kind.valueType)}>"
    return kind.simpleString().upper()
