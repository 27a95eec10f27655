"""Queries on PostgreSQL, through psycopg.

Each runs in a read-only transaction or savepoint that is always rolled back. Statements go straight to libpq, so a
caller's row factory, cursor factory and prepared statements neither affect them nor are affected.
"""

import queue
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import psycopg
from psycopg import pq
from psycopg.adapt import Transformer
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq.abc import PGresult

from dwh_checks.dialects import Column
from dwh_checks.dialects.postgres import POSTGRES
from dwh_checks.engines.protocol import METADATA_TIMEOUT, Engine, EngineError, InvalidSql, Namespace, Rows, TakeBatch
from dwh_checks.engines.spool import json_cells, spooled
from dwh_checks.engines.supervisor import StillRunning, Supervisor

Connection = psycopg.Connection[Any]

MAX_CONNECTIONS = 4

_MAX_MESSAGE_LENGTH = 600
_MAX_CONSTRAINTS = 100_000
_FETCH_BYTES = 4 * 2**20
_SPARE_SECONDS = 10
"""This long after its time limit the server itself ends a query, in case our process has been killed."""
# Python's types hold these exactly. Any other value stays the server's text.
_EXACT = "bool int2 int4 int8 float4 float8 numeric text varchar bpchar bytea uuid date timestamp timestamptz"
_LOADED = {
    oid for kind in map(psycopg.postgres.types.__getitem__, _EXACT.split()) for oid in (kind.oid, kind.array_oid)
}
_BAD_DSN = (
    "The DSN is not valid, and is not shown because it may hold a password. Write it as "
    "postgresql://user:password@host:5432/database, with %40 for an @ and %2F for a / in the password, "
    "or as 'host=... dbname=... user=...'."
)


