"""An audit, from a batch to the rows that may be loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from dwh_checks.audit import quarantine
from dwh_checks.audit.batch import read_batch
from dwh_checks.audit.changes import Mode, change_of, spellings, views_over
from dwh_checks.audit.functions import broken_if_blind
from dwh_checks.audit.judging import judge_load
from dwh_checks.audit.outcome import Audit, LoadRefused, Queries, refusing
from dwh_checks.audit.sources import Source
from dwh_checks.engines.protocol import EngineError, InvalidSql, TimeLimitError
from dwh_checks.evaluation.result import CheckResult, Status
from dwh_checks.evaluation.scopes.scope import Change, Scope
from dwh_checks.evaluation.session import Session
from dwh_checks.suite.check import Check
from dwh_checks.suite.sql.query import Query
from dwh_checks.suite.sql.tables import TableName, tables_read

_MAX_ROUNDS = 20
"""Rejecting a row can make another one fail, such as its child in the same table."""

_Rejections = Mapping[str, Sequence[str]]
"""By a check's name, the conditions that pick the rows which it rejects."""


@dataclass(frozen=True, kw_only=True)
class Load:
    table: str
    rows: object
    """A table's name, a query or a data frame."""
    mode: Mode = "append"
    key: Sequence[str] = ()
    """For a merge. The default is the PRIMARY KEY of the table file."""
    quarantine: bool = False
    max_rejected: float = 0.5
    """The share of the batch that may go into quarantine."""

    def __post_init__(self) -> None:
        if self.mode not in get_args(Mode):
            raise ValueError(f"mode is {self.mode!r}. Use one of {', '.join(get_args(Mode))}.")
        if self.key and self.mode != "merge":
            raise ValueError(f"key is for a merge, and the mode is {self.mode}. Leave it out, or use mode='merge'.")
        if not 0 <= self.max_rejected <= 1:
            raise ValueError(f"max_rejected is {self.max_rejected}. Give a share from 0 to 1.")


def audit(session: Session, load: Load) -> Audit:
    """Raises LoadRefused unless the load may go ahead."""
    table = TableName.parse(load.table, session.engine.dialect)
    source, is_needed = Source(load.rows, table, session.warehouse.timed(), must_last=load.quarantine), False
    try:
        passed, is_needed = _Auditor(session, load, table, source).audit(), load.quarantine
        return passed
    except EngineError as error:
        if session.engine.damage:
            raise EngineError(f"{session.engine.damage}\n{_without_values(error, source, session)}") from None
        reason = f"The load of {load.table} cannot be judged. {_without_values(error, source, session)}"
        raise LoadRefused(reason, is_error=True) from None
    finally:
        if not is_needed:
            source.close()


def _without_values(error: EngineError, source: Source, session: Session) -> str:
    """The batch's own query may read any table, so any mask withholds a message that could quote a row."""
    settings, checks = session.settings, session.suite.checks
    has_masks = settings.mask or not settings.sample_size or any(check.mask or check.table_masks for check in checks)
    is_about_sql = isinstance(error, InvalidSql) and not source.may_be_quoted_in(str(error))
    if has_masks and not is_about_sql and not isinstance(error, TimeLimitError):
        return "The engine's message is withheld, because it may quote a masked value. Run the batch's query to see it."
    return str(error).removeprefix(f"{session.engine.damage}\n")


