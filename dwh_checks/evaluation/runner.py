"""Many checks on one engine."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from dwh_checks.engines.protocol import Engine
from dwh_checks.evaluation.judge import judge
from dwh_checks.evaluation.parallel import each
from dwh_checks.evaluation.result import CheckResult
from dwh_checks.evaluation.screening import cleared
from dwh_checks.evaluation.settings import Settings
from dwh_checks.evaluation.warehouse import Warehouse
from dwh_checks.suite.check import Check


def evaluate(
    checks: Sequence[Check],
    engine: Engine,
    settings: Settings,
    on_result: Callable[[CheckResult], object] | None = None,
) -> list[CheckResult]:
    """A result for each check, in their order. `on_result` sees each as soon as it is known."""
    warehouse = Warehouse(engine, settings)
    screened = cleared(checks, warehouse) if settings.screens else {}

    def result_of(check: Check) -> CheckResult:
        result = judge(check, warehouse, cleared=check in screened)
        return replace(result, duration=result.duration + screened.get(check, 0))

    return each(warehouse, result_of, checks, on_result)
