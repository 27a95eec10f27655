"""An engine in Spark's SQL, short of the client that sends it."""

import copy
import re
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Self

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from dwh_checks.dialects import Column, Dialect
from dwh_checks.dialects.spark import DATABRICKS, SPARK
from dwh_checks.engines.protocol import (
    METADATA_TIMEOUT,
    Engine,
    EngineError,
    InvalidSql,
    Namespace,
    Rows,
    TakeBatch,
    TimeLimitError,
)
from dwh_checks.engines.spark_sql import ansi, rely, time_travel
from dwh_checks.engines.spark_sql.errors import LostConnection
from dwh_checks.engines.spark_sql.values import as_json, read_row
from dwh_checks.engines.spool import WriteRows, json_cells, spooled
from dwh_checks.engines.supervisor import Supervisor
from dwh_checks.suite.sql.query import Query
from dwh_checks.suite.sql.tables import TableName

Reply = tuple[list[Column], list[Any]]
"""A statement's columns, and the first value of each row."""

_OUT_OF_SIGHT = re.compile("TABLE_OR_VIEW_NOT_FOUND|SCHEMA_NOT_FOUND|INSUFFICIENT_PERMISSIONS")


class Request[T](NamedTuple):
    """A blocking call to the client, and how another thread ends it."""

    send: Callable[[], T]
    interrupt: Callable[[], object] = lambda: None


