"""The report's sentences about many results."""

from dwh_checks.reports.page.model import Page, State, Trend
from dwh_checks.words import counted

PHRASES = {
    State.FAILED: "failed",
    State.ERROR: "could not be judged",
    State.NOT_RUN: "did not run",
    State.WARNED: "gave a warning",
    State.ACCEPTED: "failed, and a person accepted that",
}


def headline(page: Page) -> str:
    """It names all that is red or held, and a lesser state only where there is no worse one."""
    checks, worst = len(page.entries), page.total.state
    if not checks:
        return "There are no results"
    parts = []
    if refused := len(page.refused_loads):
        parts.append(f"{counted(refused, 'load')} {'was' if refused == 1 else 'were'} refused")
    if worst != State.PASSED:
        parts.append(f"{page.total.states[worst]:,} of {counted(checks, 'check')} {PHRASES[worst]}")
    if not parts:
        return "The check passed" if checks == 1 else f"All {counted(checks, 'check')} passed"
    for state in (State.ERROR, State.NOT_RUN):
        if state != worst and page.total.states[state]:
            parts.append(f"{page.total.states[state]:,} {PHRASES[state]}")
    if page.held:
        parts.append(f"{counted(len(page.held), 'asset')} {'is' if len(page.held) == 1 else 'are'} held")
    return f"{', '.join(parts[:-1])}, and {parts[-1]}" if parts[1:] else parts[0]


def trend_summary(trend: Trend) -> str:
    """A day may have two bars: its worst result, and the latest."""
    labels = {point.label for point in trend.points}
    bad = {point.label for point in trend.points if point.state != State.PASSED}
    if len(labels) == 1:
        return f"The first {trend.unit} on record"
    return f"{len(labels - bad):,} of {counted(len(labels), trend.unit)} passed"
