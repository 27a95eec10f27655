"""Checks that read the table through a macro or a function, where no batch can be put in its place."""

import re
from collections.abc import Collection
from functools import partial

from sqlglot import exp

from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.suite.check import Check
from dwh_checks.suite.problems import Problem
from dwh_checks.suite.sql.functions import is_built_in
from dwh_checks.suite.sql.query import function_name
from dwh_checks.suite.sql.tables import TableName

_WORD, _CALL = re.compile(r"\w+"), re.compile(r"([\w.]+)\s*\(")


def broken_if_blind(check: Check, tables: Collection[TableName], warehouse: Warehouse) -> Check:
    """The check, or an error in its place if it calls a function whose text names one of these tables."""
    calls = check.query.tree.find_all(exp.Func) if check.query.tree else ()
    unknown = {function_name(call).lower() for call in calls if not is_built_in(call, warehouse.dialect)}
    with_schema = {name for name in _calls_in(check.query.text) if name.rpartition(".")[2] in unknown}
    for name in sorted(unknown | with_schema):
        words = _words_of(name, warehouse)
        if "from" in words and any(words.issuperset(_WORD.findall(table.name.lower())) for table in tables):
            message = f"The function {name} reads the table as it is stored, and would not see the batch."
            return check.broken_by([Problem(check.path, check.line, message, "Write it into the check, or as a view.")])
    return check


def _calls_in(sql: str) -> set[str]:
    """Each name that stands before a bracket, with its schema."""
    return set(_CALL.findall(re.sub('["`]', "", sql.lower())))


def _words_of(name: str, warehouse: Warehouse) -> set[str]:
    """Those in the function's text, and in that of each function that it calls."""
    words, called = set[str](), [name]
    for function in called:
        text = warehouse.facts.once(("function", function), partial(warehouse.engine.function_text, function))
        words.update(_WORD.findall(text.lower()))
        called += _calls_in(text).difference(called)
    return words
