"""Types for the columns of a CSV file. A column gets a type only if that holds every one of its values exactly."""

import duckdb

from dwh_checks.suite.query import quote

_FIRST_ROWS = 2048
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
    "BOOLEAN": "(?i)true|false",
}
_MAX_DIGITS = 38


def give_types(connection: duckdb.DuckDBPyConnection, table: str, separator: str) -> None:
    """The first rows rule out most types cheaply. The whole column decides among the rest."""
    for column in (quote(name, "duckdb") for name in connection.sql(f"FROM {table}").columns):
        tests = ", ".join(f"bool_and({_fits(column, kind)})" for kind in _PATTERNS)
        (hints,) = connection.execute(f"SELECT {tests} FROM {_first_values(table, column)}").fetchall()
        for kind in (kind for kind, hint in zip(_PATTERNS, hints, strict=True) if hint):
            misfits = f"SELECT 1 FROM {table} WHERE {column} IS NOT NULL AND NOT ({_fits(column, kind)}) LIMIT 1"
            if connection.execute(misfits).fetchall():
                continue
            if exact := _decimal(connection, table, column, separator) if kind == "DECIMAL" else kind:
                connection.execute(f"ALTER TABLE {table} ALTER {column} TYPE {exact}")
            break


def looks_like_numbers(connection: duckdb.DuckDBPyConnection, table: str) -> set[str]:
    """The lower-case names of the text columns that hold mostly numbers or dates, in any spelling."""
    relation, found = connection.sql(f"FROM {table}"), set()
    for name, kind in zip(relation.columns, relation.types, strict=True):
        column = quote(name, "duckdb")
        share = rf"avg(regexp_matches({column}, '^[^\pL]*\d|^\pL{{3,9}}\.? \d')::INT) >= 0.5"
        query = f"SELECT {share} FROM {_first_values(table, column)}"
        if str(kind) == "VARCHAR" and connection.execute(query).fetchall()[0][0]:
            found.add(name.lower())
    return found


def _first_values(table: str, column: str) -> str:
    return f"(SELECT {column} FROM {table} WHERE {column} IS NOT NULL LIMIT {_FIRST_ROWS})"


def _fits(column: str, kind: str) -> str:
    casts = "TRUE" if kind == "DECIMAL" else f"TRY_CAST({column} AS {kind}) IS NOT NULL"
    return f"CASE WHEN regexp_full_match({column}, ' *({_PATTERNS[kind]}) *') THEN {casts} ELSE FALSE END"


def _decimal(connection: duckdb.DuckDBPyConnection, table: str, column: str, separator: str) -> str | None:
    """None where there are too many digits, or where 1.234 could be a thousand and more."""
    whole, fraction = (f"length(split_part(trim({column}, ' -'), '.', {part}))" for part in (1, 2))
    could_be_thousands = f"bool_and({whole} <= 3 AND {fraction} IN (0, 3) AND NOT starts_with({column}, '0.'))"
    sizes = f"SELECT max({whole}), max({fraction}), {could_be_thousands} FROM {table}"
    ((before, after, ambiguous),) = connection.execute(sizes).fetchall()
    if before + after > _MAX_DIGITS or (ambiguous and separator == ";"):
        return None
    return f"DECIMAL({18 if before + after <= 9 else _MAX_DIGITS}, {after})"  # with room for a product
