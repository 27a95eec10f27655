"""Proving a check under its tolerance: enough rows to exceed it, or the reason why there can never be."""

from contextlib import suppress
from dataclasses import replace

from sqlglot import exp

from dwh_checks.drills.preconditions import preconditions
from dwh_checks.drills.reading.arms import Arm
from dwh_checks.drills.reading.lineage import outputs
from dwh_checks.drills.reading.target import DrillTarget
from dwh_checks.drills.search import Search
from dwh_checks.drills.trials import GaveUp, Trial
from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.evaluation.judge import judge
from dwh_checks.evaluation.result import CheckResult, Status
from dwh_checks.evaluation.rows.failing_rows import FailingRows
from dwh_checks.evaluation.verdict import is_broken
from dwh_checks.suite.sql import shape
from dwh_checks.suite.sql.query import Query
from dwh_checks.suite.sql.spans import NotInText
from dwh_checks.words import rows

_FILTERS = ("where", "having", "qualify")
_MOST_FAILING = 0.25
"""If more of the rows that meet a condition fail today, it is taken for a part of the breach."""


def is_red(result: CheckResult) -> bool:
    """True if failing rows exceed the tolerance. An error, an empty table or a warning level is not enough."""
    counts = result.failing_rows or 0, result.tested_rows or 0, result.groups
    return result.status != Status.ERROR and is_broken(result.check, *counts)


def beyond_tolerance(arm: Arm, search: Search) -> Trial | None:
    """The arm's fault in so many rows that its own exceed the tolerance."""
    trial, check = search.found[arm], replace(search.target.check, query=arm.query)
    tested, limit = search.tested[trial], check.tolerance
    needed = int(limit.amount * tested / 100 if limit.is_percent else limit.amount) + 1
    with suppress(GaveUp):
        for larger in (*([] if limit.is_percent else [trial]), *trial.larger(needed, tested)):
            if search.flagged([(arm, larger)]) and is_red(search.bench.judge(check, larger, search.tested[larger])):
                return larger
    return None


def why_never_exceeded(target: DrillTarget, warehouse: Warehouse) -> str | None:
    check, limit, selects = target.check, target.check.tolerance, shape.branches(target.tree)
    if not limit:
        return None
    if limit.is_percent:
        lax = "A tolerance of 100% can never be exceeded. Lower it."
        return lax if limit.amount >= 100 else _too_few_rows(target, warehouse)
    if all(map(shape.is_one_row, selects)) and limit.amount >= len(selects):
        return (
            f"The query returns at most {rows(len(selects))}, so a tolerance of {limit} is never exceeded. Remove it."
        )
    if 0 < (most := _most_rows(target, warehouse)) <= limit.amount:
        return (
            f"Even if every row of {check.table} failed, the query would return {rows(most)}, so a tolerance of "
            f"{limit} is not exceeded. Lower it."
        )
    return _too_few_rows(target, warehouse)


def why_always_known(target: DrillTarget, real: CheckResult) -> str | None:
    """For a rule about totals whose one row reads the same for any fault, and has been accepted."""
    known = target.check.known
    if not (known and real.known_rows and shape.is_one_row(target.tree)):
        return None
    names = [name.lower() for name in known.columns]
    keys = [value.unalias() for value in outputs(target.tree) if value.alias_or_name in names]
    if len(keys) < len(names) or not all(isinstance(key, exp.Literal) for key in keys):
        return None
    return f"The only row that the query can return is accepted in {known.path.name}. Remove it there."


def _too_few_rows(target: DrillTarget, warehouse: Warehouse) -> str | None:
    """Judges the worst case, in which every row fails that meets a precondition, group by group."""
    check, table = target.check, target.schema.name(target.check.table)
    may_fan_out = any(len(arm.reads) > 1 for arm in target.arms) and not check.tolerance.is_percent
    if not check.counts_rows or table in target.schema.definitions or may_fan_out or target.nodes(exp.Unnest):
        return None
    scopes = [[each for each in preconditions(arm) if each.table == table] for arm in target.arms]
    if not all(scopes) and (check.tolerance.is_percent or not check.group_by):
        return None
    source = check.table.sql(warehouse.dialect)
    tests = [" AND ".join(f"({each.sql})" for each in scope) or "TRUE" for scope in scopes]
    query = Query(" UNION ALL ".join(f"SELECT * FROM {source} WHERE {test}" for test in tests), warehouse.dialect)
    unsampled = replace(warehouse, settings=replace(warehouse.settings, sample_size=0))
    worst = judge(replace(check, query=query, unknown="pass", good=(), known=None), unsampled, explain=False)
    if not worst.failing_rows or is_red(worst):
        return None
    if all(scopes) and FailingRows(check, warehouse).count > _MOST_FAILING * worst.failing_rows:
        return None
    words = " or ".join(dict.fromkeys(" AND ".join(each.words for each in scope) for scope in scopes))
    return (
        f"Even if every row of {check.table}{f' with {words}' if all(scopes) else ''} failed, a tolerance of "
        f"{check.tolerance} would not be exceeded{' in any group' if check.group_by else ''}. Lower it."
    )


def _most_rows(target: DrillTarget, warehouse: Warehouse) -> int:
    """The rows of the query without its filters, counted as far as the tolerance. 0 if that is no bound."""
    check = target.check
    assert check.query.tree is not None
    selects = [node for node in shape.driving(check.query.tree) if isinstance(node, exp.Select)]
    joins = [join for select in selects for join in select.args.get("joins") or ()]
    drops_rows = any(join.side != "LEFT" for join in joins)
    if (drops_rows and len(target.reads) > len(target.tables)) or check.query.tree.find(exp.Except, exp.Intersect):
        return 0
    filters = [select.args[name].this for select in selects for name in _FILTERS if select.args.get(name)]
    with suppress(NotInText):
        edits = [(condition, f"(({check.query.cut(condition)}) IS NULL OR TRUE)") for condition in filters]
        sources = [f"(\n{FailingRows(check, warehouse, check.query.edited(edits)).sql}\n)"]
        sources += map(warehouse.tables.source, target.tables) if drops_rows else ()  # any row could come to match
        limited = (f"SELECT 1 FROM {source} AS _all LIMIT {check.tolerance.amount + 1}" for source in sources)
        return max(warehouse.statements.counts(limited).values())
    return 0
