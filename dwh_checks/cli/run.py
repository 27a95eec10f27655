"""`dwh-checks run`"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from dwh_checks.cli import console, options
from dwh_checks.cli.source import Source, source_options
from dwh_checks.evaluation.result import Status
from dwh_checks.evaluation.runner import evaluate
from dwh_checks.evaluation.settings import Settings
from dwh_checks.reports.evidence import EvidenceWithheld, withheld, write_evidence
from dwh_checks.reports.json_report import run_json, to_json
from dwh_checks.reports.junit import junit_error, junit_xml
from dwh_checks.reports.storage import write_atomically
from dwh_checks.reports.terminal import run_report
from dwh_checks.suite import expected
from dwh_checks.suite.loader import load_suite
from dwh_checks.suite.problems import SuiteError


@click.command()
@options.sql_dir
@source_options
@options.select
@options.expect
@options.as_json
@click.option("--junit", metavar="FILE", help="Also write JUnit XML to this path or URL.")
@click.option("--evidence", metavar="FILE", help="Also write the auditor's CSV, if the run can vouch for itself.")
@click.option("--as-of", metavar="WHEN", help="Read every Delta table as it was at this version or time.")
@options.mask
@options.sample_size
@options.timeout
@click.option("--screens/--no-screens", default=True, help="With --no-screens, every check runs its own query.")
def run(
    sql_dir: Path,
    source: Source,
    select: tuple[str, ...],
    expect: Path | None,
    as_json: bool,
    junit: str | None,
    evidence: str | None,
    as_of: str | None,
    mask: tuple[str, ...],
    sample_size: int,
    timeout: float,
    screens: bool,
) -> None:
    """Run the checks in SQL_DIR (default: sql) and show the rows that break them.

    \b
    Example:
      dwh-checks run sql --duckdb warehouse.duckdb --select 'dim_customer_*' --junit checks.xml
    """
    started = time.perf_counter()
    with console.clear_errors(as_json):
        with _no_stale_reports(junit, evidence):
            settings = Settings(source.catalog, source.schema, {}, sample_size, timeout, mask, as_of, screens)
            suite = load_suite(sql_dir, source.engine_dialect, source.dialect)
            if expect and (gone := expected.missing(expect, suite.checks)):
                raise SuiteError(gone)
            checks = suite.select(select)
            with source.open() as engine, console.progress("Checking", len(checks)) as advance:
                results = evaluate(checks, engine, settings, advance)
        statuses = {result.status for result in results}
        code = console.NOT_JUDGED if Status.ERROR in statuses else int(Status.FAILED in statuses)
        console.say(to_json(run_json(results)) if as_json else run_report(results, time.perf_counter() - started))
    with console.clear_errors():
        if junit:
            write_atomically(junit, junit_xml(results))
        try:
            if evidence:
                write_evidence(evidence, results, engine, as_of)
                console.say(f"Wrote the evidence to {evidence}.", err=as_json)
        except EvidenceWithheld as reason:
            console.say(str(reason), err=as_json)
            code = code or console.FAILED
    sys.exit(code)


@contextmanager
def _no_stale_reports(junit: str | None, evidence: str | None) -> Iterator[None]:
    """When a run cannot start, an earlier run's green report must not pass for its own."""
    try:
        yield
    except (*console.MISTAKES, KeyboardInterrupt) as error:
        with suppress(*console.MISTAKES):
            if evidence:
                console.say(str(withheld(evidence, ["The checks could not be run."])), err=True)
            if junit:
                write_atomically(junit, junit_error(str(error) or "Interrupted."))
        raise
