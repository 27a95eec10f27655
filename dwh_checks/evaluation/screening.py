"""Running the screens. Whatever goes wrong here, the checks' own queries still run."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from dwh_checks.evaluation import screens
from dwh_checks.evaluation.access.file_sources import file_source, runs_as_written
from dwh_checks.evaluation.access.parallel import each
from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.evaluation.rows.failing_rows import FailingRows
from dwh_checks.evaluation.rows.null_passes import null_passes
from dwh_checks.evaluation.rows.unknowns import with_only_unknown_rows
from dwh_checks.evaluation.scopes.partitioned import is_partitioned
from dwh_checks.evaluation.scopes.scoped import tested_rows, tested_source
from dwh_checks.evaluation.scopes.shortcuts import Shortcuts
from dwh_checks.evaluation.screens import Places, Screen, Suspects
from dwh_checks.evaluation.screens._plain import keeps_partition_columns
from dwh_checks.evaluation.table_rules import is_prepared_by_run
from dwh_checks.plugins import modules_in
from dwh_checks.suite.check import Check
from dwh_checks.suite.sql.tables import references

_MAX_CHECKS = 50
"""In one statement."""
_MAX_PLACES = 10_000
"""With more hits than this, the check's own query reads everything."""
_CHEAP_SECONDS = 5
"""A statement on small tables that takes longer has a slow check in it, which needs its time for itself."""


class Screened(NamedTuple):
    cleared: bool = False
    """The check is shown to return no row."""
    waited: float = 0
    """The seconds that its screen took, which count against its time limit."""
    share: float = 0
    """Its share of those, where checks were screened together."""
    suspects: Suspects | None = None


def screen_all(checks: Sequence[Check], warehouse: Warehouse) -> dict[Check, Screened]:
    """What the screens found for each check. A screen gets half of the time limit, and leaves the rest to the check."""
    found = dict(zip(checks, each(warehouse, lambda check: _find_screen(check, warehouse), checks), strict=True))
    together: dict[Hashable, list[Check]] = defaultdict(list)
    for check, (screen, _) in found.items():
        if screen:
            shares = warehouse.dialect.shares_scans or screen.is_cheap
            together[(check.table, check.partition_by) if shares else check].append(check)
    batches = [
        {check: found[check] for check in group[start : start + _MAX_CHECKS]}
        for group in sorted(together.values(), key=len, reverse=True)
        for start in range(0, len(group), _MAX_CHECKS)
    ]
    outcomes = {check: Screened(False, seconds, seconds) for check, (_, seconds) in found.items()}
    for batch in each(warehouse, lambda batch: _run(batch, warehouse), batches):
        outcomes |= batch
    return outcomes


def _find_screen(check: Check, warehouse: Warehouse) -> tuple[Screen | None, float]:
    started, screen = warehouse.engine.clock(), None
    warehouse = warehouse.timed(spent=warehouse.settings.timeout / 2)
    with suppress(Exception):
        is_plain = not (check.group_by or check.error or is_prepared_by_run(check))
        if is_plain and _fits_scope(check, warehouse) and runs_as_written(check, warehouse.engine):
            found = (module.screen(check, warehouse) for module in modules_in(screens.__name__))
            screen = next(filter(None, found), None)
    return screen, warehouse.engine.clock() - started


def _fits_scope(check: Check, warehouse: Warehouse) -> bool:
    """A screen reads only the tested rows of the check's table, so the check must need no others."""
    if not (batch := warehouse.scope.batch):
        return not is_partitioned(check, warehouse) or keeps_partition_columns(check)
    is_alone = check.query.tree is not None and len(references(check.query.tree)) == 1 and check.reads == (check.table,)
    return is_alone and Shortcuts(check.rule, check, warehouse, batch.names).of_partners(batch.added) is not None


def _run(found: Mapping[Check, tuple[Screen | None, float]], warehouse: Warehouse) -> dict[Check, Screened]:
    batch = {check: screen for check, (screen, _) in found.items() if screen}
    started, outcomes = warehouse.engine.clock(), dict[Check, Screened]()
    allowed = warehouse.settings.timeout / 2 - max(seconds for _, seconds in found.values())
    if all(screen.is_cheap for screen in batch.values()):
        allowed = min(allowed, _CHEAP_SECONDS)
    warehouse = warehouse.timed(spent=warehouse.settings.timeout - allowed)
    with suppress(Exception):
        outcomes = _outcomes(batch, warehouse)
    seconds = warehouse.engine.clock() - started
    return {
        check: outcomes.get(check, Screened())._replace(waited=before + seconds, share=before + seconds / len(batch))
        for check, (_, before) in found.items()
    }


