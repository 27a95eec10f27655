"""A delivered file as a batch. The table that it is for says which of its cells are numbers, dates or text."""

import re
from dataclasses import replace
from pathlib import Path

from sqlglot import exp

from dwh_checks.audit.outcome import LoadRefused
from dwh_checks.cli.file_options import Files
from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.evaluation.session import Session
from dwh_checks.suite.sql.tables import TableName
from dwh_checks.suite.table_files.model import DeclaredColumn
from dwh_checks.words import rows

_ENDING = re.compile(r".*\.(csv|tsv|txt|gz|parquet|xls[xm]?)", re.IGNORECASE)
_PATH = re.compile(r"[^\s\"`]*[/*][^\s\"`]*")
_SPELT = (exp.DataType.NUMERIC_TYPES | exp.DataType.TEMPORAL_TYPES) - {exp.DType.BIT}


def is_a_file(text: str) -> bool:
    """
    >>> [is_a_file(text) for text in ("my orders.csv", "in/*", "staging.orders", "SELECT * FROM staging.orders")]
    [True, True, False, False]
    """
    return bool(_ENDING.fullmatch(text) or _PATH.fullmatch(text)) or (len(text) < 250 and Path(text).is_file())


def read_delivery(path: str, table: str, reading: Files, session: Session) -> object:
    """The file's rows as a data frame. Raises LoadRefused if a cell does not fit its column's type."""
    from dwh_checks.engines.files.engine import FileEngine

    name = TableName.parse(table, session.engine.dialect)
    own = TableName(name.schema, name.name)
    files = replace(reading, specs=(f"{own.sql(FileEngine.dialect)}={path}",), folder=None)
    with files.open_typed(_columns(name, session)) as engine:
        assert isinstance(engine, FileEngine)
        statements, misfits = Warehouse.on(engine, replace(session.settings, catalog=None)).timed().statements, []
        for column, cells in engine.misfits(own).items():
            count, kind = statements.row(f"SELECT COUNT(*), MIN(expected) FROM {cells}")
            misfits.append(f"In {rows(count)} of {path}, {column} does not fit the table's type {kind}.")
        if misfits:
            raise LoadRefused("\n".join(misfits))
        return engine.frame(own)


def _columns(table: TableName, session: Session) -> list[DeclaredColumn]:
    tables, table_file = session.warehouse.tables, session.suite.table_file(table)
    columns = tables.columns(table) if tables.exists(table) else table_file.columns if table_file else ()
    return [_as_read(column.name, column.type) for column in columns if column.type]


def _as_read(name: str, kind: exp.DataType) -> DeclaredColumn:
    """With no size, since it is for the warehouse to round a number, and to cast what has only one spelling."""
    bare = exp.DataType(this=kind.this if kind.this in _SPELT else exp.DType.VARCHAR)
    return DeclaredColumn(name, bare, bare.this.name, line=0)
