"""A set of whole numbers as rows of 64 bits, which an engine groups and joins far faster than the numbers."""

import re

from dwh_checks.engines.protocol import Column
from dwh_checks.evaluation.warehouse import Warehouse
from dwh_checks.suite.query import quote

_WHOLE = re.compile(r"U?(TINYINT|SMALLINT|INTEGER)|INT|BIGINT|DECIMAL\((\d|1[0-8]), ?0\)")
_MIN_FILL = 1 / 32


def whole_number(column: Column, dialect: str) -> str | None:
    """The column as a BIGINT, if that keeps different values apart."""
    name = quote(column.name, dialect)
    if column.type == "DATE":  # DuckDB's 'infinity' becomes the largest number of days
        return f"CAST({name} - DATE '1970-01-01' AS BIGINT)" if dialect == "duckdb" else f"BIGINT(UNIX_DATE({name}))"
    return f"CAST({name} AS BIGINT)" if _WHOLE.fullmatch(column.type) else None


def word(number: str) -> str:
    return f"({number} >> 6)"


def bits(number: str, dialect: str) -> str:
    """An aggregate over the rows of one word."""
    if dialect == "duckdb":
        return f"BIT_OR(CAST(1 AS UBIGINT) << CAST({number} & 63 AS UBIGINT))"
    return f"BIT_OR(SHIFTLEFT(CAST(1 AS BIGINT), CAST({number} & 63 AS INT)))"


def fill(column: Column, source: str, warehouse: Warehouse) -> float:
    """Rows for each number in the column's range: 1 for a key without gaps. It only picks a screen."""
    name = quote(column.name, warehouse.dialect)
    span = f"MAX({name}) - MIN({name})" if column.type == "DATE" else f"MAX({name})::DOUBLE - MIN({name})::DOUBLE"
    sql = f"SELECT COALESCE(COUNT(*) / ({span} + 1), 0) FROM {source} AS _table"
    return warehouse.once(sql, lambda: float(warehouse.row(sql)[0]))


def pays(column: Column, source: str, warehouse: Warehouse) -> bool:
    """Sparse keys get a word each. Where scans are shared, finding that out would cost more than it saves."""
    return warehouse.engine.shares_scans or fill(column, source, warehouse) >= _MIN_FILL
