"""Rules that take a file's text column for numbers or dates."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlglot import exp

from dwh_checks.engines.protocol import EngineError
from dwh_checks.suite.query import Query


@contextmanager
def cured(sql: str, text: Collection[str], misread: Collection[str]) -> Iterator[None]:
    """Refuse to order the `misread` columns as text, and add the cure to an error about any `text` column."""
    query = Query(sql, "duckdb")
    mentioned = any(name in sql.lower() for name in misread) and re.search("[<>]|BETWEEN", sql, re.IGNORECASE)
    if mentioned and query.tree and (name := _ordered(query.tree, misread)):
        raise EngineError(f"The rule would compare {name} letter by letter, where '9' is above '10'. {_cure([name])}")
    try:
        yield
    except EngineError as error:
        about_text = re.search("VARCHAR|convert string|field format|field value", str(error))
        if about_text and query.tree and (names := _compared(query.tree, text)):
            raise EngineError(f"{str(error).splitlines()[0]}\n{_cure(names)}") from None
        raise


def _ordered(tree: exp.Expr, names: Collection[str]) -> str | None:
    redefined = {alias.alias.lower() for alias in tree.find_all(exp.Alias)}
    for comparison in tree.find_all(exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between):
        for side in (side.unnest() for side in comparison.iter_expressions()):
            value = side.this if isinstance(side, exp.Min | exp.Max) else side
            if isinstance(value, exp.Column) and value.name.lower() in set(names) - redefined:
                return value.name
    return None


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
