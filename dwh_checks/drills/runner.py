"""A whole drill."""

from collections.abc import Callable, Sequence

from dwh_checks.drills.declared import drill_declared
from dwh_checks.drills.prove import prove
from dwh_checks.drills.report import DrillReport, Survivor
from dwh_checks.drills.survivors import survivors_in
from dwh_checks.engines.protocol import Engine, EngineError
from dwh_checks.evaluation.parallel import each
from dwh_checks.evaluation.settings import Settings
from dwh_checks.evaluation.warehouse import Warehouse
from dwh_checks.suite.check import Check
from dwh_checks.suite.loader import Suite
from dwh_checks.suite.tables import TableName


def drill(
    suite: Suite,
    checks: Sequence[Check],
    engine: Engine,
    settings: Settings,
    *,
    declared: bool = True,
    on_step: Callable[[object], object] | None = None,
) -> DrillReport:
    """Prove `checks`, plant the declared faults that name them, and list the survivors in their tables.

    `on_step` is called once for each of the checks.
    """
    warehouse = Warehouse(engine, settings)
    proofs = each(warehouse, lambda check: prove(check, warehouse), checks, on_step)
    tables = list(dict.fromkeys(warehouse.locate(proof.check.table) for proof, _ in proofs if not proof.error))
    chosen = set(checks)
    # A fault is no survivor if any check of the suite notices it, selected or not.
    others = [
        check for check in suite.checks if check not in chosen and set(map(warehouse.locate, check.reads)) & set(tables)
    ]
    searches = [
        search for _, search in proofs + each(warehouse, lambda check: prove(check, warehouse), others) if search
    ]
    notes = []

    def look(table: TableName) -> list[Survivor]:
        try:
            return survivors_in(table, suite.checks, searches, warehouse.timed())
        except EngineError:  # its text could quote any column
            notes.append(f"The survivors in {table} could not be listed: a query on its first rows failed.")
            return []

    survivors = [survivor for found in each(warehouse, look, tables) for survivor in found]
    faults = [fault for fault in suite.faults if declared and chosen.intersection(fault.caught_by)]
    return DrillReport(
        checks=[proof for proof, _ in proofs],
        declared=each(warehouse, lambda fault: drill_declared(fault, warehouse), faults),
        survivors=sorted(survivors, key=lambda survivor: -survivor.weight),
        notes=notes,
    )
