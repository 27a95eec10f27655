"""Types for the columns of a CSV file. A column gets a type only if that holds every one of its values exactly."""

import re
from collections.abc import Collection

import duckdb

from dwh_checks.suite.query import quote

_FIRST_ROWS = 500
_WHOLE = r"-?(0|[1-9]\d*)"
_DAY, _TIME = r"\d{4}-\d\d-\d\d", r"[ T]\d\d:\d\d(:\d\d(\.\d{1,6}0*)?)?"
# In order of preference. No pattern takes a leading zero or a plus, which mark a code and not a number.
_PATTERNS = {
    "BIGINT": _WHOLE,
    "HUGEINT": _WHOLE,
    "DECIMAL": rf"{_WHOLE}(\.\d+)?|-?\.\d+",
    "DOUBLE": r"-?((0|[1-9]\d{0,14})(\.\d{1,20})?|\d(\.\d{1,16})?[eE][+-]\d\d?)",
    "DATE": _DAY,
    "TIMESTAMP": f"{_DAY}({_TIME})?",
    "TIMESTAMPTZ": rf"{_DAY}{_TIME}(Z|[+-]\d\d(:?\d\d)?)",
    "BOOLEAN": "(?i:true|false)",
}
_NUMBERS = ("BIGINT", "HUGEINT", "DECIMAL", "DOUBLE")
_NUMBER_OR_DATE = re.compile(r"[\W_]*\d|[^\W\d]{3,9}\.? \d")
_MAX_DIGITS = 38


def give_types(connection: duckdb.DuckDBPyConnection, table: str, separator: str, codes: Collection[str]) -> set[str]:
    """The first values rule out most types cheaply, and the whole column decides among the rest. `codes` stay text.

    Returns the lower-case names of the columns that stay text, but hold mostly numbers or dates in some spelling.
    """
    misread = set()
    for name, values in _first_values(connection, table).items():
        column = quote(name, "duckdb")
        hints = (kind for kind in _PATTERNS if all(re.fullmatch(_padded(kind), value) for value in values))
        allowed = (kind for kind in hints if kind not in _NUMBERS or name.lower() not in codes)
        kind = next((kind for kind in allowed if _fits(connection, table, column, kind)), None)
        if kind := _decimal(connection, table, column, separator) if kind == "DECIMAL" else kind:
            connection.execute(f"ALTER TABLE {table} ALTER {column} TYPE {kind}")
        elif 2 * sum(bool(_NUMBER_OR_DATE.match(value)) for value in values) >= len(values):
            misread.add(name.lower())
    return misread


def _first_values(connection: duckdb.DuckDBPyConnection, table: str) -> dict[str, list[str]]:
    """For each column that is not blank throughout."""
    first = connection.sql(f"FROM {table} LIMIT {_FIRST_ROWS}")
    found = {}
    for name, *cells in zip(first.columns, *first.fetchall(), strict=True):
        column = quote(name, "duckdb")
        later = f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL LIMIT {_FIRST_ROWS}"
        if values := list(filter(None, cells)) or [value for (value,) in connection.execute(later).fetchall()]:
            found[name] = values
    return found


def _padded(kind: str) -> str:
    return f" *({_PATTERNS[kind]}) *"


def _fits(connection: duckdb.DuckDBPyConnection, table: str, column: str, kind: str) -> bool:
    casts = "TRUE" if kind == "DECIMAL" else f"TRY_CAST({column} AS {kind}) IS NOT NULL"
    fits = f"regexp_full_match({column}, '{_padded(kind)}') AND {casts}"
    return not connection.execute(
        f"SELECT 1 FROM {table} WHERE {column} IS NOT NULL AND NOT ({fits}) LIMIT 1"
    ).fetchall()


def _decimal(connection: duckdb.DuckDBPyConnection, table: str, column: str, separator: str) -> str | None:
    """None where there are too many digits, or where 1.234 could be a thousand and more."""
    whole, fraction = (f"length(split_part(trim({column}, ' -'), '.', {part}))" for part in (1, 2))
    could_be_thousands = f"bool_and({whole} <= 3 AND {fraction} IN (0, 3) AND NOT starts_with({column}, '0.'))"
    sizes = f"SELECT max({whole}), max({fraction}), {could_be_thousands} FROM {table}"
    ((before, after, ambiguous),) = connection.execute(sizes).fetchall()
    if before + after > _MAX_DIGITS or (ambiguous and separator == ";"):
        return None
    return f"DECIMAL({18 if before + after <= 9 else _MAX_DIGITS}, {after})"  # with room for a product
