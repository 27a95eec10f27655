"""A batch's rows as the table would store them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from dwh_checks.audit.inlining import inlined
from dwh_checks.audit.outcome import LoadRefused
from dwh_checks.dialects import Column
from dwh_checks.engines.protocol import InvalidSql
from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.suite.sql.tables import TableName
from dwh_checks.suite.table_files.model import TableFile
from dwh_checks.words import rows

_MAX_COLUMNS = 100_000
_ALL_COLUMNS = "Give the batch every column of the table."


@dataclass(frozen=True)
class Batch:
    columns: tuple[Column, ...]
    """The table's."""
    given: tuple[str, ...]
    """The names of those that the batch has."""
    judged: str
    """A bracketed query with the table's columns."""
    loaded: str | None
    """The same for an INSERT, which may draw on a sequence. None if only the warehouse can number the rows."""
    generated: frozenset[str] = frozenset()
    """The columns that an INSERT must leave out."""


def read_batch(
    source: str,
    table: TableName,
    table_file: TableFile | None,
    key: Sequence[str],
    warehouse: Warehouse,
    must_last: bool,
) -> Batch:
    """A column that the batch lacks keeps its value in a row that a merge updates, and otherwise gets its default.

    Args:
        source: What to write after FROM.
        key: The columns on which a merge matches rows.
        must_last: The queries give the same rows after the table has been loaded.

    Raises:
        LoadRefused: The table could not store the rows.
    """
    quote, exists = warehouse.dialect.quote, warehouse.tables.exists(table)
    offered = warehouse.statements.result_columns(f"SELECT * FROM {source} AS _rows")
    columns = warehouse.tables.columns(table) if exists else _as_declared(offered, table_file, warehouse)
    pairs = _matched(offered, columns, table)
    _refuse_misfits(source, pairs, warehouse)
    for name in (name for name in key if name.lower() not in (column.name.lower() for column in pairs)):
        raise ValueError(f"The merge's key has the column {name}, and the batch has not.")
    values = ", ".join(f"{_cast(own, column, warehouse)} AS {quote(column.name)}" for column, own in pairs.items())
    defaults = _defaults(table, warehouse) if len(pairs) < len(columns) else {}

    missing = {each.name: defaults[each.name] for each in columns if each not in pairs and each.name in defaults}
    generated = frozenset(name for name, default in missing.items() if default.is_generated)
    stored_columns = [each for each in columns if each.name not in generated]
    given = f"SELECT {values} FROM {source} AS _rows"
    if kept := [each for each in stored_columns if each not in pairs and key and exists]:
        given = _beside_stored_values(given, table, key, kept, warehouse)
        if must_last:
            given = f"SELECT * FROM {inlined(f'({given})', warehouse, warehouse.dialect, _ALL_COLUMNS)} AS _rows"

    def lacked(column: Column, default: str) -> str:
        value = f"CAST({default} AS {column.type_sql})"
        return f"CASE WHEN _copies = 1 THEN {quote(column.name)} ELSE {value} END" if column in kept else value

    def with_defaults(expressions: dict[str, str]) -> str:
        """A generated column comes last, because it may be computed from one that has its default."""
        sql, present = given, set(pairs)
        for wanted in (stored_columns, columns) if generated else (columns,):
            every = (
                quote(each.name)
                if each in present
                else f"{lacked(each, expressions.get(each.name, 'NULL'))} AS {quote(each.name)}"
                for each in wanted
            )
            if wanted != list(pairs):
                sql, present = f"SELECT {', '.join(every)} FROM ({sql}) AS _given", set(wanted)
        return sql

    stored = warehouse.tables.name(table)
    written = {name: default.sql for name, default in missing.items()}
    numbered = {
        name: f"(SELECT COALESCE(MAX({quote(name)}), 0) FROM {stored}) + ROW_NUMBER() OVER ()"
        for name, default in missing.items()
        if default.is_a_sequence
    }
    # Beside the table's own columns, the batch's text takes on their collation.
    like_the_table = f"SELECT * FROM {stored} WHERE 1 = 0 UNION ALL " if exists else ""
    return Batch(
        tuple(columns),
        tuple(column.name for column in pairs),
        judged=f"({like_the_table}{with_defaults(written | numbered)})",
        loaded=f"({like_the_table}{with_defaults(written)})" if all(written.values()) else None,
        generated=generated,
    )


