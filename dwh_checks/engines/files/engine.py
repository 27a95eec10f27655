"""CSV and Parquet files as the tables of a DuckDB database that lasts for one run."""

import glob
import hashlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb

from dwh_checks.engines.duckdb import DuckDBEngine
from dwh_checks.engines.files.column_types import give_types, looks_like_numbers
from dwh_checks.engines.files.csv_reader import drop_empty_rows, load_csv
from dwh_checks.engines.files.text_columns import cured
from dwh_checks.engines.protocol import Column, Engine, EngineError, Namespace, Rows
from dwh_checks.suite.problems import Refusal
from dwh_checks.suite.query import quote
from dwh_checks.suite.tables import TableName


class FileEngine(DuckDBEngine):
    def __init__(self, connection: duckdb.DuckDBPyConnection, files: dict[TableName, str], misread: set[str]) -> None:
        """`files` describes each table's file. `misread` names the text columns that look like numbers or dates."""
        self._text: set[str] = set()
        self._misread: set[str] = set()
        super().__init__(connection, exclusive=True)
        self.source = "; ".join(files.values())
        columns = [(table, column) for table in files for column in self.columns(f"FROM {table.sql('duckdb')}")]
        self._text = {column.name.lower() for _, column in columns if column.type == "VARCHAR"}
        self._misread = misread - {column.name.lower() for _, column in columns if column.type != "VARCHAR"}
        with_own_rowid = {table.name.lower() for table, column in columns if column.name.lower() == "rowid"}
        self._numbered = {table.name.lower() for table in files} - with_own_rowid

    def fetch(self, sql: str, limit: int, timeout: float, namespace: Namespace | None = None) -> Rows:
        with cured(sql, self._text, self._misread):
            return super().fetch(sql, limit, timeout, namespace)

    def columns(self, sql: str) -> list[Column]:
        with cured(sql, self._text, self._misread):
            return super().columns(sql)

    def row_number(self, table: str) -> str | None:
        return "rowid" if table.lower().rpartition(".")[2] in self._numbered else None


@contextmanager
def open_files(specs: Sequence[str], announce: Callable[[str], None] = lambda _: None) -> Iterator[Engine]:
    """An engine on the files of `specs`, each `TABLE=PATH`. `announce` is told the rows and types that were read."""
    paths = _paths([specs] if isinstance(specs, str) else specs)
    with (
        tempfile.TemporaryDirectory(prefix="dwh-checks-") as spill,
        duckdb.connect(config={"temp_directory": spill, "autoinstall_known_extensions": False}) as connection,
    ):
        connection.execute("SET enable_progress_bar = false")
        files, misread = {}, set()
        for table, path in paths.items():
            try:
                files[table], text_columns = _load(connection, table, path, announce)
            except Refusal as refusal:
                raise EngineError(str(refusal.at(path))) from None
            except (OSError, EOFError, duckdb.Error) as error:
                cause = str(error).partition("\n")[0]
                raise EngineError(f"{path} cannot be read: {cause}. Save it again, as CSV or Parquet.") from None
            misread |= text_columns
        yield FileEngine(connection, files, misread)


def _paths(specs: Sequence[str]) -> dict[TableName, Path]:
    paths: dict[TableName, Path] = {}
    for spec in specs:
        name, _, path = spec.partition("=")
        if not (name and path):
            raise EngineError(f"{spec!r} does not name a table and a file. Write TABLE=PATH, as in orders=orders.csv.")
        try:
            table = TableName.parse(name, "duckdb")
        except Refusal as refusal:
            raise EngineError(str(refusal)) from None
        if table in paths:
            raise EngineError(f"Two files are given for {table}. Give each file a table of its own.")
        paths[table] = Path(path).expanduser()
        if not paths[table].is_file():
            raise EngineError(f"There is no file at {paths[table].absolute()}. Check the path.")
    return paths


def _load(
    connection: duckdb.DuckDBPyConnection, table: TableName, path: Path, announce: Callable[[str], None]
) -> tuple[str, set[str]]:
    """The file's description for evidence, and its text columns that look like numbers or dates."""
    with path.open("rb") as file:
        is_parquet = file.read(4) == b"PAR1" and file.seek(-4, 2) and file.read() == b"PAR1"
        file.seek(0)
        digest, size = hashlib.file_digest(file, "sha256").hexdigest(), file.tell()
    if table.schema:
        connection.execute(f"CREATE SCHEMA IF NOT EXISTS {quote(table.schema, 'duckdb')}")
    name, left_out, misread = table.sql("duckdb"), "", set()
    if is_parquet or path.suffix.lower() == ".parquet":
        pattern = glob.escape(str(path.absolute()))
        connection.execute(f"CREATE TABLE {name} AS FROM read_parquet(?, hive_partitioning = false)", [pattern])
    else:
        give_types(connection, name, load_csv(connection, name, path))
        misread = looks_like_numbers(connection, name)
        if empty := drop_empty_rows(connection, name):
            left_out = f", {empty:,} empty row{'s' * (empty != 1)} left out"
    relation = connection.sql(f"FROM {name}")
    types = ", ".join(f"{column} {kind}" for column, kind in zip(relation.columns, relation.types, strict=True))
    announce(f"Read {path} as {table} ({len(relation):,} rows{left_out}): {types}")
    return f"{table}={path} ({size} bytes, SHA-256 {digest}{left_out})", misread
