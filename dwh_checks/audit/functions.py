"""Checks that read the table through a macro or a function, where no batch can be put in its place."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import partial

from sqlglot import exp

from dwh_checks.evaluation.access.views import definition
from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.suite.check import Check
from dwh_checks.suite.problems import Problem
from dwh_checks.suite.sql.functions import is_built_in
from dwh_checks.suite.sql.query import Query, function_name
from dwh_checks.suite.sql.tables import TableName, tables_read

_WORD, _CALL = re.compile(r"\w+"), re.compile(r"([\w.]+)\s*\(")
_NAME = r'(?:"[^"]+"|`[^`]+`|[^\W\d]\w*)'
_READ = re.compile(rf"(?:\b(?:from|join)\s+|,\s*)((?:{_NAME}\.){{0,2}}{_NAME})", re.IGNORECASE)
"""Each name that may be a table's."""


def broken_if_blind(check: Check, tables: Collection[TableName], warehouse: Warehouse) -> Check:
    """The check, or an error in its place if it or one of its views calls a function that leads to these tables."""
    for name in sorted(set().union(*map(_own_functions, [check.query, *_views(check.reads, warehouse)]))):
        words = _words_of(name, warehouse)
        if "from" in words and any(words.issuperset(_WORD.findall(table.name.lower())) for table in tables):
            message = f"The function {name} reads the table as it is stored, and would not see the batch."
            return check.broken_by([Problem(check.path, check.line, message, "Write it into the check, or as a view.")])
    return check


def _views(tables: Iterable[TableName], warehouse: Warehouse) -> Iterator[Query]:
    """The query of each view among the tables, and of those that it reads."""
    for table in (names := list(map(warehouse.tables.locate, tables))):
        if warehouse.tables.exists(table) and (view := definition(table, warehouse)):
            names += set(map(warehouse.tables.locate, tables_read(view))).difference(names)
            yield view


def _own_functions(query: Query) -> set[str]:
    """Those that are not built in."""
    calls = query.tree.find_all(exp.Func) if query.tree else ()
    unknown = {function_name(call).lower() for call in calls if not is_built_in(call, query.dialect)}
    return unknown | {name for name in _calls_in(query.text) if name.rpartition(".")[2] in unknown}


def _calls_in(sql: str) -> set[str]:
    """Each name that stands before a bracket, with its schema."""
    return set(_CALL.findall(re.sub('["`]', "", sql.lower())))


def _words_of(name: str, warehouse: Warehouse) -> set[str]:
    """Those in the function's text, and in that of each function and view that it leads to."""
    words, called = set[str](), [name]
    for function in called:
        text = warehouse.facts.once(("function", function), partial(warehouse.engine.function_text, function))
        queries = (Query(f"SELECT * FROM {table}", warehouse.dialect) for table in _READ.findall(text))
        views = _views((table for query in queries for table in tables_read(query)), warehouse)
        text = "\n".join([text, *(view.text for view in views)])
        words.update(_WORD.findall(text.lower()))
        called += _calls_in(text).difference(called)
    return words
