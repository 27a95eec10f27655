"""A result in plain text, for the terminal, JUnit, mail and test failures."""

from collections import Counter
from collections.abc import Sequence

from dwh_checks.evaluation.result import CheckResult, GroupResult, Row, Status
from dwh_checks.evaluation.verdict import percent_text
from dwh_checks.reports.values import printable, text_table
from dwh_checks.words import counted

GROUPS_SHOWN = 20


def explain(result: CheckResult) -> str:
    """The sentence, the counts, the worst groups and the first rows."""
    lines = filter(
        None, [result.description, result.message, *result.notes, result.reads and f"It read the {result.reads}."]
    )
    parts = [printable("\n".join(lines), keep="\n")]
    if result.groups and result.failing_rows:
        more = len(result.groups) - GROUPS_SHOWN
        table = text_table([group_row(group) for group in result.groups[:GROUPS_SHOWN]])
        parts.append(table + (f"\n... and {more:,} more groups, none worse" if more > 0 else ""))
    if result.sample:
        more = (result.failing_rows or 0) - len(result.sample)
        parts.append(text_table(result.sample) + (f"\n... and {more:,} more" if more > 0 else ""))
    if result.failures_file:
        parts.append(printable(f"Every failing row: {result.failures_file}"))
    return "\n\n".join(parts)


def left_out_groups(result: CheckResult) -> list[str]:
    """A note for a result of which only the first GROUPS_SHOWN groups are kept, if it has more."""
    more = len(result.groups) - GROUPS_SHOWN
    return [f"There are {more:,} more groups, none worse than those shown."] if more > 0 else []


def group_row(group: GroupResult) -> Row:
    counts: Row = {"tested rows": group.tested_rows, "failing rows": group.failing_rows}
    counts["failing %"] = "-" if group.failing_percent is None else percent_text(group.failing_percent)
    return group.key | counts | {"group verdict": "warned" if group.warned else "passed" if group.passed else "failed"}


def tally(results: Sequence[CheckResult]) -> str:
    counts = Counter(result.status for result in results)
    words = {Status.ERROR: "could not be judged"}
    parts = (f"{counts[status]:,} {words.get(status, status)}" for status in Status if counts[status])
    return f"{counted(len(results), 'check')}: {', '.join(parts)}"
