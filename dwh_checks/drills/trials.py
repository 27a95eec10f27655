"""Counting the rows of many overlaid queries in one statement."""

from collections.abc import Sequence

from dwh_checks.drills.fault import Fault
from dwh_checks.drills.slices import Slice
from dwh_checks.engines.protocol import EngineError, TimeLimitError
from dwh_checks.evaluation.warehouse import Warehouse
from dwh_checks.suite.check import Check
from dwh_checks.suite.query import Query


def planted(query: Query, check: Check | None, cut: Slice, fault: Fault, warehouse: Warehouse) -> str:
    """The SQL of a real run, with the slice and the fault in place of the tables."""
    return warehouse.overlaid(cut.overlays(fault)).resolve(query, check)


def counts(cut: Slice, queries: Sequence[str], warehouse: Warehouse) -> list[int]:
    trials = "\nUNION ALL ".join(f"SELECT {n}, COUNT(*) FROM (\n{sql}\n) AS _rows" for n, sql in enumerate(queries))
    found = dict(warehouse.fetch(cut.with_clause + trials, len(queries)).values)
    return [int(found[n]) for n in range(len(queries))]


def rises(cut: Slice, pairs: Sequence[tuple[str, str]], warehouse: Warehouse) -> list[tuple[int, int] | None]:
    """The counts before and after each fault, from one statement. None for a fault that makes its query raise."""
    queries = list(dict.fromkeys(sql for pair in pairs for sql in pair))
    try:
        found = dict(zip(queries, counts(cut, queries, warehouse), strict=True)) if pairs else {}
    except TimeLimitError:
        raise
    except EngineError:
        if len(pairs) == 1:
            counts(cut, [pairs[0][0]], warehouse)  # raises if the fault is not to blame
            return [None]
        half = len(pairs) // 2
        return rises(cut, pairs[:half], warehouse) + rises(cut, pairs[half:], warehouse)
    return [(found[before], found[after]) for before, after in pairs]


def breaks_a_constraint(cut: Slice, fault: Fault, warehouse: Warehouse) -> bool:
    """The table could not hold the fault."""
    queries = [query for change in fault for query in _constraints(warehouse.name(change.table), warehouse)]
    pairs = [
        (planted(query, None, cut, (), warehouse), planted(query, None, cut, fault, warehouse)) for query in queries
    ]
    return any(pair is None or pair[1] > pair[0] for pair in rises(cut, pairs, warehouse))


def _constraints(table: str, warehouse: Warehouse) -> list[Query]:
    engine = warehouse.engine
    return warehouse.once(
        ("constraints", table), lambda: [Query(sql, engine.dialect) for sql in engine.constraints(table)]
    )
