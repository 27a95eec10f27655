"""The parts of an alert's text. Bad data, an empty table and a broken check each read differently."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from textwrap import indent, shorten
from urllib.parse import quote

from dwh_checks.evaluation.result import Status
from dwh_checks.orchestration.automation.channels.base import Alert
from dwh_checks.orchestration.gating.advice import what_to_do
from dwh_checks.orchestration.project import Project
from dwh_checks.orchestration.running.verdicts import Verdict
from dwh_checks.reports.text import explain
from dwh_checks.reports.values import printable
from dwh_checks.words import counted, some

BLOCKS_SHOWN = 25
NAMES_SHOWN = 50
ROWS_SHOWN = 5

_LABELS = {Status.FAILED: "failed", Status.ERROR: "could not be judged", Status.WARNED: "warned"}


def composed(
    subject: str,
    summary: Sequence[str],
    blocks: Sequence[str],
    url: str,
    run_id: str,
    verdicts: Sequence[Verdict] = (),
    held: Sequence[str] = (),
) -> Alert:
    """The subject and the summary's lines are the text's first paragraph. Blank lines and blocks are left out."""
    text = "\n\n".join(filter(None, ["\n".join(filter(None, [subject, *summary])), *blocks]))
    results = {(each.bound.check, each.partition): each.result for each in verdicts}.values()
    failures = [result for result in results if result.status != Status.WARNED]
    warnings = [result for result in results if result.status == Status.WARNED]
    return Alert(printable(subject), printable(text, keep="\n"), url, run_id, failures, held, warnings)


def what_went_wrong(failures: Sequence[Verdict]) -> str:
    """As in "2 SQL checks failed and 1 could not be judged"."""
    counts = Counter(status for _, status in {(each.bound.check, each.result.status) for each in failures})
    first, *others = (status for status in _LABELS if counts[status])
    parts = (f"{counts[status]:,} {_LABELS[status]}" for status in others)
    return " and ".join([f"{counted(counts[first], 'SQL check')} {_LABELS[first]}", *parts])


def advice(project: Project, failures: Sequence[Verdict]) -> list[str]:
    """How to release what these hold."""
    holding = (each for each in failures if project.held_by(each.bound) or project.waiting_for(each.bound))
    kinds = {each.result.status == Status.ERROR for each in holding}
    return [what_to_do(project, is_error) for is_error in sorted(kinds)]


def where(failures: Sequence[Verdict]) -> str:
    """The tables. For a broken file, the file."""
    places = (each.bound.check.path.name if each.bound.check.problems else each.result.table for each in failures)
    return shorten(", ".join(dict.fromkeys(places)), 100, placeholder=" ...")


def failure_blocks(failures: Sequence[Verdict], ui_url: str, *, with_last_load: bool) -> list[str]:
    """One block for each cause, which several checks may share."""
    causes: dict[Hashable, list[Verdict]] = defaultdict(list)
    for each in failures:
        causes[_cause(each)].append(each)
    shown, others = list(causes.values())[:BLOCKS_SHOWN], list(causes.values())[BLOCKS_SHOWN:]
    blocks = [_block(together, ui_url, with_last_load) for together in shown]
    return [*blocks, listing("Not shown", (each.result.name for together in others for each in together))]


def without_values(verdict: Verdict) -> Verdict:
    """For a result of an earlier day, whose columns may have been masked since."""
    result = verdict.result
    message = "It could not be judged. Its page says why." if result.status == Status.ERROR else result.message
    return replace(verdict, result=replace(result, message=message, sample=[], groups=[], notes=[]))


def listing(label: str, names: Iterable[str]) -> str:
    """
    >>> listing("Held", "aab"), listing("Held", [])
    ('Held: a, b', '')
    """
    every = list(dict.fromkeys(names))
    return f"{label}: {some(every, NAMES_SHOWN)}" if every else ""


def moment(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp, UTC):%Y-%m-%d %H:%M} UTC"


def _cause(each: Verdict) -> Hashable:
    if each.result.status == Status.ERROR:
        return each.result.message
    return (each.result.table, each.evaluation.partition) if _is_for_no_rows(each) else id(each)


def _is_for_no_rows(each: Verdict) -> bool:
    """True also where a rule's own query fails on the empty table. Only wrong columns have another cause."""
    result, check = each.result, each.bound.check
    if (
        result.status == Status.ERROR
        or check.empty == "pass"
        or (check.constraint and check.constraint.kind == "columns")
    ):
        return False
    return 0 in (result.tested_rows, result.failing_rows)


def _block(together: Sequence[Verdict], ui_url: str, with_last_load: bool) -> str:
    first = together[0]
    bound, result, evaluation = first.bound, first.result, first.evaluation
    check, names = result.check, list(dict.fromkeys(each.result.name for each in together))
    load = evaluation.target_materialization_data
    notes = [
        listing("Partition", filter(None, (each.evaluation.partition for each in together))),
        listing("Owner", (owner for each in together for owner in each.bound.owners)),
        f"Last load seen by Dagster: {moment(load.timestamp) if load else 'never'}" if with_last_load else "",
    ]
    if _is_for_no_rows(first):
        title = f"EMPTY {result.table}"
        cure = f"{result.table} has no rows to test. Look at its load, and at the source of that load."
        lines = [cure, *notes, listing("Checks", names)]
    elif len(names) > 1:
        title = (
            f"COULD NOT BE JUDGED {counted(len(names), 'check')} {'in' if check.problems else 'on'} {where(together)}"
        )
        lines = [result.message, *notes, listing("Checks", names)]
    elif check.problems:
        title = f"BROKEN FILE {check.path}"
        assets = listing("It is an error on", (each.bound.asset_key.to_user_string() for each in together))
        lines = [result.message, assets, *notes]
    else:
        title = f"{_LABELS[result.status].upper()} {result.name} on {result.table} ({check.location})"
        lines = [explain(replace(result, sample=result.sample[:ROWS_SHOWN], notes=[*notes, *result.notes]))]
    asset = "/".join(quote(part, safe="") for part in bound.asset_key.path)
    page = f"{ui_url}/assets/{asset}?view=checks&checkDetail={bound.spec.name}"
    return "\n".join([title, indent("\n".join([*filter(None, lines), "", page]), "  ")])
