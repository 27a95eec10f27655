"""What the checks of a table file need from a run: the table's columns, and the days to judge."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from dwh_checks.dialects import Column
from dwh_checks.engines.protocol import EngineError
from dwh_checks.evaluation import masking
from dwh_checks.evaluation.access.file_sources import file_source
from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.evaluation.scopes.volume_scope import counted_rows, judged_days, moment_of_row
from dwh_checks.suite.check import Check
from dwh_checks.suite.sql.query import Query
from dwh_checks.suite.table_files import volume
from dwh_checks.suite.table_files.column_types import same_type
from dwh_checks.suite.table_files.model import Constraint, DeclaredColumn
from dwh_checks.words import some

_MAX_MENTIONED = 20


@dataclass(frozen=True)
class Prepared:
    check: Check
    """With the query whose rows are the failing rows in this scope."""
    cleared: bool = False
    """That query is known to return no row."""
    notes: tuple[str, ...] = ()


def is_prepared_by_run(check: Check) -> bool:
    """True if `prepare` replaces the check's query, which therefore says nothing about its verdict."""
    return check.constraint is not None and check.constraint.kind in ("columns", "volume")


def prepare(check: Check, warehouse: Warehouse) -> Prepared:
    """The column check and `volume` as ordinary checks for this scope. Any other check is one already."""
    match check.constraint:
        case Constraint(kind="columns"):
            return _column_check(check, warehouse)
        case Constraint(kind="volume", columns=(column,)):
            return _volume_check(check, column, warehouse)
    return Prepared(check)


def _column_check(check: Check, warehouse: Warehouse) -> Prepared:
    assert check.table_file is not None
    found = {column.name.lower(): column for column in _columns_in_scope(check, warehouse)}
    is_a_schema = any(column.type for column in check.table_file.columns)
    unlisted = [each.name for each in found.values() if is_a_schema and not check.table_file.column(each.name)]
    notes = (f"Not listed in the table file: {some(unlisted, _MAX_MENTIONED)}.",) if unlisted else ()
    is_masked = bool(masking.masked_columns(check.table, warehouse, [check]))
    differences = [
        (column.name, column.type_text or "any type", masking.shown_type(actual, is_masked) if actual else "missing")
        for column in check.table_file.columns
        if not (actual := found.get(column.name.lower())) or not _has_type(actual, column, warehouse)
    ]
    rows = ", ".join(f"({', '.join(map(warehouse.dialect.literal, row))})" for row in differences)
    queries = [f"SELECT * FROM (VALUES {rows}) AS differences(column_name, expected, found)"] if rows else []
    if not (queries := [*_misfit_values(check, warehouse), *queries]):
        return Prepared(check, cleared=True, notes=notes)
    return Prepared(replace(check, query=Query(" UNION ALL BY NAME ".join(queries), warehouse.dialect)), notes=notes)


def _misfit_values(check: Check, warehouse: Warehouse) -> Iterator[str]:
    """For a table that was read from a file, queries for the values that do not fit their declared type."""
    files = file_source(warehouse.engine)
    for name, misfits in files.misfits(check.table).items() if files and not warehouse.scope.overlays else ():
        *about, found = (column.name for column in warehouse.statements.result_columns(f"FROM {misfits}"))
        if name.lower() in masking.masked_columns(check.table, warehouse, [check]):
            found = f"{warehouse.dialect.literal(masking.MASKED)} AS {found}"
        yield f"SELECT {', '.join(about)}, {found} FROM {misfits}"


def _columns_in_scope(check: Check, warehouse: Warehouse) -> list[Column]:
    tables = warehouse.tables
    if tables.locate(check.table) in warehouse.scope.overlays:
        return warehouse.statements.result_columns(f"SELECT * FROM {tables.source(check.table)} AS _table")
    return tables.columns(check.table)


def _has_type(actual: Column, declared: DeclaredColumn, warehouse: Warehouse) -> bool:
    """Where the names differ, the engine says what the declared one means: it may be a domain, an enum or an alias."""
    if declared.type is None or same_type(declared.type, actual.type):
        return True
    with suppress(EngineError):
        (meant,) = warehouse.statements.result_columns(f"SELECT CAST(NULL AS {declared.type_text}\n) AS _value")
        return meant.type_sql == actual.type_sql
    return False


def _volume_check(check: Check, column: str, warehouse: Warehouse) -> Prepared:
    """The partition chooses the days to judge. It does not limit the rows, which are those days' history."""
    parts = counted_rows(check, warehouse), moment_of_row(check, column, warehouse)
    dialect, days = warehouse.dialect, [f"(DATE '{day}')" for day in judged_days(parts[1], warehouse)]
    judged = f"VALUES {', '.join(days)}" if days else volume.YESTERDAY
    bounds = warehouse.tables.resolve(Query(volume.bounds_query(*parts, judged), dialect), check)
    counts = "COUNT(CASE WHEN row_count NOT BETWEEN low AND high THEN 1 END), COUNT(*) - COUNT(low)"
    outside, unjudged = warehouse.statements.row(f"SELECT {counts} FROM (\n{bounds}\n) AS _bounds")
    which = "the day" if len(days) < 2 else f"{unjudged} of {len(days)} days"
    note = f"History is too short to judge {which}: that takes {volume.FEWEST_WEEKS} earlier weeks."
    prepared = replace(check, query=Query(volume.volume_query(*parts, judged), dialect), partition_by=())
    return Prepared(prepared, cleared=not outside, notes=(note,) if unjudged else ())
