"""`dwh-checks audit`"""

import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Unpack, get_args

import click

from dwh_checks.audit import loads
from dwh_checks.audit.changes import Mode
from dwh_checks.audit.outcome import LoadRefused
from dwh_checks.cli import console, options
from dwh_checks.cli.delivery import is_a_file, read_delivery
from dwh_checks.cli.source import Source, source_and_reading_options
from dwh_checks.evaluation.session import Session
from dwh_checks.evaluation.settings import Options
from dwh_checks.reports.json_report import run_json, to_json
from dwh_checks.reports.terminal import run_report
from dwh_checks.reports.values import printable
from dwh_checks.suite.loader import load_suite
from dwh_checks.words import rows as count_of_rows


@click.command()
@click.argument("table")
@options.sql_dir
@source_and_reading_options
@click.option("--rows", required=True, metavar="TABLE|FILE", help="The batch: a table, a query, a file or a glob.")
@click.option(
    "--mode", type=click.Choice(get_args(Mode)), default="append", show_default=True, help="How it would be loaded."
)
@click.option("--key", multiple=True, metavar="COLUMN", help="For a merge. Default: the PRIMARY KEY. Repeatable.")
@options.select
@options.as_json
@options.mask
@options.sample_size
@options.timeout
def audit(
    table: str,
    sql_dir: Path,
    source: Source,
    rows: str,
    mode: Mode,
    key: tuple[str, ...],
    as_json: bool,
    **given: Unpack[Options],
) -> None:
    """Run TABLE's checks on the table as it would be after a load. Exit code 0 means that the load may go ahead.

    \b
    Example:
      dwh-checks audit gold.orders sql --duckdb warehouse.duckdb --rows delivery.csv
    """
    started = time.perf_counter()
    if not (source.files or is_a_file(rows)):
        source.reading.refuse_options("Give a file as --rows.")
    with console.clear_errors(as_json):
        settings = options.settings_for(source, **given)
        load = loads.Load(table=table, rows=rows, mode=mode, key=key)
        suite = load_suite(sql_dir, source.engine_dialect, settings.dialect)
        with source.open(suite.checks) as engine:
            session = Session(suite, engine, settings)
            try:
                batch = read_delivery(rows, table, source.reading, session) if is_a_file(rows) else rows
                passed = loads.audit(session, replace(load, rows=batch))
                results, code = passed.results, console.PASSED
                message = f"The load of {count_of_rows(passed.clean_rows)} into {table} may go ahead."
            except LoadRefused as refusal:
                results, message = refusal.results, refusal.reason
                code = console.NOT_JUDGED if refusal.is_error else console.FAILED
        if as_json:
            console.say(to_json({"refused": code != console.PASSED, "message": message} | run_json(results)))
        else:
            report = [run_report(results, time.perf_counter() - started)] if results else []
            console.say("\n".join([*report, printable(message, keep="\n")]))
    sys.exit(code)