class _Auditor:
    def __init__(self, session: Session, load: Load, table: TableName, source: Source) -> None:
        self._table, self._source = table, source
        self._session, self._load, self._warehouse = session, load, session.warehouse.timed()
        self._checks, self._names, self._views = self._find_checks()
        self._key = self._merge_key() if load.mode == "merge" else ()
        table_file = session.suite.table_file(table)
        self._batch = read_batch(source.open(), table, table_file, self._key, self._warehouse, load.quarantine)
        if load.quarantine and self._batch.loaded is None:
            raise ValueError(
                f"{load.table} numbers its rows itself, which clean_sql cannot do. Give the batch its key."
            )

    def audit(self) -> Audit:
        rejections, rejected_by, first = dict[str, list[str]](), list[CheckResult](), list[CheckResult]()
        for _ in range(_MAX_ROUNDS):
            change = self._change(rejections)
            results = judge_load(self._session, self._checks, change)
            first, failed = first or results, refusing(results)
            if not failed:
                return self._passed(results, rejections, rejected_by, first)
            if not (found := self._pointed_at(failed, change)):
                break
            for result, conditions in found:
                rejected_by += [] if result.name in rejections else [result]
                rejections.setdefault(result.name, []).extend(conditions)
        raise LoadRefused(f"The load of {self._load.table} is refused by {_listed(failed)}.", results)

    def _pointed_at(self, failed: list[CheckResult], change: Change) -> list[tuple[CheckResult, list[str]]]:
        if not self._load.quarantine or any(result.status is Status.ERROR for result in failed):
            return []
        change = replace(change, leaves_out_old=False)
        warehouse = self._warehouse.within(Scope.after(change))
        found = ((result, quarantine.conditions_for(result.check, self._batch, change, warehouse)) for result in failed)
        return [(result, conditions) for result, conditions in found if conditions]

    def _passed(
        self,
        results: list[CheckResult],
        rejections: _Rejections,
        rejected_by: list[CheckResult],
        first: list[CheckResult],
    ) -> Audit:
        load, batch, dialect = self._load, self._batch, self._warehouse.dialect
        counts = f"SELECT COUNT(*), COUNT(CASE WHEN {_any_of(rejections)} THEN 1 END) FROM {batch.judged} AS _table"
        total, rejected = map(int, self._warehouse.timed().statements.row(counts))
        fail = f"{rejected:,} of the batch's {total:,} rows fail"
        if rejected and load.mode == "replace":
            raise LoadRefused(f"{fail}, and a replace that left them out would delete their good predecessors.", first)
        if rejected > load.max_rejected * total:
            raise LoadRefused(f"{fail}, and at most {100 * load.max_rejected:g}% may go into quarantine.", first)
        names = [
            f"CASE WHEN {_any_of({name: tests})} THEN {dialect.literal(name)} END" for name, tests in rejections.items()
        ]
        failed_checks = f"CONCAT_WS(', ', {', '.join(names)})" if names else dialect.render("CAST(NULL AS TEXT)")
        columns = ", ".join(dialect.quote(each.name) for each in batch.columns if each.name not in batch.generated)
        rows = f"FROM {batch.loaded or batch.judged} AS _table WHERE"
        clean_sql = f"SELECT {columns} {rows} NOT {_any_of(rejections)}"
        rejected_sql = f"SELECT {columns}, {failed_checks} AS failed_checks {rows} {_any_of(rejections)}"
        queries = Queries(clean_sql, rejected_sql, self._source.open, self._source.close)
        return Audit(results, total - rejected, rejected, rejected_by, queries)

    def _change(self, rejections: _Rejections) -> Change:
        rows = self._batch.judged
        rows = f"(SELECT * FROM {rows} AS _table WHERE NOT {_any_of(rejections)})" if rejections else rows
        change = change_of(
            self._table, self._names, self._batch.columns, rows, self._load.mode, self._key, self._warehouse
        )
        return replace(change, views=self._views)

    def _find_checks(self) -> tuple[list[Check], frozenset[TableName], dict[TableName, Query]]:
        """The table's own. A load that removes rows can also break the checks of other tables that read it."""
        table, suite, tables = self._table, self._session.suite, self._warehouse.tables
        checks = suite.select(self._session.settings.select)
        own = spellings(table, (check.table for check in checks), self._warehouse)
        if self._load.mode == "append":
            checks = [check for check in checks if tables.locate(check.table) in own or not check.has_table]
        used = {name for check in checks for name in check.reads}
        views = views_over(table, used, self._warehouse)
        names = own | spellings(table, used.union(*map(tables_read, views.values())), self._warehouse)
        as_audited = {check: broken_if_blind(check, {*names, *views}, self._warehouse) for check in checks}

        def is_affected(check: Check) -> bool:
            reads_it = any(name in names or name in views for name in map(tables.locate, check.reads))
            reads_it |= as_audited[check] is not check
            return (
                not check.has_table or tables.locate(check.table) in names or (reads_it and tables.exists(check.table))
            )

        if not (checks := list(filter(is_affected, checks))):
            raise ValueError(
                f"No check in {suite.folder} belongs to {table}. Correct the table's name, or add a check."
            )
        return [as_audited[check] for check in checks], names, views

    def _merge_key(self) -> Sequence[str]:
        table_file = self._session.suite.table_file(self._table)
        if not (key := self._load.key or (table_file.primary_key if table_file else ())):
            raise ValueError(
                f"A merge needs a key. Give one, or a table file with a PRIMARY KEY for {self._load.table}."
            )
        return key


def _any_of(rejections: _Rejections) -> str:
    return f"COALESCE({' OR '.join(test for tests in rejections.values() for test in tests) or 'FALSE'}, FALSE)"


def _listed(results: Sequence[CheckResult]) -> str:
    return results[0].name if len(results) == 1 else f"{len(results)} checks"
