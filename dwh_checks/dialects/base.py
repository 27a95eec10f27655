"""What a dialect must say about its engine's SQL."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import ClassVar

import sqlglot
from sqlglot import exp
from sqlglot.dialects.dialect import Dialect as Grammar
from sqlglot.errors import ErrorLevel, SqlglotError

_PART = re.compile(r"__([a-z_]+?)__")
_UNORDERED = exp.DataType.NESTED_TYPES | {
    exp.DType[name] for name in ("VARIANT", "GEOMETRY", "GEOGRAPHY", "NULL", "UNKNOWN")
}


@dataclass(frozen=True)
class Column:
    name: str
    type: exp.DataType = field(compare=False)
    """UNKNOWN where sqlglot cannot read it."""
    type_sql: str
    """The type as the engine spells it in a CAST."""


class Dialect(ABC):
    """One engine's spelling, and what is cheap on it. Methods take and return SQL text."""

    name: ClassVar[str]
    """sqlglot's name for it."""
    language: ClassVar[str]
    """Text passes as it is between dialects of one language."""
    side_effects: ClassVar[tuple[str, ...]] = ()
    """Patterns for the names of functions that change state, or that run SQL or code which we cannot see."""
    user_functions: ClassVar[str | None] = None
    """A query for the name and the text of each function that is not the engine's own."""
    shares_scans: ClassVar[bool] = True
    """One scan for many rules is cheaper than a query for each."""
    counts_slowly: ClassVar[bool] = False
    """A shared scan is much faster if it first drops the rows that no rule counts."""
    has_statistics: ClassVar[bool] = False
    """A column's MIN, MAX and COUNT cost next to nothing, and a range of a sorted key reads only that range."""
    all_rows: ClassVar[str] = "()"
    """What to write after OVER for a window of all rows."""
    has_structs: ClassVar[bool] = False
    """`STRUCT(*)` turns a row into one value."""
    spans_catalogs: ClassVar[bool] = False
    """The engine's address does not say which catalog is meant."""
    nests_scalar_subqueries: ClassVar[bool] = True
    """Many scalar subqueries that each hold another can run in one statement."""

    def __str__(self) -> str:
        return self.name

    @cached_property
    def grammar(self) -> Grammar:
        return Grammar.get_or_raise(self.name)

    def quote(self, name: str) -> str:
        """The name as an identifier that means exactly this name."""
        return _quoted(name, self)

    def stored_name(self, unquoted: str) -> str:
        """The name that an identifier without quotes means, such that `quote` of it means the same."""
        return unquoted

    def literal(self, text: str) -> str:
        return exp.Literal.string(text).sql(self.grammar, copy=False)

    def column(self, name: str, type_sql: str) -> Column:
        return Column(name, _data_type(type_sql, self), type_sql)

    def render(self, template: str, **parts: object) -> str:
        """Our own SQL, written in sqlglot's neutral dialect, as this one spells it.

        Each `{name}` stands for a value, a table or a type, and takes its part as it is. A part that holds an operator
        needs its own brackets.

        >>> example_dialect.render("CAST({value} AS BINARY)", value="INTERVAL '30 min'")
        "CAST(INTERVAL '30 min' AS BLOB)"
        """
        return _PART.sub(lambda found: str(parts[found[1]]), _rendered(template, self))

    def first_rows(self, query: str, limit: int) -> str:
        """A bracketed query for at most so many of the query's rows, which is planned as if there may be none."""
        return f"(SELECT * FROM (\n{query}\n) AS _query LIMIT {limit})"

    def try_cast(self, value: str, type_sql: str) -> str:
        """The value as that type, or NULL where it does not fit."""
        return f"TRY_CAST({value} AS {type_sql})"

    def ordered(self, column: Column) -> str | None:
        """The column as a value that MIN, MAX and DISTINCT take, or None if its type has no order."""
        return None if column.type.is_type(*_UNORDERED) else self.quote(column.name)

    def count_distinct(self, value: str) -> str:
        """One of many such aggregates in a SELECT, over few enough rows for their values to fit in memory."""
        return f"COUNT(DISTINCT {value})"

    def or_null(self, value: str) -> str:
        """The value, or NULL where computing it raises. An engine that cannot do that still raises."""
        return value

    @abstractmethod
    def text_table(self, json_rows: str, columns: Sequence[str]) -> str:
        """A bracketed query with these columns, for a JSON list of lists of text. It parses faster than VALUES."""

    @abstractmethod
    def series(self, count: int) -> str:
        """What to write after FROM for a table of one column and `count` rows."""

    @abstractmethod
    def read_once(self, query: str) -> str:
        """What to write after `WITH name AS`, so that every use of the name sees the same rows."""

    @abstractmethod
    def array(self, values: Sequence[str]) -> str: ...

    @abstractmethod
    def struct(self, values: Sequence[str]) -> str:
        """A struct of these fields, to be cast to one with names."""

    @abstractmethod
    def day_number(self, date: str) -> str:
        """The days since 1970, as a BIGINT that differs for different dates."""

    @abstractmethod
    def bitmap_word(self, number: str) -> str:
        """Which group of 64 neighbours a BIGINT is in."""

    @abstractmethod
    def bitmap(self, number: str) -> str:
        """An aggregate over the numbers of one word, with a bit set for each."""

    def bit_count(self, bitmap: str) -> str:
        return f"BIT_COUNT({bitmap})"

    def views_named(self, name: str) -> str:
        """With `has_statistics`, a query for the views of this name in any schema."""
        raise NotImplementedError

    def block_span(self, table: str, column: str) -> str:
        """With `has_statistics`, a query for how far apart a column's values are within a stored block."""
        raise NotImplementedError


@lru_cache(maxsize=4096)
def _quoted(name: str, dialect: Dialect) -> str:
    return exp.to_identifier(name, quoted=True).sql(dialect.grammar, copy=False)


@lru_cache(maxsize=1024)
def _data_type(text: str, dialect: Dialect) -> exp.DataType:
    try:
        return exp.DataType.build(text, dialect=dialect.grammar, udt=True)
    except SqlglotError:
        return exp.DataType.build("unknown")


@lru_cache(maxsize=1024)
def _rendered(template: str, dialect: Dialect) -> str:
    tree = sqlglot.parse_one(re.sub(r"{([a-z_]+)}", r"__\1__", template))
    return tree.sql(dialect.grammar, copy=False, unsupported_level=ErrorLevel.RAISE)
