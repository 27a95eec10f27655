"""`dwh-checks run`"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Unpack

import click

from dwh_checks.cli import console, options
from dwh_checks.cli.partitions import part_of
from dwh_checks.cli.source import Source, source_options
from dwh_checks.engines.protocol import Engine
from dwh_checks.evaluation.result import CheckResult, Status
from dwh_checks.evaluation.scopes.scope import Scope
from dwh_checks.evaluation.session import Session
from dwh_checks.evaluation.settings import Options
from dwh_checks.reports.evidence import EvidenceWithheld, withheld, write_evidence
from dwh_checks.reports.failures import keep_failures
from dwh_checks.reports.json_report import run_json, to_json
from dwh_checks.reports.page import start_report
from dwh_checks.reports.storage import local_path, write_atomically
from dwh_checks.reports.terminal import run_report
from dwh_checks.reports.values import printable
from dwh_checks.suite import expected, known_rows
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
@click.option(
    "--failures", metavar="DIR", help="Also keep every failing row as Parquet, in this folder or at this URL."
)
@click.option("--html", metavar="FILE", help="Also write a report for people. Use the same path again to get trends.")
@click.option("--prove", is_flag=True, help="With --html, drill the checks too, and show their proofs.")
@click.option("--as-of", metavar="WHEN", help="Read every Delta table as it was at this version or time.")
@click.option(
    "--partition",
    multiple=True,
    metavar="VALUE",
    help="Judge checks with partition_by on one day, month, hour or key. Repeat it for each further column.",
)
@options.mask
@options.sample_size
@options.timeout
@click.option("--screens/--no-screens", default=True, help="With --no-screens, every check runs its own query.")
def run(
    sql_dir: Path,
    source: Source,
    expect: Path | None,
    as_json: bool,
    junit: str | None,
    evidence: str | None,
    failures: str | None,
    html: str | None,
    prove: bool,
    as_of: str | None,
    partition: tuple[str, ...],
    **given: Unpack[Options],
) -> None:
    """Run the checks in SQL_DIR (default: sql) and show the rows that break them.

    \b
    Example:
      dwh-checks run sql --duckdb warehouse.duckdb --select 'dim_customer_*' --junit checks.xml
    """
    started = time.perf_counter()
    with console.clear_errors(as_json):
        _refuse_overwrites([junit, evidence, html], source, sql_dir)
        report = start_report(html, prove=prove, partition="|".join(partition) or None)
        with _no_stale_reports(junit, evidence):
            if partition and evidence:
                raise ValueError("Evidence is about whole tables. Leave out --partition or --evidence.")
            settings = options.settings_for(source, **given)
            scope = Scope(as_of=as_of, partition=tuple(map(part_of, partition)) or None)
            suite = load_suite(sql_dir, source.engine_dialect, settings.dialect)
            if expect and (gone := expected.missing(expect, suite.checks)):
                raise SuiteError(gone)
            checks = suite.select(settings.select, for_evidence=bool(evidence))
            if partition and not any(check.partition_by for check in checks):
                console.tell("No check has '-- partition_by: COLUMN', so each reads its whole table.")
            with source.open(suite.checks) as engine, console.progress("Checking", len(checks)) as advance:
                session = Session(suite, engine, settings)
                results = session.run(checks, scope, advance)
                if failures is not None:
                    results = keep_failures(failures, results, session, scope.partition)
                page = report.page(results, session, scope) if report else b""
        statuses = {result.status for result in results}
        code = console.NOT_JUDGED if Status.ERROR in statuses else int(Status.FAILED in statuses)
        console.say(to_json(run_json(results)) if as_json else run_report(results, time.perf_counter() - started))
    with console.clear_errors():
        if evidence:
            code = max(code, _evidence(evidence, results, engine, as_of, quiet=as_json))
        if junit:
            from dwh_checks.reports.junit import junit_xml

            write_atomically(junit, junit_xml(results))
        if html:
            write_atomically(html, page)
            console.say(printable(f"Wrote the report to {html}."), err=as_json)
    sys.exit(code)


def _evidence(target: str, results: list[CheckResult], engine: Engine, as_of: str | None, quiet: bool) -> int:
    try:
        write_evidence(target, results, engine, as_of)
        outcome, code = f"Wrote the evidence to {target}.", console.PASSED
    except EvidenceWithheld as reason:
        outcome, code = str(reason), console.FAILED
    except OSError as error:
        outcome, code = str(withheld(target, [str(error)])), console.NOT_JUDGED
    console.say(printable(outcome, keep="\n"), err=quiet)
    return code


def _refuse_overwrites(reports: list[str | None], source: Source, sql_dir: Path) -> None:
    taken = {local_path(path) for path in source.paths}
    for path in filter(None, map(local_path, filter(None, reports))):
        in_suite = path.is_relative_to(sql_dir.resolve()) and path.suffix.lower() == ".sql"
        if (
            path in taken
            or in_suite
            or any(path.is_relative_to((sql_dir / own).resolve()) for own in ("lists", known_rows.FOLDER))
        ):
            raise ValueError(f"The run needs {path} for something else. Give the report another path.")
        taken.add(path)


@contextmanager
def _no_stale_reports(junit: str | None, evidence: str | None) -> Iterator[None]:
    """When a run is killed or cannot start, an earlier run's green report must not pass for its own."""

    def mark_junit(reason: str) -> None:
        if junit:
            from dwh_checks.reports.junit import junit_error

            with suppress(OSError):  # the last write reports it
                write_atomically(junit, junit_error(reason))

    mark_junit("The run did not finish.")
    try:
        yield
    except (*console.MISTAKES, KeyboardInterrupt) as error:
        if evidence:
            console.tell(str(withheld(evidence, ["The checks could not be run."])))
        mark_junit(str(error) or "The run was interrupted.")
        raise
