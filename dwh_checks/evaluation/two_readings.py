"""A file may leave open whether `1.1` and `1.10` are one value. No verdict rests on a guess about that."""

from dwh_checks.evaluation.access.file_sources import file_source
from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.evaluation.result import CannotJudge
from dwh_checks.evaluation.rows.failing_rows import FailingRows
from dwh_checks.suite.check import Check
from dwh_checks.words import rows


def refuse_two_readings(check: Check, warehouse: Warehouse) -> None:
    """Raises CannotJudge if the rule finds other rows where they are equal. A lookup's extra orphans just fail."""
    files = file_source(warehouse.engine)
    if not (other := files.other_reading(check) if files else None):
        return
    overlays = {
        table: f"(SELECT * REPLACE ({', '.join(cells)}) FROM {warehouse.tables.source(table)} AS _table)"
        for table, cells in other.replaced.items()
    }
    apart = FailingRows(check, warehouse).count
    equal = FailingRows(check, warehouse.overlaid({**warehouse.scope.overlays, **overlays})).count
    if equal > apart or (equal < apart and not other.looks_up):
        raise CannotJudge(
            f"The rule meets values of {other.column} that differ only as 1.1 and 1.10 do. It finds {rows(apart)} if "
            f"they are codes, and {equal:,} if they are numbers. Make the column VARCHAR or DECIMAL in a table file, "
            "or CAST it in the rule."
        )