def _outcomes(batch: Mapping[Check, Screen], warehouse: Warehouse) -> dict[Check, Screened]:
    """The same scan also counts what the verdicts will ask for."""
    first = next(iter(batch))
    table = f"{tested_source(first, warehouse)} AS _table"
    rows = [Screen(table)] if warehouse.dialect.shares_scans else []
    with_nulls = (screen for screen in batch.values() if screen.null_counter != "0")
    nulls = [Screen(table, screen.null_counter, among=screen.among) for screen in with_nulls]
    failing = {check: screen._replace(hits=screen.failing) for check, screen in batch.items() if screen.failing}
    to_guard = [check for check, screen in batch.items() if not screen.is_cheap]
    hits, places, unguarded = _measure([*batch.values(), *rows, *nulls, *failing.values()], to_guard, warehouse)
    for screen in rows:
        tested_rows(first, warehouse, counted=hits[screen])
    for screen in nulls:
        null_passes(screen.hits, first, warehouse, counted=hits[screen])
    outcomes = {}
    for check, screen in ((check, screen) for check, screen in batch.items() if check not in unguarded):
        if hits[screen] and check in failing:
            _remember_counts(check, hits[failing[check]], hits[screen], warehouse)
        # A file's rows would lose their numbers.
        can_narrow = screen.suspects and 0 < hits[screen] <= _MAX_PLACES and not file_source(warehouse.engine)
        suspects = screen.suspects(places[screen]) if screen.suspects and can_narrow else None
        outcomes[check] = Screened(cleared=not hits[screen], suspects=suspects)
    return outcomes


def _remember_counts(check: Check, failing: int, hits: int, warehouse: Warehouse) -> None:
    (rows := FailingRows(check, warehouse)).remember_count(failing)
    if not check.constraint and (unknown := with_only_unknown_rows(check.rule)):
        rows.of(unknown).remember_count(hits - failing)


def _measure(
    wanted: Sequence[Screen], checks: Sequence[Check], warehouse: Warehouse
) -> tuple[dict[Screen, int], dict[Screen, Places], set[Check]]:
    """Each screen's hits and places, and the checks that return a row even from empty tables.

    A screen looks only at the filter. It cannot tell that a selected column is gone, or that an aggregate gives a row.
    """
    scans: dict[tuple[str, bool], list[Screen]] = defaultdict(list)
    screens = list(dict.fromkeys(wanted))
    locating, listing = [each for each in screens if each.suspects], [each for each in screens if each.queries]
    for screen in (screen for screen in screens if not (screen.suspects or screen.queries)):
        scans[screen.source, bool(screen.among)].append(screen)
    asked: list[Hashable] = [*scans, *locating, *listing, *checks]
    numbers = {each: number for number, each in enumerate(asked)}

    def as_text(value: str) -> str:
        return warehouse.dialect.render("CAST({value} AS TEXT)", value=value)

    selects = []
    for scan, sharing in scans.items():
        counts = ", ".join(as_text(screen.hits) for screen in sharing)
        among = " OR ".join(dict.fromkeys(screen.among or "TRUE" for screen in sharing))
        selects.append(f"SELECT {numbers[scan]}, CONCAT_WS(' ', {counts}) FROM {scan[0]} WHERE {among}")
    for screen in locating:
        first = warehouse.dialect.first_rows(f"SELECT place FROM {screen.source}", _MAX_PLACES + 1)
        selects.append(f"SELECT {numbers[screen]}, {as_text('place')} FROM {first} AS _places")
    if listing:  # one aggregate is planned much faster than one for each
        rows = "\nUNION ALL ".join(
            f"SELECT {numbers[screen]}, HASH(_rows) FROM (\n{query}\n) AS _rows"
            for screen in listing
            for query in screen.queries
        )
        selects.append(f"SELECT n, {as_text('MAX(hash)')} FROM ({rows}) AS _all(n, hash) GROUP BY n")
    for check in checks:
        any_row = f"SELECT 1 FROM (\n{_on_empty_tables(check, warehouse)}\n) AS _rows LIMIT 1"
        selects.append(f"SELECT {numbers[check]}, '' FROM ({any_row}) AS _any")
    answers, most = defaultdict(list), len(asked) + len(locating) * _MAX_PLACES
    for number, text in warehouse.statements.fetch_plain("\nUNION ALL ".join(selects), most):
        answers[asked[number]].append(text)
    hits = {screen: len(answers[screen]) for screen in (*locating, *listing)}
    for scan, sharing in scans.items():
        hits |= zip(sharing, map(int, answers[scan][0].split()), strict=True)
    places: dict[Screen, Places] = {
        screen: [None if text is None else int(text) for text in answers[screen]] for screen in locating
    }
    return hits, places, {check for check in checks if answers[check]}


def _on_empty_tables(check: Check, warehouse: Warehouse) -> str:
    empty = {table: warehouse.tables.source(table, "1 = 0") for table in check.reads}
    return warehouse.overlaid(empty).tables.resolve(check.query, check)
