"""`dwh-checks accept`"""

from datetime import date, datetime
from itertools import takewhile
from pathlib import Path
from typing import Unpack

import click

from dwh_checks.cli import console, options
from dwh_checks.cli.source import Source, source_options
from dwh_checks.evaluation.session import Session
from dwh_checks.evaluation.settings import Options
from dwh_checks.reports.accepting import Acceptance, accept_rows, check_called, prune_rows
from dwh_checks.reports.values import printable
from dwh_checks.suite.loader import load_suite
from dwh_checks.words import rows


class _WithKeyList(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`--key a b` means `--key a --key b`."""
        if "--key" in args:
            start = args.index("--key") + 2
            more = list(takewhile(lambda name: not name.startswith("-") and not Path(name).is_dir(), args[start:]))
            args = [*args[:start], *(f"--key={name}" for name in more), *args[start + len(more) :]]
        return super().parse_args(ctx, args)


@click.command(cls=_WithKeyList)
@click.argument("name", metavar="CHECK")
@options.sql_dir
@source_options
@click.option("--reason", metavar="TEXT", help="Why these rows may stay. It is written beside each.")
@click.option("--until", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="After this day they fail again.")
@click.option("--key", multiple=True, metavar="COLUMN...", help="The result columns by which a row is known.")
@click.option("--all-columns", is_flag=True, help="Know a row by all its columns, and write them all into the file.")
@click.option(
    "--prune", is_flag=True, help="Accept nothing, and only remove the rows that were repaired or have ended."
)
@options.mask
@options.timeout
def accept(
    name: str,
    sql_dir: Path,
    source: Source,
    reason: str | None,
    until: datetime | None,
    key: tuple[str, ...],
    all_columns: bool,
    prune: bool,
    **given: Unpack[Options],
) -> None:
    """Write today's failing rows of CHECK to SQL_DIR/known, so that only other rows fail.

    \b
    Example:
      dwh-checks accept orders_customer_orphans --duckdb warehouse.duckdb --reason 'From the old shop' --key order_id
    """
    if key and all_columns:
        raise click.UsageError("Give --key or --all-columns, and not both.")
    if not prune and not (reason or "").strip():
        raise click.UsageError("Say why these rows may stay, with --reason TEXT.")
    if until and until.date() < date.today():
        raise click.UsageError(f"--until {until.date()} has passed. Give today or a later day.")
    with console.clear_errors():
        settings = options.settings_for(source, **given)
        suite = load_suite(sql_dir, source.engine_dialect, settings.dialect)
        check = check_called(name, suite)
        with source.open(suite.checks) as engine:
            session = Session(suite, engine, settings)
            wanted = Acceptance((reason or "").strip(), until and until.date(), key, all_columns)
            path, added, removed, total = prune_rows(check, session) if prune else accept_rows(check, wanted, session)
        changes = f"Added {rows(added)} and removed {removed:,}."
        console.say(printable(f"{changes} {path} now has {rows(total)}." if total else f"{changes} No row is known."))
