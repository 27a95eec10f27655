"""A result, as Dagster shows it on the check's page."""

import math
from collections.abc import Sequence
from typing import Any

import dagster as dg

from dwh_checks.evaluation.result import CheckResult, Row, Status
from dwh_checks.evaluation.verdict import percent_text
from dwh_checks.orchestration.running import markdown
from dwh_checks.reports.text import GROUPS_SHOWN, group_row, left_out_groups
from dwh_checks.reports.values import printable, show


def result_description(result: CheckResult) -> str:
    """The line above the metadata. A broken check and a result that is let through say so first."""
    opening = {Status.ERROR: "Could not be judged, which says nothing about the data.", Status.WARNED: "Warning:"}
    words = [result.acceptance and f"{result.acceptance.rstrip('.')}.", opening.get(result.status), result.message]
    words += result.notes if result.status == Status.ERROR else ()
    return markdown.text(printable(" ".join(filter(None, words)), keep="\n"))


def result_metadata(result: CheckResult) -> dict[str, Any]:
    notes = [*result.notes, *left_out_groups(result)]
    if result.sample and len(result.sample) < (result.failing_rows or 0):
        notes.insert(0, f"The sample has {len(result.sample):,} of {result.failing_rows:,} failing rows.")
    entries = {
        "error": printable(result.message, keep="\n") if result.status == Status.ERROR else None,
        "accepted": result.acceptance and printable(result.acceptance),
        "failing_rows": result.failing_rows,
        "tested_rows": result.tested_rows,
        "unknown_rows": result.unknown_rows,
        "known_rows": result.known_rows if result.check.known else None,
        "read": result.reads and str(result.reads),
        "failing_percent": result.failing_percent and float(percent_text(result.failing_percent)),
        "sample": table(result.sample),
        "failures_file": result.failures_file and _link(result.failures_file),
        "failures_error": result.failures_error and printable(result.failures_error),
        "groups": table([group_row(group) for group in result.groups[:GROUPS_SHOWN]]),
        "notes": printable(" ".join(notes)) or None,
        "status": "accepted" if result.acceptance else result.status.value,
        "catalog": result.catalog,
        "fingerprint": result.fingerprint,
        "seconds": round(result.duration, 3),
        "sql": dg.MetadataValue.md(markdown.sql(result.sql)),
    }
    return {name: value for name, value in entries.items() if value is not None}


def table(rows: Sequence[Row]) -> dg.TableMetadataValue | None:
    if not rows:
        return None
    records = [dg.TableRecord({printable(name): _cell(value) for name, value in row.items()}) for row in rows]
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(name) for name in records[0].data]))


def _link(place: str) -> dg.MetadataValue[Any]:
    """The page offers to copy a path, and opens a URL."""
    return dg.MetadataValue.url(place) if "://" in place else dg.MetadataValue.path(place)


def _cell(value: Any) -> str | int | float:
    """A browser rounds long integers, cannot read NaN, and shows None as it shows the empty string."""
    exact = abs(value) < 2**53 if isinstance(value, int) else isinstance(value, float) and math.isfinite(value)
    return value if exact else show(value)
