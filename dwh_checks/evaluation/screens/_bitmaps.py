"""A set of whole numbers as rows of 64 bits, which an engine groups and joins far faster than the numbers."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from dwh_checks.engines.protocol import Column
from dwh_checks.evaluation.warehouse import Warehouse
from dwh_checks.suite.sql.query import quote

_WHOLE = re.compile(r"U?(TINYINT|SMALLINT|INTEGER)|INT|BIGINT|DECIMAL\((\d|1[0-8]), ?0\)")
_MAX_GAP = 32


class Extent(NamedTuple):
    rows: int
    low: int
    span: int


def whole_number(column: Column, dialect: str) -> str | None:
    """The column as a BIGINT, if that keeps different values apart."""
    name = quote(column.name, dialect)
    if column.type == "DATE":  # DuckDB's 'infinity' becomes the largest number of days
        return f"CAST({name} - DATE '1970-01-01' AS BIGINT)" if dialect == "duckdb" else f"BIGINT(UNIX_DATE({name}))"
    return f"CAST({name} AS BIGINT)" if _WHOLE.fullmatch(column.type) else None


def word(number: str, dialect: str) -> str:
    return f"({number} >> 6)" if dialect == "duckdb" else f"SHIFTRIGHT({number}, 6)"


def bits(number: str, dialect: str) -> str:
    """An aggregate over the rows of one word."""
    if dialect == "duckdb":
        return f"BIT_OR(CAST(1 AS UBIGINT) << CAST({number} & 63 AS UBIGINT))"
    return f"BIT_OR(SHIFTLEFT(CAST(1 AS BIGINT), CAST({number} & 63 AS INT)))"


def extent(column: Column, source: str, warehouse: Warehouse) -> Extent:
    """DuckDB reads this from its statistics. It only picks a screen, and never decides a pass."""
    name = quote(column.name, warehouse.dialect)
    low, high = (f"{end}({name})" + " - DATE '1970-01-01'" * (column.type == "DATE") for end in ("MIN", "MAX"))
    sql = f"SELECT COUNT(*), COALESCE({low}, 0), COALESCE({high}, 0) FROM {source} AS _table"
    rows, least, greatest = map(int, warehouse.once(sql, lambda: warehouse.row(sql)))
    return Extent(rows, least, greatest - least + 1)


def pays(columns: Sequence[Column], source: str, warehouse: Warehouse) -> bool:
    """Sparse keys get a word each. Where scans are shared, finding that out would cost more than it saves."""
    if warehouse.engine.shares_scans:
        return True
    extents = [extent(column, source, warehouse) for column in columns]
    return math.prod(each.span for each in extents) <= _MAX_GAP * extents[0].rows
