"""Rules that take a file's text for numbers or dates, or the other way round."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlglot import exp

from dwh_checks.engines.protocol import EngineError
from dwh_checks.suite.query import Query, function_name

_KEEP_THE_TYPE = {"MIN", "MAX", "LAG", "LEAD", "COALESCE", "IFNULL", "NULLIF", "TRIM", "LEAST", "GREATEST"}


@dataclass(frozen=True)
class ColumnKinds:
    """Lower-case names of the files' columns."""

    text: Collection[str] = ()
    misread: Collection[str] = ()
    """Text that looks like numbers or dates."""
    typed: Collection[str] = ()

    @contextmanager
    def cured(self, sql: str) -> Iterator[None]:
        """Refuse to order a misread column as text, and add the cure to an error about a column's type."""
        query = Query(sql, "duckdb")
        suspect = any(name in sql.lower() for name in self.misread) and re.search("[<>]|BETWEEN", sql, re.IGNORECASE)
        if suspect and query.tree and (name := _ordered(query.tree, self.misread)):
            raise EngineError(
                f"The rule would compare {name} letter by letter, where '9' is above '10'. {_cure([name])}"
            )
        try:
            yield
        except EngineError as error:
            cause = str(error).partition("\n")[0]
            if query.tree and (name := _taken_for_text(query.tree, self.typed, str(error))):
                cure = f"{name} was read as a number or a date. For its text, write CAST({name} AS VARCHAR)."
                raise EngineError(f"{cause}\n{cure}") from None
            about_text = re.search("VARCHAR|convert string|field format|field value", str(error))
            if about_text and query.tree and (names := _compared(query.tree, self.text)):
                raise EngineError(f"{cause}\n{_cure(names)}") from None
            raise


def _taken_for_text(tree: exp.Expr, names: Collection[str], error: str) -> str | None:
    """The column that is handed to the function of which DuckDB says that it only takes text."""
    if not (
        call := re.search(r"argument types '\W*?([\w~]+)\W*?\((?!VARCHAR).*Candidate.*\([^)]*VARCHAR", error, re.DOTALL)
    ):
        return None
    for column in tree.find_all(exp.Column):
        user = column.parent
        called = isinstance(user, exp.Func) and function_name(user) == call[1].upper()
        if column.name.lower() in names and (called or ("~" in call[1] and isinstance(user, exp.Like | exp.ILike))):
            return column.name
    return None


def _ordered(tree: exp.Expr, names: Collection[str]) -> str | None:
    aliases = [(alias.alias.lower(), _plain_name(alias.this)) for alias in tree.find_all(exp.Alias)]
    redefined = {alias for alias, name in aliases if name not in names}
    names = {*names, *(alias for alias, name in aliases if name in names)} - redefined
    for comparison in tree.find_all(exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between):
        for name in map(_plain_name, comparison.iter_expressions()):
            if name in names:
                return name
    return None


def _plain_name(value: exp.Expr) -> str | None:
    """The column behind a value that keeps its type, such as `MAX(day)` or `COALESCE(day, '')`."""
    while isinstance(value := value.unnest(), exp.Func | exp.Window | exp.Select):
        if isinstance(value, exp.Func) and function_name(value) not in _KEEP_THE_TYPE:
            return None
        if not (inner := value.this if isinstance(value.this, exp.Expr) else next(iter(value.expressions), None)):
            return None
        value = inner.unalias()
    return value.name.lower() if isinstance(value, exp.Column) else None


def _compared(tree: exp.Expr, names: Collection[str]) -> list[str]:
    columns = (column for column in tree.find_all(exp.Column, bfs=False) if column.name.lower() in names)
    plain_uses = (exp.Select, exp.Alias, exp.Is, exp.Group, exp.Ordered, exp.TryCast)
    return list(dict.fromkeys(column.name for column in columns if not isinstance(column.parent, plain_uses)))


def _cure(names: list[str]) -> str:
    name = names[0]
    return (
        f"{' and '.join(names)} {'was' if len(names) == 1 else 'were'} read as text: not every value is a plain number "
        f"or a date like 2024-01-31. Write TRY_CAST({name} AS DECIMAL(18, 2)), or "
        f"TRY_STRPTIME({name}, '%m/%d/%Y') with the file's format, and add '-- unknown: fail' so that the other values "
        f"fail. If it is text, write CAST({name} AS VARCHAR)."
    )
