"""`dwh-checks drill`"""

import sys
import time
from pathlib import Path
from typing import Unpack

import click

from dwh_checks.cli import console, options
from dwh_checks.cli.source import Source, source_options
from dwh_checks.drills import runner
from dwh_checks.drills.alone import drill_alone
from dwh_checks.drills.report import DrillReport, Proof
from dwh_checks.evaluation.session import Session
from dwh_checks.evaluation.settings import Options
from dwh_checks.reports.drill_report import drill_json, drill_text
from dwh_checks.reports.json_report import to_json
from dwh_checks.suite.loader import load_suite


@click.command()
@options.sql_dir
@source_options
@options.select
@options.as_json
@click.option("--declared/--no-declared", default=True, help="Plant the faults in drills/, which read whole tables.")
@options.mask
@options.sample_size
@options.timeout
def drill(sql_dir: Path, source: Source, as_json: bool, declared: bool, **given: Unpack[Options]) -> None:
    """Plant faults to prove that each check in SQL_DIR can go red. Nothing is written.

    With no source, the table files give the types, and all rows are made.
    Exits with 1 if a check is unproven or a declared fault escapes.

    \b
    Example:
      dwh-checks drill sql --duckdb warehouse.duckdb
    """
    started = time.perf_counter()
    with console.clear_errors(as_json):
        settings = options.settings_for(source, **given)
        suite = load_suite(sql_dir, source.engine_dialect, settings.dialect)
        checks = suite.select(settings.select)
        if source.given or not suite.tables:
            with source.open(suite.checks) as engine, console.progress("Drilling", len(checks)) as advance:
                report = runner.drill(Session(suite, engine, settings), checks, declared=declared, on_step=advance)
        else:
            with console.progress("Drilling", len(checks)) as advance:
                report = drill_alone(suite, checks, settings, advance)
        console.say(to_json(drill_json(report)) if as_json else drill_text(report, time.perf_counter() - started))
    sys.exit(_exit_code(report))


def _exit_code(report: DrillReport) -> int:
    if any(proof.error for proof in report.checks) or any(result.error for result in report.declared):
        return console.NOT_JUDGED
    unproven = any(proof.proof == Proof.UNPROVEN for proof in report.checks)
    return console.FAILED if unproven or any(result.needs_work for result in report.declared) else console.PASSED
