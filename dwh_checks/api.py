"""Running a folder of checks from Python, on a connection that the caller holds."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dwh_checks.engines.connections import engine_for
from dwh_checks.evaluation.masking import refuse_mistyped_masks
from dwh_checks.evaluation.result import CheckResult
from dwh_checks.evaluation.runner import evaluate
from dwh_checks.evaluation.settings import SAMPLE_SIZE, TIMEOUT, Settings
from dwh_checks.evaluation.warehouse import Warehouse
from dwh_checks.reports.evidence import write_evidence
from dwh_checks.suite.loader import load_suite

if TYPE_CHECKING:
    from dwh_checks.drills.report import DrillReport


def run_checks(
    sql_dir: str | os.PathLike[str],
    connection: object,
    *,
    select: str | Sequence[str] = (),
    catalog: str | None = None,
    schema: str | None = None,
    dialect: str | None = None,
    sample_size: int = SAMPLE_SIZE,
    timeout: float = TIMEOUT,
    mask: Sequence[str] = (),
    as_of: str | None = None,
    screens: bool = True,
    evidence: str | os.PathLike[str] | None = None,
) -> list[CheckResult]:
    """Run the checks in `sql_dir` on a DuckDB connection or a SparkSession, which is left as it was.

    The options are those of `dwh-checks run`. Raises SuiteError for a folder with problems, EngineError for a dead
    connection, and EvidenceWithheld if `evidence` is given and the run cannot vouch for itself. Any other trouble is
    the result of the check that met it, with the status "error".
    """
    engine = engine_for(connection)
    settings = Settings(
        catalog=_catalog(catalog),
        schema=schema,
        sample_size=sample_size,
        timeout=timeout,
        mask=mask,
        as_of=as_of,
        screens=screens,
    )
    suite = load_suite(sql_dir, engine.dialect, dialect)
    checks = suite.select(select, for_evidence=bool(evidence))
    refuse_mistyped_masks(suite.checks, Warehouse(engine, settings))
    results = evaluate(checks, engine, settings)
    if evidence:
        write_evidence(evidence, results, engine, as_of)
    return results


def drill_checks(
    sql_dir: str | os.PathLike[str],
    connection: object,
    *,
    select: str | Sequence[str] = (),
    catalog: str | None = None,
    schema: str | None = None,
    dialect: str | None = None,
    sample_size: int = SAMPLE_SIZE,
    timeout: float = TIMEOUT,
    mask: Sequence[str] = (),
    declared: bool = True,
) -> "DrillReport":
    """Plant faults to prove that the checks in `sql_dir` can go red. The options are those of `dwh-checks drill`."""
    from dwh_checks.drills.runner import drill

    engine = engine_for(connection)
    settings = Settings(_catalog(catalog), schema, sample_size=sample_size, timeout=timeout, mask=mask)
    suite = load_suite(sql_dir, engine.dialect, dialect)
    return drill(suite, suite.select(select), engine, settings, declared=declared)


def _catalog(given: str | None) -> str | None:
    return given or os.environ.get("DWH_CATALOG") or None
