"""From paths and options to an engine."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from dwh_checks.dialects.duckdb import DUCKDB
from dwh_checks.engines.empty import create_schema
from dwh_checks.engines.files.database import Scratch
from dwh_checks.engines.files.engine import FileEngine
from dwh_checks.engines.files.file_table import FileTable, reading, stamp
from dwh_checks.engines.files.finding import files_in, named_files, tables_of
from dwh_checks.engines.files.options import ReadOptions
from dwh_checks.engines.files.readers.csv_file import CsvFile
from dwh_checks.engines.files.readers.loading import create_table
from dwh_checks.engines.files.readers.parquet import create_view
from dwh_checks.engines.files.readers.text_file import TextFile
from dwh_checks.engines.files.types.column_types import settle_types
from dwh_checks.engines.protocol import Engine, EngineError
from dwh_checks.suite.check import Check
from dwh_checks.suite.problems import Refusal
from dwh_checks.suite.sql.tables import TableName
from dwh_checks.words import counted


@contextmanager
def open_files(
    specs: Sequence[str],
    announce: Callable[[str], None] = lambda _: None,
    checks: Sequence[Check] = (),
    *,
    folder: Path | None = None,
    options: Callable[[TableName], ReadOptions] = lambda _: ReadOptions(),
    memory: str | None = None,
    schema: str | None = None,
    only: Sequence[TableName] = (),
) -> Iterator[Engine]:
    """An engine on the files of `specs`, each `TABLE=PATH`, and on those in `folder` that the `checks` read.

    With no checks, the folder gives the tables of `only`, or else all that it has.
    `announce` is told what was read, skipped and assumed. The `checks` also have a say in the columns' types.
    `schema` is that of the tables which they name without one.
    """
    named = named_files(specs)
    read = (table for check in checks if check.has_table for table in (check.table, *check.reads))
    wanted = dict.fromkeys(replace(table, schema=table.schema or schema) for table in (*read, *only))
    in_folder = tables_of(files_in(folder), wanted, named) if folder else {}
    with tempfile.TemporaryDirectory(prefix="dwh-checks-") as spill, closing(Scratch(Path(spill), memory)) as scratch:
        tables = []
        for name, paths in (in_folder | named).items():
            try:
                table = FileTable(name, options(name), {path: stamp(path) for path in paths})
                _read(scratch, table, paths, checks)
                tables.append(table)
            except EngineError as error:
                if wanted or name in named:
                    raise
                scratch.run(f"DROP TABLE IF EXISTS {name.sql(DUCKDB)}")
                announce(f"Left out {name}: {error}")  # such as a README.txt, which no command will ask for
        columns = settle_types(scratch, tables, checks)
        for table in tables:
            announce(_summary(scratch, table))
        yield FileEngine(scratch.connection, columns, "; ".join(map(_for_evidence, tables)))


def _read(scratch: Scratch, table: FileTable, paths: Sequence[Path], checks: Sequence[Check]) -> None:
    create_schema(table.name, scratch.connection)
    pool = ThreadPoolExecutor(1)
    hashes = pool.map(_describe, paths)  # while the files are loaded
    try:
        files = [_text_file(path, table) for path in paths]
        if all(files):
            create_table(scratch, table, list(filter(None, files)))
            _unwrap_names(scratch, table, checks)
        elif any(files):
            raise EngineError(f"Only some of the files of {table.name} are Parquet. Narrow the glob.")
        else:
            create_view(scratch, table, paths)
        table.hashes = list(hashes)
        table.refuse_changes()
    finally:
        pool.shutdown(cancel_futures=True)


def _describe(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return f"{path.stat().st_size} bytes, SHA-256 {hashlib.file_digest(file, 'sha256').hexdigest()}"


def _text_file(path: Path, table: FileTable) -> TextFile | None:
    """None for Parquet."""
    with reading(path):
        with path.open("rb") as file:
            mark = file.read(4)
            if path.suffix.lower() == ".parquet" or (mark == b"PAR1" and file.seek(-4, 2) and file.read() == mark):
                return None
        if mark == b"\xd0\xcf\x11\xe0":
            raise Refusal("The file is an .xls workbook, or has a password.", "Save it as .xlsx without one.")
        if mark == b"PK\x03\x04":
            from dwh_checks.engines.files.readers.workbook import Workbook  # openpyxl is slow to import

            return Workbook(path, table.options, table.name.name)
        return CsvFile(path, table.options)


def _unwrap_names(scratch: Scratch, table: FileTable, checks: Sequence[Check]) -> None:
    """A heading that wraps has a space for its line break, unless a rule spells it with the line break."""
    names = scratch.types(table.sql)
    for name in (name for name in names if len(name.splitlines()) > 1):
        unwrapped = " ".join(name.split())
        if unwrapped.lower() not in map(str.lower, names) and not any(name in check.source for check in checks):
            scratch.run(f"ALTER TABLE {table.sql} RENAME {DUCKDB.quote(name)} TO {DUCKDB.quote(unwrapped)}")


def _summary(scratch: Scratch, table: FileTable) -> str:
    first, *others = table.rows
    files = f"{len(table.rows):,} files, {first} to {others[-1]}," if others else first
    counts = ", ".join([counted(sum(table.rows.values()) - table.empty_rows, "row"), *_left_out(table)])
    types = ", ".join(f"{name} {kind}" for name, kind in scratch.types(table.sql).items())
    return "\n  ".join([f"Read {files} as {table.name} ({counts}): {types}", *table.notes])


def _for_evidence(table: FileTable) -> str:
    remarks = [*_left_out(table), *table.notes]
    if table.options.null_values:
        remarks.append(f"NULL for {' and '.join(map(repr, table.options.null_values))}")
    if len(table.hashes) == 1:
        return f"{table.name}={next(iter(table.rows))} ({', '.join([*table.hashes, *remarks])})"
    files = (
        f"{path} ({counted(rows, 'row')}, {text})"
        for (path, rows), text in zip(table.rows.items(), table.hashes, strict=True)
    )
    return ", ".join([f"{table.name}={' + '.join(files)}", *remarks])


def _left_out(table: FileTable) -> list[str]:
    return [f"{counted(table.empty_rows, 'empty row')} left out"] if table.empty_rows else []
