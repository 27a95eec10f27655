"""Keeping the values of masked columns in the warehouse."""

import re
from collections.abc import Sequence

from dwh_checks.engines.protocol import Column, EngineError, TimeLimitError
from dwh_checks.evaluation.result import CannotJudge
from dwh_checks.evaluation.warehouse import Warehouse
from dwh_checks.suite.check import Check
from dwh_checks.suite.query import Query
from dwh_checks.suite.tables import TableName, reads_files
from dwh_checks.suite.taint import tainted_columns

MASKED = "***"


def masks(check: Check, warehouse: Warehouse) -> set[str]:
    """The lower-case names of the columns masked for this check."""
    return {name.lower() for name in check.mask} | project_masks((*check.reads, check.table), warehouse)


def project_masks(tables: Sequence[TableName], warehouse: Warehouse) -> set[str]:
    spellings = {"", *(spelling for table in tables for spelling in (table.name.lower(), str(warehouse.locate(table))))}
    unplaced = {table.name.lower() for table in tables if not warehouse.locate(table).schema}
    entries = (entry.lower().rpartition(".") for entry in warehouse.settings.mask)
    return {column for table, _, column in entries if table in spellings or table.rpartition(".")[2] in unplaced}


def refuse_unknown_masks(check: Check, warehouse: Warehouse) -> None:
    """A mistyped mask would hide nothing."""
    for name in check.mask:
        if not _is_read(name.lower(), check, warehouse):
            raise CannotJudge(f"'mask' names {name}, and the check reads no such column. Correct the name.")


def hidden_columns(check: Check, query: Query, columns: Sequence[Column], warehouse: Warehouse) -> list[bool] | None:
    """Which result columns of the check's `query` to hide. None if the whole sample must be withheld."""
    names = _masks_in_reach(check, warehouse)
    if not names:
        return [False] * len(columns)
    tables = (column for table in check.reads for column in warehouse.columns(table))
    names |= {column.name.lower() for column in tables if holds(column, names)}
    return tainted_columns(query.tree, names, [column.name for column in columns])


def holds(column: Column, names: set[str]) -> bool:
    """The column is one of `names`, or is a struct with such a field."""
    fields = re.findall(r"""([\w$]+)["`]?[: ]""", column.type.lower())
    return not names.isdisjoint((column.name.lower(), *fields))


def error_text(error: EngineError, check: Check, sql: str, warehouse: Warehouse) -> str:
    """The engine's message, unless it could quote a value that must stay in the warehouse."""
    if isinstance(error, TimeLimitError):
        return f"The check ran past its time limit of {warehouse.settings.timeout:g} seconds and was cancelled."
    try:
        if warehouse.settings.sample_size and not _masks_in_reach(check, warehouse):
            return str(error)
        warehouse.columns(check.table)
        warehouse.engine.columns(sql)
    except EngineError as before_any_row:
        return str(before_any_row)
    kind = re.match(r"[A-Za-z ]+ Error(?=:)|\[[A-Z_.]+\]", str(error))
    return (
        f"{kind[0] if kind else 'The query failed'}: the engine's message is withheld, because it may quote a masked "
        "value. Run the check's SQL in the warehouse to see it."
    )


def _masks_in_reach(check: Check, warehouse: Warehouse) -> set[str]:
    return {name for name in masks(check, warehouse) if _is_read(name, check, warehouse)}


def _is_read(name: str, check: Check, warehouse: Warehouse) -> bool:
    tree = check.query.tree
    if tree is None or reads_files(tree) or any(name in token.text.lower().split(".") for token in check.query.tokens):
        return True
    return any(holds(column, {name}) for table in check.reads for column in warehouse.columns(table))