def _beside_stored_values(
    rows: str, table: TableName, key: Sequence[str], kept: Sequence[Column], warehouse: Warehouse
) -> str:
    """The rows with the `kept` columns of a stored row that has their key. `_copies` is 1 if there is exactly one."""
    tables, names = warehouse.tables, [warehouse.dialect.quote(column.name) for column in kept]
    keys = [tables.quote_column(table, name) for name in key]
    same = " AND ".join(f"_table.{column} = _batch.{column}" for column in keys)
    counted = f"SELECT {', '.join([*keys, *names])}, COUNT(*) OVER (PARTITION BY {', '.join(keys)}) AS _copies"
    matched = (
        f"{counted} FROM {tables.source(table, f'EXISTS (SELECT 1 FROM ({rows}) AS _batch WHERE {same})')} AS _old"
    )
    values = ", ".join(f"_table.{name}" for name in (*names, "_copies"))
    return (
        f"SELECT _batch.*, {values} FROM ({rows}) AS _batch LEFT JOIN ({matched}) AS _table ON {same} AND _copies = 1"
    )


@dataclass(frozen=True)
class _Default:
    sql: str
    """Empty for an identity column."""
    is_generated: bool

    @property
    def is_a_sequence(self) -> bool:
        return not self.sql or "nextval(" in self.sql.lower()


def _defaults(table: TableName, warehouse: Warehouse) -> dict[str, _Default]:
    engine, text, located = warehouse.engine, warehouse.dialect.literal, warehouse.tables.locate(table)
    catalog = located.catalog or warehouse.settings.catalog or engine.catalog or ""
    place = {
        "table_catalog": catalog,
        "table_schema": located.schema or engine.default_schema,
        "table_name": table.name,
    }
    listing = f"""
        SELECT column_name, COALESCE(generation_expression, column_default), is_generated, is_identity
        FROM information_schema.columns
        WHERE {" AND ".join(f"LOWER({column}) = LOWER({text(name)})" for column, name in place.items())}"""
    with suppress(InvalidSql):  # a catalog without this view has no defaults to tell
        return {
            name: _Default(sql or "", generated == "ALWAYS")
            for name, sql, generated, identity in warehouse.statements.fetch(listing, _MAX_COLUMNS).values
            if sql or identity == "YES"
        }
    return {}


def _as_declared(offered: Sequence[Column], table_file: TableFile | None, warehouse: Warehouse) -> list[Column]:
    """The columns of a table that this load would make."""
    declared = [table_file.column(column.name) if table_file else None for column in offered]
    return [
        warehouse.dialect.column(said.name, said.type.sql(warehouse.dialect.grammar) if said.type else column.type_sql)
        if said
        else column
        for column, said in zip(offered, declared, strict=True)
    ]


def _matched(offered: Sequence[Column], columns: Sequence[Column], table: TableName) -> dict[Column, Column]:
    """Each of the table's columns that the batch has, with the batch's."""
    by_name, pairs = {column.name.lower(): column for column in columns}, dict[Column, Column]()
    for own in offered:
        if (column := by_name.get(own.name.lower())) is None:
            names = ", ".join(each.name for each in columns)
            raise LoadRefused(f"The batch has the column {own.name}, and {table} has not. It has {names}.")
        if column in pairs:
            raise LoadRefused(f"The batch has the column {own.name} twice. Leave one out.")
        pairs[column] = own
    return pairs


def _refuse_misfits(source: str, pairs: dict[Column, Column], warehouse: Warehouse) -> None:
    """Look before any cast can fail, which would quote the value and could abort the caller's transaction."""
    dialect = warehouse.dialect
    cast = {column: dialect.quote(own.name) for column, own in pairs.items() if own.type_sql != column.type_sql}
    counts = [f"COUNT({name}) - COUNT({dialect.try_cast(name, column.type_sql)})" for column, name in cast.items()]
    found = warehouse.statements.row(f"SELECT {', '.join(counts)} FROM {source} AS _rows") if cast else ()
    misfits = [
        f"In {rows(count)} of the batch, {column.name} does not fit the table's type {column.type.this.name}."
        for column, count in zip(cast, found, strict=True)
        if count
    ]
    if misfits:
        raise LoadRefused("\n".join(misfits))


def _cast(own: Column, column: Column, warehouse: Warehouse) -> str:
    name = warehouse.dialect.quote(own.name)
    return name if own.type_sql == column.type_sql else f"CAST({name} AS {column.type_sql})"
