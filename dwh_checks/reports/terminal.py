"""Results on a terminal. Colour is dropped where the output is not one."""

from collections.abc import Sequence
from textwrap import indent

import click

from dwh_checks.evaluation.result import CheckResult, Status
from dwh_checks.reports.text import explain, tally
from dwh_checks.reports.values import printable
from dwh_checks.words import rows

_COLOURS = {Status.PASSED: "green", Status.WARNED: "yellow", Status.FAILED: "red", Status.ERROR: "magenta"}


def run_report(results: Sequence[CheckResult], seconds: float) -> str:
    """Every check that has something to say, the worst last so that they stay on the screen."""
    order = list(Status)
    notable = [result for result in results if result.status != Status.PASSED or result.failing_rows or result.notes]
    blocks = [_block(result) for result in sorted(notable, key=lambda result: order.index(result.status))]
    worst = max((result.status for result in results), key=order.index)
    catalog = f", catalog {printable(results[0].catalog)}" if results[0].catalog else ""
    known = f". Known and not counted: {rows(count)}" if (count := sum(each.known_rows for each in results)) else ""
    total = click.style(tally(results), fg=_COLOURS[worst], bold=True)
    return "\n\n".join([*blocks, f"{total}{known} ({seconds:.1f} s{catalog})"])


def heading(label: str, colour: str, name: str, detail: str) -> str:
    styled = (click.style(label.upper(), fg=colour, bold=True), click.style(printable(name), bold=True))
    return " ".join((*styled, printable(detail)))


def _block(result: CheckResult) -> str:
    table = f"on {result.table} " if result.table else ""
    title = heading(result.status, _COLOURS[result.status], result.name, f"{table}({result.check.location})")
    if result.status == Status.PASSED and not result.failing_rows:
        return f"{title}\n{indent(printable(' '.join(result.notes)), '  ')}"
    return f"{title}\n{indent(explain(result), '  ')}"
