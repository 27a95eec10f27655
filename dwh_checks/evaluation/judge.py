"""One check's verdict. Real runs and drills both come through here."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from dwh_checks.engines.protocol import EngineError, InvalidSql
from dwh_checks.evaluation import masking, table_rules
from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.evaluation.examples import verify_examples
from dwh_checks.evaluation.misnamed import line_named, refuse_misnamed
from dwh_checks.evaluation.result import CannotJudge, CheckResult, GroupResult, Reads, Row, Status
from dwh_checks.evaluation.rows.failing_rows import FailingRows
from dwh_checks.evaluation.rows.groups import judge_groups
from dwh_checks.evaluation.rows.known import Tally
from dwh_checks.evaluation.rows.null_passes import null_counter, null_passes
from dwh_checks.evaluation.rows.unknowns import is_row_rule, rows_as_written, unknown_rows
from dwh_checks.evaluation.scopes.partitioned import is_partitioned
from dwh_checks.evaluation.scopes.scoped import is_empty, tested_rows, tests_batch
from dwh_checks.evaluation.screens import Suspects
from dwh_checks.evaluation.two_readings import refuse_two_readings
from dwh_checks.evaluation.verdict import Counts, verdict
from dwh_checks.suite.check import Check
from dwh_checks.suite.sql.nulls import with_nulls_passing
from dwh_checks.suite.sql.spans import NotInText
from dwh_checks.suite.sql.widening import may_change_rows
from dwh_checks.words import rows


@dataclass
class _Findings:
    failing: int = 0
    unknown: int | None = None
    sample: list[Row] = field(default_factory=list)
    groups: list[GroupResult] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    rows: FailingRows | None = None


def judge(
    check: Check,
    warehouse: Warehouse,
    *,
    cleared: bool = False,
    suspects: Suspects | None = None,
    spent: float = 0,
    explain: bool = True,
    on_rows: Callable[[FailingRows], object] | None = None,
) -> CheckResult:
    """The check's result. Whatever goes wrong is that result, and is not raised.

    Args:
        cleared: A screen has shown the rule to be FALSE for every row.
        suspects: It has shown that for all but these rows.
        spent: The seconds of the check's time limit that its screen has used.
        explain: Also count what NULL did to the result. That never changes the verdict.
        on_rows: Is given the rows that the result counts, if there are any.
    """
    started, sql = time.perf_counter(), check.query.text
    warehouse = warehouse.timed(check, spent)
    try:
        if check.error:
            raise CannotJudge(check.error)
        prepared = table_rules.prepare(check, warehouse)
        ready, cleared = prepared.check, cleared or prepared.cleared
        sql = warehouse.tables.resolve(ready.query, ready)
        if ready.rule is not ready.query and not cleared:  # what the engine refuses as written must not pass rewritten
            warehouse.statements.result_columns(sql)
        sql = (failing := FailingRows(ready, warehouse)).sql
        known = None if warehouse.scope.overlays else check.known  # never for a batch or a fault
        if suspects or known:
            narrowed = {table: warehouse.tables.source(table, test) for table, test in (suspects or {}).items()}
            failing = FailingRows(ready, warehouse.overlaid({**warehouse.scope.overlays, **narrowed}), known=known)
        explain &= not warehouse.scope.batch or failing.reads is Reads.NEW_ROWS  # or it would count old rows too
        result, counted = _judge(ready, None if cleared else failing, warehouse, explain)
        if on_rows and counted and result.failing_rows:
            on_rows(counted)
        if result.status is not Status.FAILED and (strict := warehouse.engine.strict_query(sql)):
            warehouse.statements.count(strict)
        result = replace(result, check=check, reads=failing.reads, notes=[*result.notes, *prepared.notes])
        result = _with_known_rows(result, failing.tally) if failing.tally else result
    except (CannotJudge, NotInText) as reason:
        result = CheckResult(check, Status.ERROR, str(reason))
    except EngineError as error:
        typo = check.query.syntax_error
        notes = [f"Line {check.line_in_file(typo.line)}: {typo}"] if typo else []
        if isinstance(error, InvalidSql) and not typo:
            notes = [f"Look at {check.path}:{check.line_in_file(line_named(check.query, str(error)))}."]
        result = CheckResult(check, Status.ERROR, masking.error_text(error, check, sql, warehouse), notes=notes)
    except Exception as error:
        hidden = masking.masks(check, warehouse) or not warehouse.settings.sample_size
        cause = type(error).__name__ if hidden else repr(error)
        result = CheckResult(check, Status.ERROR, f"The check crashed: {cause}")
    catalog = check.table.catalog or warehouse.settings.catalog or warehouse.engine.catalog
    return replace(result, sql=sql.strip(), catalog=catalog, duration=time.perf_counter() - started)


def _judge(
    check: Check, failing: FailingRows | None, warehouse: Warehouse, explain: bool
) -> tuple[CheckResult, FailingRows | None]:
    refuse_misnamed(check, warehouse)
    refuse_two_readings(check, warehouse)
    if check.good and not warehouse.scope.overlays:
        verify_examples(check, warehouse)
    found = _Findings() if failing is None else _find(check, failing, warehouse)
    if explain:
        found = _with_nulls_explained(check, failing, found, warehouse)
    tested = sum(group.tested_rows for group in found.groups) if check.group_by else tested_rows(check, warehouse)
    if check.query.syntax_error:
        found.notes.append(
            f"{check.query.syntax_error.message} It ran as written, without the NULL rules or drills, and its "
            "dependencies are taken from the names after FROM and JOIN."
        )
    place = "batch" if tests_batch(check, warehouse) else "partition" if is_partitioned(check, warehouse) else None
    counts = Counts(found.failing, tested, found.groups, place, is_empty(check, warehouse, tested))
    status, message = verdict(check, counts)
    result = CheckResult(
        check, status, message, found.failing, tested, found.unknown, found.sample, found.groups, found.notes
    )
    return result, found.rows


def _find(check: Check, failing: FailingRows, warehouse: Warehouse) -> _Findings:
    found, size = _Findings(rows=failing), warehouse.settings.sample_size
    if check.group_by:
        found.groups = judge_groups(check, failing, warehouse)
        found.failing = sum(group.failing_rows for group in found.groups)
        found.sample = [row for group in found.groups for row in group.sample]
    else:
        found.sample, found.failing = failing.first(size), failing.count
    if found.failing and size and not found.sample and failing.withheld:
        found.notes.append(f"The sample is withheld: {masking.why_withheld(check, warehouse)}.")
    return found


def _with_known_rows(result: CheckResult, tally: Tally) -> CheckResult:
    """A partition does not see the other partitions' rows, so it cannot tell which were repaired."""
    assert result.check.known is not None
    known, notes = result.check.known, list(result.notes)
    if tally.repaired and not result.reads:
        notes.append(f"{rows(tally.repaired)} of {known.path.name} no longer fail. 'accept --prune' removes them.")
    if ended := len(known.rows) - len(known.current):
        notes.append(f"{rows(ended)} of {known.path.name} are past their end date, and fail like any other.")
    message = f"{result.message} Known and not counted: {rows(tally.known)}." if tally.known else result.message
    return replace(result, message=message, known_rows=tally.known, notes=notes)


