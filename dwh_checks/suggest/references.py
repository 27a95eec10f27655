"""Columns that refer to a key of a table, found by their names or by their values."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from math import ceil

from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.suggest import names
from dwh_checks.suggest.keys import Key
from dwh_checks.suggest.suggestion import Suggestion
from dwh_checks.suggest.survey import Measured, Survey
from dwh_checks.suite.table_files.writing import table_sql

_MAX_PARENTS = 3
"""For each column."""
_MAX_ORPHANS = 0.2


class _Evidence(IntEnum):
    NONE = 0
    COULD_BE_CHANCE = 1
    VALUES = 2
    NAME = 3


@dataclass(frozen=True)
class Parent:
    survey: Survey
    key: Key
    is_primary: bool
    known: frozenset[str] = frozenset()
    """Those of the other columns' lowest and highest values that the key has, as text."""


@dataclass(frozen=True)
class _Candidate:
    columns: Key
    parent: Parent
    evidence: _Evidence


def as_parent(survey: Survey, key: Key, is_primary: bool, children: Sequence[Survey], warehouse: Warehouse) -> Parent:
    """One scan of the key tells which columns of all the children could refer to it."""
    columns = (column for child in children for column in child.columns if (column,) != key and column.may_identify)
    alike = (column for column in columns if len(key) == 1 and column.family == key[0].family)
    probes = sorted({str(value) for column in alike for value in (column.low, column.high) if value is not None})
    if not probes:
        return Parent(survey, key, is_primary)
    dialect = warehouse.dialect
    rows = ", ".join(f"({n}, {dialect.literal(probe)})" for n, probe in enumerate(probes))
    keys = f"SELECT {dialect.render('CAST({it} AS TEXT)', it=key[0].sql)} FROM {survey.whole} AS _table"
    if key[0].family == "integer":  # the engine can then skip most rows
        keys += f" WHERE {key[0].sql} IN ({', '.join(probes)})"
    sql = f"SELECT n FROM (VALUES {rows}) AS _probes(n, probe) WHERE probe IN ({keys})"
    found = warehouse.statements.fetch(sql, len(probes)).values
    return Parent(survey, key, is_primary, frozenset(probes[n] for (n,) in found))


def reference_rules(child: Survey, key: Key, parents: Sequence[Parent], warehouse: Warehouse) -> Iterator[Suggestion]:
    """One scan of the child counts the orphans of every candidate. Each column gets its likeliest parent."""
    by_columns: dict[Key, list[_Candidate]] = defaultdict(list)
    for candidate in sorted(_candidates(child, key, parents), key=lambda candidate: _rank(candidate, child)):
        by_columns[candidate.columns].append(candidate)
    orphans = _count_orphans(child, [each for some in by_columns.values() for each in some[:_MAX_PARENTS]])
    for columns, candidates in by_columns.items():
        allowed = _MAX_ORPHANS * min(column.filled for column in columns)
        near = [each for each in candidates[:_MAX_PARENTS] if orphans[each] <= allowed * _may_have_orphans(each)]
        if best := min(near, key=lambda each: (-each.evidence, orphans[each] > 0), default=None):
            rivals = [each for each in near if each.evidence == best.evidence and not orphans[each]]
            is_ambiguous = best.evidence < _Evidence.NAME and len(rivals) > 1
            yield _suggestion(best, orphans[best], is_ambiguous, child, warehouse)


def _candidates(child: Survey, key: Key, parents: Sequence[Parent]) -> Iterator[_Candidate]:
    usable = [column for column in child.columns if not column.is_wholly_blank and not column.blank]
    for parent in parents:
        if len(parent.key) == 1:
            for column in (column for column in usable if (column,) != parent.key):
                if evidence := _evidence(column, (column,) == key, child, parent):
                    yield _Candidate((column,), parent, evidence)
        elif parent.survey is not child:
            same = [
                [c for c in usable if _fits(c, part) and names.is_same_key(c.name, part.name)] for part in parent.key
            ]
            if all(same) and set(columns := tuple(found[0] for found in same)) != set(key):
                is_named = any(names.is_key(column.name) for column in columns)
                yield _Candidate(columns, parent, _Evidence.NAME if is_named else _Evidence.COULD_BE_CHANCE)


def _fits(column: Measured, key: Measured) -> bool:
    """A data frame turns whole numbers into floats as soon as one is missing."""
    return column.family == key.family or (column.family, key.family) == ("number", "integer")


