"""From tables to suggestions: first each table by itself, and then the references between them."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import get_args

from dwh_checks.engines.protocol import EngineError, TimeLimitError
from dwh_checks.evaluation import masking
from dwh_checks.evaluation.access.parallel import each
from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.suggest import keys, names
from dwh_checks.suggest.arrival import arrival_rules
from dwh_checks.suggest.references import Parent, as_parent, reference_rules
from dwh_checks.suggest.suggestion import Kind, SuggestedTable
from dwh_checks.suggest.survey import Survey
from dwh_checks.suggest.values import value_rules
from dwh_checks.suite.check import Check
from dwh_checks.suite.sql.tables import TableName

_WITHHELD = "A query failed. Its message is withheld, because it may quote a masked value."


def suggest_rules(
    tables: Sequence[TableName],
    warehouse: Warehouse,
    checks: Sequence[Check] = (),
    others: Iterable[TableName] = (),
    most_rows: int | None = None,
) -> list[SuggestedTable]:
    """The suggestions for each table. One that cannot be read has an `error`, and does not stop the rest.

    Args:
        checks: Their masks count, beside those of the settings.
        others: More tables that a column may refer to. One is read only if the name of a column points to it.
        most_rows: Learn from only this many rows of a table. Its later rows may then break a suggestion.
    """
    return _Suggester(warehouse, checks, most_rows).suggest(tables, others)


class _Suggester:
    def __init__(self, warehouse: Warehouse, checks: Sequence[Check], most_rows: int | None) -> None:
        self._warehouse, self._checks, self._most_rows = warehouse, checks, most_rows
        self._surveys: dict[TableName, Survey] = {}
        self._keys: dict[TableName, keys.Key] = {}
        self._errors: dict[TableName, str] = {}
        self._has_masks = not warehouse.settings.sample_size

    def suggest(self, tables: Sequence[TableName], others: Iterable[TableName]) -> list[SuggestedTable]:
        self._for_each(tables, self._survey)
        children = [self._surveys[table] for table in tables if table in self._surveys]
        pointers = {column.name for child in children for column in child.columns if column.may_identify}
        known = set(map(self._warehouse.tables.in_full, tables))
        more = [table for table in others if self._warehouse.tables.in_full(table) not in known]
        more = [table for table in more if any(names.is_named_after(name, table) for name in pointers)]
        self._for_each(more, self._survey)
        found = self._for_each([*tables, *more], lambda table: self._parents(table, children))
        parents = [parent for some in found.values() for parent in some]
        done = self._for_each(tables, lambda table: self._suggested(table, parents))
        return [done.get(table) or SuggestedTable(table, error=self._errors[table]) for table in tables]

    def _for_each[T](self, tables: Sequence[TableName], work: Callable[[TableName], T]) -> dict[TableName, T]:
        """The results for the tables on which no query has failed."""
        results: dict[TableName, T] = {}

        def attempt(table: TableName) -> None:
            try:
                results[table] = work(table)
            except EngineError as error:
                self._errors[table] = self._error_text(error, table)

        each(self._warehouse, attempt, [table for table in tables if table not in self._errors])
        return {table: results[table] for table in tables if table in results}

    def _error_text(self, error: EngineError, table: TableName) -> str:
        with suppress(EngineError):  # if even this fails, no row was read
            self._warehouse.tables.columns(table)
            if self._has_masks and not isinstance(error, TimeLimitError):
                return _WITHHELD
        return str(error)

    def _survey(self, table: TableName) -> None:
        masked = masking.masked_columns(table, self._warehouse, self._checks)
        if masked:
            self._has_masks = True
        if not self._warehouse.settings.sample_size:
            masked = {column.name.lower() for column in self._warehouse.tables.columns(table)}
        self._surveys[table] = survey = Survey(table, masked, self._warehouse, self._most_rows)
        self._keys[table] = keys.find_key(survey) if survey.rows else ()

    def _parents(self, table: TableName, children: Sequence[Survey]) -> list[Parent]:
        survey, key = self._surveys[table], self._keys[table]
        found = [key] if key and keys.is_sure(key, survey) else []
        found += [(column,) for column in keys.other_keys(survey, key) if column.filled == survey.rows][:2]
        return [as_parent(survey, each, each == key, children, self._warehouse.timed()) for each in found]

    def _suggested(self, table: TableName, parents: Sequence[Parent]) -> SuggestedTable:
        survey, key, warehouse = self._surveys[table], self._keys[table], self._warehouse.timed()
        columns = warehouse.tables.columns(table)
        if not survey.rows:
            return SuggestedTable(table, columns)
        rules = list(reference_rules(survey, key, parents, warehouse))
        referring = [rule.columns[0] for rule in rules if len(rule.columns) == 1]
        rules += keys.key_rules(survey, key, referring)
        primary_key = [column.name for column in key] if key and keys.is_sure(key, survey) else []
        rules += value_rules(survey, primary_key, {*referring, *primary_key}, warehouse)
        rules += arrival_rules(survey, warehouse)
        rules.sort(key=lambda rule: get_args(Kind).index(rule.kind))
        masked = masking.masked_columns(table, warehouse)
        return SuggestedTable(table, columns, survey.rows, rules, [c.name for c in columns if c.name.lower() in masked])