def _with_nulls_explained(
    check: Check, failing: FailingRows | None, found: _Findings, warehouse: Warehouse
) -> _Findings:
    """These counts only explain the verdict, so a query that cannot give them does not take the verdict away."""
    try:
        if failing and found.failing and check.null_reasons and not failing.tally:
            if _shows_other_rows(check, failing, warehouse):
                found = _find(check, failing.of(check.query), warehouse)
            elif (own := rows_as_written(check, failing)) < found.failing:
                found.notes.append(
                    f"The file as written returns {own:,}. The other {found.failing - own:,} fail because "
                    f"{' or '.join(check.null_reasons)}. '-- unknown: pass' runs the file as written."
                )
        if counter := null_counter(check, warehouse):
            found.unknown = null_passes(counter, check, warehouse)
        elif is_row_rule(check):
            found.unknown = unknown_rows(check.rule, failing) if failing else 0
    except (EngineError, NotInText):
        found.notes.append("The rows for which the rule is NULL could not be counted.")
    if found.unknown and not check.constraint:  # that NULL passes a constraint is no surprise
        cure = "an IS NULL arm or '-- unknown: fail'"
        found.notes.append(
            f"The rule is NULL for {rows(found.unknown)}, not counted as failing. Add {cure} to fail such rows."
        )
    return found


def _shows_other_rows(check: Check, failing: FailingRows, warehouse: Warehouse) -> bool:
    """True if the file fails as written, and the rows that NULL adds have changed its totals or pushed out its rows."""
    assert check.query.tree is not None
    if check.tolerance or not may_change_rows(check.query.tree, warehouse.dialect):
        return False
    return not failing.includes(failing.of(with_nulls_passing(check.query)))