def _evidence(column: Measured, is_own_key: bool, child: Survey, parent: Parent) -> _Evidence:
    (key,), table = parent.key, parent.survey.table
    if not _fits(column, key) or names.is_quantity(column.name):
        return _Evidence.NONE
    is_named = names.is_named_after(column.name, table) and parent.survey is not child
    if is_own_key:  # a table that extends another, and not a copy of it in another layer
        return _Evidence.NAME if is_named and not names.is_named_after(column.name, child.table) else _Evidence.NONE
    if parent.survey is child and parent.is_primary and names.points_to_own_table(column.name):
        return _Evidence.NAME
    if is_named or (parent.is_primary and names.is_same_key(column.name, key.name) and not column.is_time):
        return _Evidence.NAME
    return _evidence_of_values(column, parent)


def _evidence_of_values(column: Measured, parent: Parent) -> _Evidence:
    (key,), found = parent.key, sum(str(value) in parent.known for value in (column.low, column.high))
    if not found or column.distinct < 3 or not column.may_identify or column.low is None:
        return _Evidence.NONE
    if column.family != "integer":
        is_short = column.longest == 1 or names.is_label(key.name)
        return _Evidence.COULD_BE_CHANCE if is_short else _Evidence.VALUES
    if found < 2 or key.low is None or not parent.is_primary:
        return _Evidence.NONE
    # Any small number is among the keys 1, 2, 3. It takes keys with gaps or far from 0, or values that span them.
    span, may_point = int(key.high - key.low) + 1, names.may_point_somewhere(column.name)
    if (key.filled / span) ** min(column.distinct, 20) < 1e-6 or (key.low > 10 * span and key.low > 3000):
        return _Evidence.VALUES if may_point or column.distinct >= 10 else _Evidence.COULD_BE_CHANCE
    if column.high - column.low + 1 < 0.9 * span or column.distinct == column.filled:
        return _Evidence.NONE
    if column.distinct >= (10 if may_point else 50):
        return _Evidence.VALUES
    return _Evidence.COULD_BE_CHANCE if may_point else _Evidence.NONE


def _rank(candidate: _Candidate, child: Survey) -> tuple[int, bool, bool, bool, int]:
    parent = candidate.parent.survey
    is_named = names.is_named_after(candidate.columns[0].name, parent.table)
    is_elsewhere = parent.table.schema != child.table.schema
    return -candidate.evidence, not is_named, is_elsewhere, not candidate.parent.is_primary, parent.rows


def _may_have_orphans(candidate: _Candidate) -> bool:
    is_text = candidate.columns[0].family != "integer"
    return candidate.evidence == _Evidence.NAME or (candidate.evidence == _Evidence.VALUES and is_text)


def _count_orphans(child: Survey, candidates: Sequence[_Candidate]) -> dict[_Candidate, int]:
    source, counts = f"{child.source} AS _table", {}
    for n, candidate in enumerate(candidates):
        pairs = list(zip(candidate.columns, candidate.parent.key, strict=True))
        same = " AND ".join(f"_{n}.{theirs.sql} = _table.{ours.sql}" for ours, theirs in pairs)
        present = " AND ".join(f"_table.{ours.sql} IS NOT NULL" for ours, _ in pairs)
        source += f" LEFT JOIN {candidate.parent.survey.whole} AS _{n} ON {same}"
        counts[candidate] = f"COUNT(CASE WHEN {present} AND _{n}.{pairs[0][1].sql} IS NULL THEN 1 END)"
    return child.measure(counts, source)


def _suggestion(best: _Candidate, orphans: int, is_ambiguous: bool, child: Survey, warehouse: Warehouse) -> Suggestion:
    ours, theirs = (", ".join(column.sql for column in side) for side in (best.columns, best.parent.key))
    table = best.parent.survey.table
    target = f"REFERENCES {table_sql(table, warehouse.dialect)} ({theirs})"
    may_be_chance = is_ambiguous or best.evidence == _Evidence.COULD_BE_CHANCE
    reason = f"Each {ours} is in {table}{', which may be chance' if may_be_chance else ''}."
    if orphans:
        reason = f"{orphans:,} of {child.rows:,} rows have a value of {ours} that is not in {table}."
    return Suggestion(
        "references",
        tuple(column.name for column in best.columns),
        f"FOREIGN KEY ({ours}) {target}",
        reason,
        is_doubtful=bool(orphans) or may_be_chance,
        beside=target if len(best.columns) == 1 else "",
        tolerance=f"{ceil(110 * orphans / child.rows)}%" if orphans else "",
        parent=table,
    )