class PostgresEngine(Engine):
    dialect = POSTGRES

    def __init__(self, connection: Connection, another: Callable[[], Connection] | None = None) -> None:
        """With `another`, which opens one more connection, several queries run at once."""
        _refuse_unusable(connection)
        self._idle: queue.LifoQueue[Connection] = queue.LifoQueue()
        self._idle.put(connection)
        self._another = another
        self._supervisor = Supervisor()
        self._type_names: dict[tuple[int, int], str] = {}
        self.concurrency = MAX_CONNECTIONS if another else 1
        where = "SELECT current_database(), current_schema(), current_setting('server_version')"
        self.catalog, schema, version = self.fetch(where, 1, METADATA_TIMEOUT).values[0]
        self.default_schema = schema or "public"
        self.name = f"PostgreSQL {version.partition(' ')[0]}"
        self.source = f"{self.catalog} on {connection.info.host}:{connection.info.port}, as {connection.info.user}"

    @property
    def is_idle(self) -> bool:
        return self._supervisor.is_idle

    def fetch(self, sql: str, limit: int, timeout: float, namespace: Namespace | None = None) -> Rows:
        query = self.dialect.first_rows(sql, limit)  # in its brackets, only a query parses

        def read(connection: Connection) -> Rows:
            result = _execute(connection, query)
            return Rows(self._columns(connection, result), _values(result))

        return self._run(read, timeout, namespace)

    def stream(
        self, sql: str, expected: int, take: TakeBatch, timeout: float, namespace: Namespace | None = None
    ) -> None:
        columns = self.fetch(sql, 0, timeout, namespace).columns
        cells = json_cells(sql, columns, as_hex="encode({}, 'hex')", as_json="to_json({})::text", as_text="{}::text")
        with spooled(columns, take) as write:

            def read(connection: Connection) -> None:
                _execute(connection, "SET LOCAL cursor_tuple_fraction = 1")  # plan for all rows, not for the first
                _execute(connection, "SET LOCAL extra_float_digits = 3")
                _execute(connection, f"DECLARE _all NO SCROLL CURSOR FOR SELECT to_json(_row) FROM ({cells}) AS _row")
                count = 100
                while (result := _execute(connection, f"FETCH {count} FROM _all")).ntuples:
                    write(rows := [bytes(result.get_value(row, 0) or b"") for row in range(result.ntuples)])
                    count = min(10 * count, 1 + _FETCH_BYTES * len(rows) // sum(map(len, rows)))

            self._run(read, timeout, namespace)

    def has_table(self, table: str) -> bool:
        try:
            self.columns(f"SELECT FROM {table}")
        except InvalidSql:
            return False
        return True

    def constraints(self, table: str) -> list[str]:
        listing = _CONSTRAINT_QUERIES.format(table=POSTGRES.literal(table))
        return [query for (query,) in self.fetch(listing, _MAX_CONSTRAINTS, METADATA_TIMEOUT).values]

    def definition(self, table: str) -> str | None:
        return self._definition(table, "'v'")

    def origin(self, table: str) -> str | None:
        return self._definition(table, "'v', 'm'")

    def _definition(self, table: str, views: str) -> str | None:
        found = self.fetch(_DEFINITION.format(table=POSTGRES.literal(table), views=views), 1, METADATA_TIMEOUT).values
        return str(found[0][0]).strip().removesuffix(";") if found else None

    def cancel(self) -> None:
        self._supervisor.cancel()

    def _run[T](self, read: Callable[[Connection], T], timeout: float, namespace: Namespace | None) -> T:
        if namespace and namespace.catalog not in (None, self.catalog):
            raise EngineError(f"The connection is to the database {self.catalog}, and cannot read {namespace.catalog}.")
        window = _CancelWindow()

        def call() -> T:
            with self._lease() as connection, _read_only(connection, timeout, namespace), window.open_on(connection):
                return read(connection)

        try:
            return self._supervisor.run(call, window.cancel, timeout)
        except StillRunning:
            if self.concurrency == 1:
                self.damage = "PostgreSQL does not answer, and a check's query may still be running on the connection."
            raise

    @contextmanager
    def _lease(self) -> Iterator[Connection]:
        try:
            connection = self._idle.get(block=self._another is None)
        except queue.Empty:
            connection = self._one_more() or self._idle.get()
        try:
            with connection.lock:
                yield connection
        except psycopg.Error as error:
            raise _lost(str(error)) from None
        finally:
            self._idle.put(connection)

    def _one_more(self) -> Connection | None:
        """None where the role or the server allows no more. The queries then share those that are open."""
        try:
            return self._another() if self._another else None
        except (EngineError, psycopg.Error):
            self._another = None
            return None

    def _columns(self, connection: Connection, result: PGresult) -> list[Column]:
        kinds = [(result.ftype(n), result.fmod(n)) for n in range(result.nfields)]
        if new := list(set(kinds) - self._type_names.keys()):
            names = _execute(connection, f"SELECT {', '.join(f'format_type({oid}, {size})' for oid, size in new)}")
            self._type_names.update(zip(new, _values(names)[0], strict=True))
        return [POSTGRES.column(_text(result.fname(n)), self._type_names[kind]) for n, kind in enumerate(kinds)]


def connect(dsn: str) -> Connection:
    """Open a connection, or raise an EngineError that does not show the password."""
    if not _is_sound(dsn):
        raise EngineError(_BAD_DSN)
    try:
        return psycopg.connect(dsn, fallback_application_name="dwh-checks", client_encoding="UTF8")
    except psycopg.Error as error:
        cure = "Check the DSN, or PGHOST, PGUSER and the like."
        raise EngineError(f"Cannot connect to PostgreSQL. {cure} It said: {_one_line(str(error))}") from None


def open_dsn(dsn: str) -> AbstractContextManager[Engine]:
    return _open(partial(connect, dsn))


def open_resource(resource: Any, config: Mapping[str, Any], timeout: float) -> AbstractContextManager[Engine]:
    return _open(resource.get_connection)


@contextmanager
def _open(connection: Callable[[], AbstractContextManager[Connection]]) -> Iterator[Engine]:
    with ExitStack() as stack:

        def another() -> Connection:
            return stack.enter_context(connection())

        engine = PostgresEngine(another(), another)
        try:
            yield engine
        finally:
            if not engine.is_idle:  # closing would wait for a server that does not answer
                stack.pop_all()


def _is_sound(dsn: str) -> bool:
    """An @ or a / in a URL's password puts a part of it into the host, the port or the database, which errors quote."""
    try:
        parts = {name: str(value) for name, value in conninfo_to_dict(dsn).items()}
    except (psycopg.Error, UnicodeError):
        return False
    in_the_wrong_place = "://" in dsn and "@" in parts.get("host", "")[1:] + parts.get("dbname", "")
    return not in_the_wrong_place and not parts.get("port", "").strip("0123456789,")


def _refuse_unusable(connection: Connection) -> None:
    status = connection.info.transaction_status
    if status == pq.TransactionStatus.INERROR:
        raise EngineError("The connection's transaction has already failed. Roll it back first.")
    if status == pq.TransactionStatus.ACTIVE or connection.info.pipeline_status != pq.PipelineStatus.OFF:
        raise EngineError("The connection is busy with a stream, a COPY or a pipeline. End that first.")


class _CancelWindow:
    """Lets a cancel reach the query alone. One that hit our SAVEPOINT or ROLLBACK would abort the caller's work."""

    def __init__(self) -> None:
        self._connection: Connection | None = None
        self._lock = threading.Lock()

    @contextmanager
    def open_on(self, connection: Connection) -> Iterator[None]:
        self._connection = connection
        try:
            yield
        finally:
            with self._lock:
                self._connection = None

    def cancel(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.cancel_safe()


@contextmanager
def _read_only(connection: Connection, timeout: float, namespace: Namespace | None) -> Iterator[None]:
    """Whatever happens inside, the connection, its settings and its transaction end as they were."""
    is_idle = connection.info.transaction_status == pq.TransactionStatus.IDLE
    milliseconds = int(min(max(timeout, 0) + _SPARE_SECONDS, 2_000_000) * 1000)
    start = [
        "BEGIN" if is_idle else "SAVEPOINT dwh_checks",
        "SET LOCAL transaction_read_only = on",
        "SET LOCAL client_encoding = 'UTF8'",
        "SET LOCAL standard_conforming_strings = on",
        "SET LOCAL jit = off",
        f"SELECT set_config('statement_timeout', '{milliseconds}', TRUE) "
        "WHERE current_setting('statement_timeout') = '0'",
    ]
    try:
        _checked(connection.pgconn.exec_("; ".join(start).encode()))
        if namespace and namespace.schema:
            first = POSTGRES.literal(f"{POSTGRES.quote(namespace.schema)}, ")
            _execute(connection, f"SELECT set_config('search_path', {first} || current_setting('search_path'), TRUE)")
        yield
    finally:
        if not connection.closed:
            _checked(connection.pgconn.exec_(b"ROLLBACK" if is_idle else b"ROLLBACK TO dwh_checks; RELEASE dwh_checks"))


def _execute(connection: Connection, sql: str) -> PGresult:
    """The server refuses a second statement in this form of request."""
    if "\0" in sql:  # libpq would end the text there
        raise InvalidSql("PostgreSQL cannot hold the character NUL. Remove it.")
    return _checked(connection.pgconn.exec_params(sql.encode(), None))


def _checked(result: PGresult) -> PGresult:
    if result.status in (pq.ExecStatus.TUPLES_OK, pq.ExecStatus.COMMAND_OK):
        return result
    fields = pq.DiagnosticField.SQLSTATE, pq.DiagnosticField.MESSAGE_PRIMARY, pq.DiagnosticField.MESSAGE_HINT
    state, cause, hint = (_text(result.error_field(field)) for field in fields)
    if not state:
        raise _lost(_text(result.error_message))
    # Syntax and names, features, schemas. A missing privilege is in the first class too, and is no fault of the SQL.
    is_invalid = state.startswith(("42", "0A", "3F")) and state != psycopg.errors.InsufficientPrivilege.sqlstate
    raise (InvalidSql if is_invalid else EngineError)(_one_line(f"{cause}. {hint}"))


def _values(result: PGresult) -> list[tuple[Any, ...]]:
    loaders, kinds = Transformer(), [result.ftype(n) for n in range(result.nfields)]

    def value(text: bytes | None, kind: int) -> Any:
        if text is not None and kind in _LOADED:
            with suppress(psycopg.DataError):  # beyond Python's range, as 'infinity' is
                return loaders.get_loader(kind, pq.Format.TEXT).load(text)
        return None if text is None else _text(text)

    rows = range(result.ntuples)
    return [tuple(value(result.get_value(row, n), kind) for n, kind in enumerate(kinds)) for row in rows]


def _lost(cause: str) -> EngineError:
    return EngineError(f"The connection to PostgreSQL is closed or lost: {_one_line(cause)}")


def _text(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace")


def _one_line(message: str) -> str:
    text = " ".join(message.split())
    return text if len(text) <= _MAX_MESSAGE_LENGTH else f"{text[:_MAX_MESSAGE_LENGTH]}…"


# Queries on the catalog, whose rows are SQL. `names` has a table's schema, which `regclass` would leave out.
_ABOUT_THE_TABLE = """
    WITH RECURSIVE names AS NOT MATERIALIZED (
        SELECT c.oid, relkind, format('%I.%I', nspname, relname) AS name
        FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
    ), target AS (
        SELECT * FROM names WHERE oid = {table}::regclass
    ), columns AS (
        SELECT a.*, name FROM pg_attribute AS a JOIN target ON attrelid = oid WHERE attnum > 0 AND NOT attisdropped
    ), types AS (
        SELECT attname, name, atttypid AS kind, attnotnull AS required FROM columns
        UNION SELECT attname, name, typbasetype, typnotnull FROM types JOIN pg_type ON oid = kind WHERE typtype = 'd'
    ), keys AS (
        SELECT indexrelid, indisunique, to_jsonb(i) @> '{{"indnullsnotdistinct": true}}' AS nulls_clash, n,
               format('(%s)', pg_get_indexdef(indexrelid, n, FALSE)) AS key,
               format('%s WHERE %s', name, COALESCE(pg_get_expr(indpred, indrelid), 'TRUE')) AS rows
        FROM pg_index AS i JOIN target ON indrelid = oid, generate_series(1, indnkeyatts) AS n
    )"""
_DEFINITION = f"""{_ABOUT_THE_TABLE}
    SELECT pg_get_viewdef(oid) FROM target, set_config('search_path', '', TRUE) -- so that it writes every schema
    WHERE relkind IN ({{views}})
    UNION ALL
    SELECT format('SELECT %s FROM %s', string_agg(
        CASE WHEN attgenerated = '' THEN quote_ident(attname)
        ELSE format('CAST(%s AS %s) AS %I', pg_get_expr(adbin, adrelid), format_type(atttypid, atttypmod), attname) END,
        ', ' ORDER BY attnum), name)
    FROM columns LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
    GROUP BY name HAVING bool_or(attgenerated <> '')"""
_CONSTRAINT_QUERIES = f"""{_ABOUT_THE_TABLE}
    SELECT format('SELECT 1 FROM %s WHERE %I IS NULL', name, attname) FROM types WHERE required
    UNION ALL -- CHECK
    SELECT format('SELECT 1 FROM %s WHERE NOT (%s)', name, pg_get_expr(conbin, conrelid))
    FROM pg_constraint JOIN target ON conrelid = target.oid WHERE contype = 'c'
    UNION ALL -- a partition's bounds
    SELECT format('SELECT 1 FROM %s WHERE NOT (%s)', name, bounds)
    FROM target, pg_get_partition_constraintdef(oid) AS bounds WHERE bounds IS NOT NULL
    UNION ALL -- a domain's CHECK
    SELECT format('SELECT 1 FROM (SELECT %I AS value FROM %s) AS _values WHERE NOT (%s)',
        attname, name, pg_get_expr(conbin, 0))
    FROM pg_constraint JOIN types ON contypid = kind WHERE contype = 'c'
    UNION ALL -- PRIMARY KEY, UNIQUE and unique indexes
    SELECT format('SELECT 1 FROM %s%s GROUP BY %s HAVING COUNT(*) > 1',
        rows, string_agg(format(' AND %s IS NOT NULL', key), '') FILTER (WHERE NOT nulls_clash), string_agg(key, ', '))
    FROM keys WHERE indisunique GROUP BY indexrelid, rows
    UNION ALL -- EXCLUDE
    SELECT format('WITH _keys AS (SELECT ROW_NUMBER() OVER () AS n, %s FROM %s) '
                  'SELECT 1 FROM _keys AS a JOIN _keys AS b ON a.n < b.n AND %s',
        string_agg(format('%s AS k%s', key, n), ', '), rows,
        string_agg(format('a.k%s %s b.k%s', n, oprname, n), ' AND '))
    FROM keys JOIN pg_constraint ON conindid = indexrelid JOIN pg_operator AS o ON o.oid = conexclop[n]
    GROUP BY indexrelid, rows
    UNION ALL -- FOREIGN KEY, from the table or to it
    SELECT format('SELECT 1 FROM %s AS child WHERE %s AND NOT EXISTS (SELECT 1 FROM %s AS parent WHERE %s)',
        child.name, string_agg(format('child.%I IS NOT NULL', c.attname), ' AND '),
        parent.name, string_agg(format('parent.%I = child.%I', p.attname, c.attname), ' AND '))
    FROM pg_constraint AS k JOIN target ON contype = 'f' AND target.oid IN (conrelid, confrelid)
    JOIN names AS child ON child.oid = conrelid JOIN names AS parent ON parent.oid = confrelid
    CROSS JOIN unnest(conkey, confkey) AS pair(own, other)
    JOIN pg_attribute AS c ON (c.attrelid, c.attnum) = (conrelid, own)
    JOIN pg_attribute AS p ON (p.attrelid, p.attnum) = (confrelid, other)
    WHERE conparentid = 0 AND has_table_privilege(conrelid, 'SELECT') AND has_table_privilege(confrelid, 'SELECT')
    GROUP BY k.oid, child.name, parent.name"""
