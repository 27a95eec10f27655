"""A `.sql` file with one query becomes one `Check`."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlglot import exp
from sqlglot.tokenizer_core import Token

from dwh_checks.dialects import Dialect
from dwh_checks.dialects.trees import line_of
from dwh_checks.suite.check import Check
from dwh_checks.suite.header import Key, misplaced_keys, read_header
from dwh_checks.suite.keys import check_keys, settings_of
from dwh_checks.suite.limits import refuse_sprawl
from dwh_checks.suite.lists import CodeList
from dwh_checks.suite.ownership import inferred_table, named_table
from dwh_checks.suite.problems import Refusal, SuiteError
from dwh_checks.suite.sql.query import Query
from dwh_checks.suite.sql.statement import refuse_writes
from dwh_checks.suite.sql.tables import TableName, tables_read
from dwh_checks.suite.validation import header_mistakes


@dataclass(frozen=True)
class Context:
    """What the files of one suite share."""

    lists: Mapping[str, CodeList]
    """By lower-case name."""
    written_in: Dialect
    dialect: Dialect

    @property
    def keys(self) -> dict[str, Key]:
        return check_keys(self.written_in, self.dialect)


def check_name(stem: str) -> str:
    """The file's stem in the characters that Dagster takes.

    >>> check_name("10 - bad country-ids")
    '10___bad_country_ids'
    """
    return re.sub(r"[^A-Za-z0-9_]", "_", unicodedata.normalize("NFC", stem))


def check_of(path: Path, text: str, tokens: list[Token], context: Context) -> Check:
    """The check of a file whose statement has been split into `tokens`. Raises SuiteError with all that is wrong."""
    header = read_header(text[: tokens[0].start], context.keys)
    refusals = [*header.refusals, *misplaced_keys(text, tokens, context.keys)]
    try:
        written = Query.up_to(tokens, text, context.written_in)
        fields = query_fields(written, context)
        named, reads = header.get("table"), fields["reads"]
        table = named_table(named, reads) if named else inferred_table(path.stem, written, reads)
    except Refusal as refusal:
        raise SuiteError(problem.at(path) for problem in (*refusals, refusal)) from None
    fields |= settings_of(header)
    check = Check(check_name(path.stem), path, text, table=table, table_is_explicit=named is not None, **fields)
    if refusals := [*refusals, *header_mistakes(check)]:
        raise SuiteError(refusal.at(path) for refusal in refusals)
    return check


def query_fields(written: Query, context: Context) -> dict[str, Any]:
    """The fields of a `Check` that its query sets. Raises Refusal for anything but one query that only reads."""
    refuse_writes(written.tokens)
    refuse_sprawl(written)
    _refuse_other_statements(written)
    names = tables_read(written)
    used = {table: context.lists[str(table)] for table in names if is_list(table, context)}
    try:
        query, error = written.translated(context.dialect), None
    except Refusal as refusal:
        query, error = written, str(refusal)
    reads = tuple(table for table in names if table not in used)
    return {"query": query, "reads": reads, "lists": tuple(used.values()), "error": error}


def is_list(table: TableName, context: Context) -> bool:
    return not table.schema and str(table) in context.lists


def _refuse_other_statements(query: Query) -> None:
    if query.tree and (write := query.tree.find(exp.DML, exp.DDL, exp.Drop, exp.Command, exp.Into, exp.Copy)):
        cure = "A check is one SELECT that returns the offending rows."
        raise Refusal(f"{write.key.upper()} would change the warehouse.", cure, line_of(write))
