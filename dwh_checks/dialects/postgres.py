"""PostgreSQL's SQL."""

import string
from collections.abc import Sequence

from sqlglot import exp

from dwh_checks.dialects.base import Column, Dialect

_LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_BITS = {exp.DType.SMALLINT: 16, exp.DType.INT: 32, exp.DType.BIGINT: 64}
_FLOAT_DIGITS = {exp.DType.FLOAT: 38, exp.DType.DOUBLE: 308}
_NUMBER = r"[-+]?([0-9]{1,99}([.][0-9]{0,99})?|[.][0-9]{1,99})(e[-+]?[0-9]{1,3})?"
_CLOCK = r"([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,30})?)? ?(Z|UTC|[-+](0[0-9]|1[0-5])(:?[0-5][0-9])?)?"
_MOMENT = f"(?!0000)[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}([ T]{_CLOCK})?"
_MOMENT_TYPES = (exp.DType.DATE, exp.DType.TIMESTAMP, exp.DType.TIMESTAMPNTZ, exp.DType.TIMESTAMPTZ)
_WITH_MIN_AND_MAX = exp.DataType.NUMERIC_TYPES | exp.DataType.TEXT_TYPES | exp.DataType.TEMPORAL_TYPES
_WITH_MIN_AND_MAX -= {exp.DType.BIT}
_ORDERED_AS_TEXT = (exp.DType.BOOLEAN, exp.DType.UUID, exp.DType.VARBINARY, exp.DType.USERDEFINED)
_PATTERNS = {
    exp.DType.BOOLEAN: "t|f|true|false|y|n|yes|no|1|0",
    exp.DType.TIME: _CLOCK,
    exp.DType.TIMETZ: _CLOCK,
    exp.DType.UUID: "[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}",
}


class Postgres(Dialect):
    name = language = "postgres"
    counts_slowly = True
    # A read-only transaction lets most of these through, and a rollback does not undo them.
    side_effects = (
        *("nextval", "setval", "set_config", "dblink(_.*)?", "lo_(export|import)", "(query|cursor)_to_xml.*"),
        *("pg_(try_)?advisory_.*", "pg_(cancel|terminate)_backend", "pg_stat(_statements)?_reset.*", "pg_promote"),
        *("pg_(reload_conf|rotate_logfile|switch_wal|file_(write|rename|unlink))", "pg_wal_replay_(pause|resume)"),
        *("pg_(create|copy|drop)_.*(slot|restore_point)", "pg_logical_(emit|slot_get)_.*", "pg_backup_(start|stop)"),
    )
    user_functions = """
        SELECT proname, pg_get_functiondef(oid) FROM pg_proc
        WHERE prokind = 'f' AND CAST(CAST(pronamespace AS regnamespace) AS TEXT) !~ '^(pg_|information_schema$)'"""

    def stored_name(self, unquoted: str) -> str:
        return unquoted.translate(_LOWER_CASE)

    def first_rows(self, query: str, limit: int) -> str:
        """A planner that sees the limit counts on finding rows early, and picks loops that take hours without any."""
        return f"(WITH _all AS MATERIALIZED (SELECT * FROM (\n{query}\n) AS _query) SELECT * FROM _all LIMIT {limit})"

    def try_cast(self, value: str, type_sql: str) -> str:
        """There is no TRY_CAST, so the value's text is tested first. For a type with no test here, a misfit raises."""
        text, kind = f"CAST({value} AS TEXT)", self.column("", type_sql).type
        sizes = [int(size.name) for size in kind.expressions if size.name.isdigit()]
        number, cast = f"CAST({text} AS NUMERIC)", f"CAST({text} AS {type_sql})"
        if kind.this in _BITS:
            most = 2 ** (_BITS[kind.this] - 1)
            tests = [_matches(text, _NUMBER), f"ROUND({number}) BETWEEN {-most} AND {most - 1}"]
            cast = f"CAST({number} AS {type_sql})"
        elif kind.this in _FLOAT_DIGITS:
            digits = _FLOAT_DIGITS[kind.this]
            in_range = f"{number} = 0 OR ABS({number}) BETWEEN 1e-{digits} AND 1e{digits}"
            tests = [f"CASE WHEN {_matches(text, _NUMBER)} THEN {in_range} ELSE {_matches(text, 'NaN|-?Infinity')} END"]
        elif kind.is_type("decimal"):
            digits, scale = [*sizes, 0, 0][:2]
            tests = [_matches(text, _NUMBER)]
            tests += [f"ABS(ROUND({number}, {scale})) < 1e{digits - scale}"] if sizes else []
        elif kind.this in _MOMENT_TYPES:  # the JSON functions are the only ones that can be told not to raise
            is_a_day = f"jsonb_path_exists(to_jsonb(LEFT(TRIM({text}), 10)), '$.datetime()', '{{}}', TRUE)"
            tests = [_matches(text, _MOMENT), is_a_day]
        elif kind.this in _PATTERNS:
            tests = [_matches(text, _PATTERNS[kind.this])]
        elif kind.this in exp.DataType.TEXT_TYPES and sizes:  # a cast would cut the text short
            tests = [f"LENGTH({text}) <= {sizes[0]}"]
        else:
            return f"CAST({value} AS {type_sql})"
        for test in reversed(tests):  # unlike AND, CASE keeps the order
            cast = f"CASE WHEN {test} THEN {cast} END"
        return cast

    def ordered(self, column: Column) -> str | None:
        name = self.quote(column.name)
        if column.type.this in _WITH_MIN_AND_MAX or column.type_sql.partition(" ")[0] in ("interval", "inet", "money"):
            return name
        return f'CAST({name} AS TEXT) COLLATE "C"' if column.type.this in _ORDERED_AS_TEXT else None

    def text_table(self, json_rows: str, columns: Sequence[str]) -> str:
        cells = ", ".join(f"_row ->> {n} AS {self.quote(name)}" for n, name in enumerate(columns))
        return f"(SELECT {cells} FROM jsonb_array_elements({self.literal(json_rows)}) AS _list(_row))"

    def series(self, count: int) -> str:
        return f"generate_series(0, {count - 1})"

    def read_once(self, query: str) -> str:
        return f"MATERIALIZED ({query})"

    def array(self, values: Sequence[str]) -> str:
        return f"ARRAY[{', '.join(values)}]" if values else "'{}'"

    def struct(self, values: Sequence[str]) -> str:
        return f"ROW({', '.join(values)})"

    def day_number(self, date: str) -> str:
        return f"CAST({date} - DATE '1970-01-01' AS BIGINT)"

    def bitmap_word(self, number: str) -> str:
        return f"({number} >> 6)"

    def bitmap(self, number: str) -> str:
        return f"BIT_OR(CAST(1 AS BIGINT) << CAST({number} & 63 AS INT))"

    def bit_count(self, bitmap: str) -> str:
        return f"BIT_COUNT(CAST({bitmap} AS BIT(64)))"


def _matches(text: str, pattern: str) -> str:
    return f"{text} ~* '^ *({pattern}) *$'"


POSTGRES = Postgres()
DIALECTS = (POSTGRES,)
