"""A whole drill."""

from collections.abc import Callable, Sequence

from dwh_checks.drills.declared import drill_declared
from dwh_checks.drills.gaps import find_gaps
from dwh_checks.drills.opening import open_together
from dwh_checks.drills.prove import prepare, prove
from dwh_checks.drills.report import CheckProof, DrillReport
from dwh_checks.drills.search import Search
from dwh_checks.drills.trials import Tally
from dwh_checks.evaluation.access.listing import tables_without_checks
from dwh_checks.evaluation.access.parallel import each
from dwh_checks.evaluation.session import Session
from dwh_checks.suite.check import Check


def drill(
    session: Session,
    checks: Sequence[Check],
    *,
    declared: bool = True,
    gaps: bool = True,
    on_step: Callable[[object], object] | None = None,
) -> DrillReport:
    """Prove `checks`, plant the declared faults that name them, and list the gaps in their tables.

    `on_step` is called once for each of the checks.
    """
    suite, warehouse, tally = session.suite, session.warehouse, Tally()
    session.verify_masks(checks)
    prepared = each(warehouse, lambda check: prepare(check, warehouse, tally), checks)
    open_together([search for search in prepared if isinstance(search, Search)], warehouse, tally)

    def finish(search: Search | CheckProof) -> CheckProof:
        return prove(search, tally) if isinstance(search, Search) else search

    proofs = each(warehouse, finish, prepared, on_step)
    faults = [fault for fault in suite.faults if declared and set(checks).intersection(fault.caught_by)]
    results = each(warehouse, lambda fault: drill_declared(fault, warehouse), faults)
    if not gaps:
        return DrillReport(proofs, results, [])
    pairs = zip(proofs, prepared, strict=True)
    drilled = {proof.check: one if isinstance(one, Search) else None for proof, one in pairs if not proof.error}
    found = find_gaps(suite, drilled, warehouse, tally)
    unchecked = tables_without_checks(suite, warehouse)
    return DrillReport(proofs, results, found.survivors, found.notes, found.tried, unchecked)