class SparkSqlEngine(Engine):
    dialect: Dialect = SPARK
    concurrency = 4
    _is_databricks = False
    """Its optimiser trusts keys that nothing enforces, and its functions live in catalogs."""

    def __init__(self, product: str, source: str) -> None:
        self._supervisor = Supervisor()
        self._lost: list[str] = []
        self._namespace: Namespace | None = None
        self._known: dict[tuple[str, ...], Any] = {}
        self._lock = threading.RLock()
        facts = f"SELECT current_catalog(), current_database(), version(), {ansi.IS_ON} FROM VALUES (1)"
        try:
            catalog, schema, version, self._is_ansi = self.fetch(facts, 1, METADATA_TIMEOUT).values[0]
        except TimeLimitError:
            cure = "Check that it can start and has capacity, then run again."
            raise EngineError(f"{source} gave no first answer in {METADATA_TIMEOUT / 60:g} minutes. {cure}") from None
        self.name, self.source = f"{product} {version.partition(' ')[0]}", source
        self.catalog, self.default_schema = catalog, schema or "default"

    @abstractmethod
    def _request(self, statement: str, namespace: Namespace | None) -> Request[Reply]:
        """The statement, not yet sent."""

    @abstractmethod
    def _download(self, statement: str, expected: int, write: WriteRows, namespace: Namespace | None) -> Request[None]:
        """A query of one column with about `expected` rows, not yet sent. They go to `write` as they arrive."""

    @abstractmethod
    def _explain(self, error: Exception) -> EngineError:
        """The client's error, without stack or secret."""

    def for_run(self, catalog: str | None) -> Self:
        engine = copy.copy(self)
        engine._known = {}
        if self._is_databricks:
            engine._namespace = Namespace(catalog or self.catalog, None)
        return engine

    def fetch(self, sql: str, limit: int, timeout: float, namespace: Namespace | None = None) -> Rows:
        namespace = self._in_own_catalog(namespace)
        # Spark runs a command as soon as it has parsed it. In brackets, only a query parses.
        # The second * is there for its names and types.
        query = without_variables(self._without_keys(sql, namespace) if limit else sql)
        statement = f"SELECT {as_json('*')} AS _dwh_checks_row, * FROM (\n{query}\n) AS _query LIMIT {limit}"
        (_, *columns), texts = self._ask(self._request(statement, namespace), timeout)
        return Rows(columns, [read_row(text, columns) for text in texts])

    def stream(
        self, sql: str, expected: int, take: TakeBatch, timeout: float, namespace: Namespace | None = None
    ) -> None:
        columns, namespace = self.fetch(sql, 0, timeout, namespace).columns, self._in_own_catalog(namespace)
        query = without_variables(self._without_keys(sql, namespace))
        cells = json_cells(query, columns, as_hex="hex({})", as_json=as_json("{}", is_row=False), as_text="string({})")
        with spooled(columns, take) as write:
            statement = f"SELECT {as_json('*')} AS _dwh_checks_row FROM ({cells}) AS _cells"
            self._ask(self._download(statement, expected, write, namespace), timeout)

    def has_table(self, table: str) -> bool:
        try:
            self.columns(f"SELECT 1 FROM {table}")
        except EngineError as error:
            if _OUT_OF_SIGHT.search(str(error)):
                return False
            raise
        return True

    def snapshot(self, table: str, when: str) -> str:
        return self._once(("snapshot", table, when), lambda: time_travel.snapshot(table, when, self, self._command))

    def strict_query(self, sql: str) -> str | None:
        query = Query(sql, DATABRICKS)  # in Spark's own dialect, sqlglot reads each CAST as TRY_CAST
        return None if self._is_ansi else ansi.strict_query(query, self._table_columns)

    def definition(self, table: str) -> str | None:
        try:
            statement = str(self._command(f"SHOW CREATE TABLE {table}")[0])
        except InvalidSql:  # a temporary view has no such statement, nor has every kind of table
            return None
        if not statement.startswith("CREATE VIEW"):
            return None
        start = next(token for token in Query(statement, self.dialect).tokens if token.token_type == TokenType.ALIAS)
        names = ", ".join(self.dialect.quote(column.name) for column in self.columns(f"SELECT * FROM {table}"))
        return f"SELECT * FROM (\n{statement[start.end + 1 :]}\n) AS _view({names})"

    def function_text(self, name: str) -> str:
        try:
            lines = self._command(f"DESCRIBE FUNCTION EXTENDED {'.'.join(map(self.dialect.quote, name.split('.')))}")
        except InvalidSql:  # no function has this name
            return ""
        return "\n".join(map(str, lines)).partition("\nBody:")[2]

    def cancel(self) -> None:
        self._supervisor.cancel()

    def _in_own_catalog(self, namespace: Namespace | None) -> Namespace | None:
        if namespace and self._namespace:
            return Namespace(namespace.catalog or self._namespace.catalog, namespace.schema)
        return namespace or self._namespace

    def _without_keys(self, sql: str, namespace: Namespace | None) -> str:
        if not self._is_databricks:
            return sql
        return rely.without_keys(Query(sql, self.dialect), lambda table: self._definition(table, namespace))

    def _command(self, statement: str, namespace: Namespace | None = None) -> list[Any]:
        """The first column of a DESCRIBE or a SHOW, which cannot stand in brackets."""
        return self._ask(self._request(statement, namespace or self._namespace))[1]

    def _ask[T](self, request: Request[T], timeout: float = METADATA_TIMEOUT) -> T:
        def explained() -> T:
            try:
                return request.send()
            except EngineError:
                raise
            except Exception as error:
                raise self._explain(error) from None

        if self._lost:  # or each check in turn would sit through the client's retries
            raise LostConnection(self._lost[0])
        try:
            return self._supervisor.run(explained, request.interrupt, timeout)
        except LostConnection as error:
            self._lost.append(str(error))
            raise

    def _once[T](self, key: tuple[str, ...], find: Callable[[], T]) -> T:
        """The same answer for a whole run."""
        with self._lock:
            if key not in self._known:
                self._known[key] = find()
            found: T = self._known[key]
            return found

    def _table_columns(self, table: TableName) -> list[Column]:
        return self._once(("columns", str(table)), lambda: self.columns(f"SELECT * FROM {table.sql(self.dialect)}"))

    def _definition(self, table: TableName, namespace: Namespace | None) -> str:
        """The table's CREATE statement. Blank for a name that the query itself defines."""
        try:
            return str(self._command(f"SHOW CREATE TABLE {table.sql(self.dialect)}", namespace)[0])
        except InvalidSql as error:
            if "TABLE_OR_VIEW_NOT_FOUND" in str(error):
                return ""
            raise

    def _constraint_queries(self, table: str, not_null: Iterable[str], properties: Mapping[str, Any]) -> list[str]:
        """Keys are not enforced here. Delta refuses a row for which a CHECK is NULL."""
        parsed = exp.to_table(table, dialect=self.dialect.grammar)
        rules = [f"{self.dialect.quote(column)} IS NOT NULL" for column in not_null]
        rules += [rule for key, rule in properties.items() if key.startswith("delta.constraints.")]
        rows = f"SELECT 1 FROM {TableName(parsed.db or None, parsed.name).sql(self.dialect)}"
        return [f"{rows} WHERE NOT COALESCE({rule}, FALSE)" for rule in rules]


def without_variables(sql: str) -> str:
    """Spark replaces ${name} before it parses, even inside quotes, and an unknown name with nothing."""
    if "${" not in sql:
        return sql
    if any("${" in token.text and token.token_type != TokenType.STRING for token in Query(sql, SPARK).tokens):
        raise EngineError("Spark would take ${ for a variable. Write it in an ordinary string, without the r.")
    return sql.replace("${", r"$\{")
