"""A partition of an asset, as a condition on the rows of its table."""

import re
from collections.abc import Mapping
from datetime import datetime, time, timedelta
from typing import Any

import dagster as dg

from dwh_checks.engines.protocol import Column
from dwh_checks.evaluation.result import CannotJudge
from dwh_checks.evaluation.warehouse import Warehouse
from dwh_checks.suite.check import Check
from dwh_checks.suite.problems import Problem, SuiteError
from dwh_checks.suite.sql.query import quote, text_literal

Columns = tuple[tuple[str, str], ...]


def partition_columns(check: Check, partitions: dg.PartitionsDefinition[Any], metadata: Mapping[str, Any]) -> Columns:
    """Pairs each column with a dimension: by the asset's `partition_expr`, by name, or as the only ones left."""
    names = list(_dimensions(partitions))
    given = metadata.get("partition_expr")
    given = given.value if isinstance(given, dg.MetadataValue) else given
    spellings = {name.lower(): name for name in names}
    spellings |= {str(column).lower(): name for name, column in (given.items() if isinstance(given, Mapping) else ())}
    pairs = {column: spellings[column.lower()] for column in check.partition_by if column.lower() in spellings}
    columns = [column for column in check.partition_by if column not in pairs]
    left = [name for name in names if name not in pairs.values()]
    if len(columns) == len(left) == 1:
        pairs[columns.pop()] = left[0]
    if not columns:
        return tuple(pairs.items())
    line = check.source.count("\n", 0, check.source.lower().find("partition_by")) + 1
    message = f"{columns[0]} could hold the dimension {' or '.join(left)}."
    cure = f"Say which in the asset's metadata, as in partition_expr={{'{next(iter(left), '')}': '{columns[0]}'}}."
    if len(check.partition_by) > len(names):
        message, cure = "'partition_by' has more columns than the asset has dimensions.", "Give one for each."
    raise SuiteError([Problem(check.path, line, message, cure)])


def partition_condition(
    check: Check, columns: Columns, partitions: dg.PartitionsDefinition[Any], key: str, warehouse: Warehouse
) -> str:
    """A row whose value belongs to no partition, such as NULL, is kept in each: otherwise no run would see it."""
    keys = {"": key}
    if isinstance(partitions, dg.MultiPartitionsDefinition):
        keys = dict(partitions.get_partition_key_from_str(key).keys_by_dimension)
    known = {column.name.lower(): column for column in warehouse.columns(check.table)}
    conditions = []
    for name, dimension in columns:
        if not (column := known.get(name.lower())):
            raise CannotJudge(f"'partition_by' names {name}, and {check.table} has no such column. Correct the name.")
        quoted, definition = quote(column.name, warehouse.dialect), _dimensions(partitions)[dimension]
        if isinstance(definition, dg.TimeWindowPartitionsDefinition):
            window = definition.time_window_for_partition_key(keys[dimension])
            inside = _in_window(column, window.start, window.end, keys[dimension], warehouse.dialect)
        else:
            inside = f"{quoted} = {text_literal(keys[dimension], warehouse.dialect)}"
        if isinstance(definition, dg.StaticPartitionsDefinition):
            every = ", ".join(text_literal(each, warehouse.dialect) for each in definition.get_partition_keys())
            inside += f" OR {quoted} NOT IN ({every})"
        conditions.append(f"({inside} OR {quoted} IS NULL)")
    return " AND ".join(conditions)


def _dimensions(partitions: dg.PartitionsDefinition[Any]) -> dict[str, dg.PartitionsDefinition[Any]]:
    if isinstance(partitions, dg.MultiPartitionsDefinition):
        return {dimension.name: dimension.partitions_def for dimension in partitions.partitions_defs}
    return {"": partitions}


def _in_window(column: Column, start: datetime, end: datetime, key: str, dialect: str) -> str:
    """A column without a time zone is read as wall time in the zone of the partitions."""
    name, kind = quote(column.name, dialect), column.type.upper()
    instant, wall = ("TIMESTAMPTZ", "TIMESTAMP") if dialect == "duckdb" else ("TIMESTAMP", "TIMESTAMP_NTZ")
    if kind in (instant, "TIMESTAMP WITH TIME ZONE", "TIMESTAMP_LTZ"):
        return _between(name, f"{instant} '{start.isoformat(' ')}'", f"{instant} '{end.isoformat(' ')}'")
    first, last = start.replace(tzinfo=None), end.replace(tzinfo=None)
    if last <= first:  # The hour that comes twice when the clocks go back.
        last = first + timedelta(seconds=end.timestamp() - start.timestamp())
    days = first.date(), last.date() + timedelta(days=last.time() != time())
    if kind.startswith("TIMESTAMP"):
        return _between(name, f"{wall} '{first}'", f"{wall} '{last}'")
    if kind == "DATE":
        return _between(name, f"DATE '{days[0]}'", f"DATE '{days[1]}'")
    if re.fullmatch("U?(BIGINT|INTEGER|INT)", kind):
        return f"{_between(name, f'{days[0]:%Y%m%d}', f'{days[1]:%Y%m%d}')} OR {name} NOT BETWEEN 10000101 AND 99991231"
    if kind.startswith(("VARCHAR", "STRING", "CHAR")):
        parsed = f"TRY_CAST({name} AS {wall})"
        inside = _between(parsed, f"{wall} '{first}'", f"{wall} '{last}'")
        is_a_day = f"LENGTH({name}) = 10 AND {_between(name, *(repr(str(day)) for day in days))}"
        no_key = f"{parsed} IS NULL" + ("" if key == str(days[0]) else f" AND LENGTH({name}) <> {len(key)}")
        return f"{name} = {text_literal(key, dialect)} OR {inside} OR {is_a_day} OR {no_key}"
    raise CannotJudge(
        f"'partition_by' names {column.name}, whose type {column.type} holds no time. "
        "Name a date, a timestamp, text or a number such as 20260131."
    )


def _between(value: str, start: str, end: str) -> str:
    return f"{value} >= {start} AND {value} < {end}"
