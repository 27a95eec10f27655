"""A table's profile as text and as JSON."""

from typing import Any

from dwh_checks.evaluation.profile import Profile
from dwh_checks.evaluation.result import Row
from dwh_checks.evaluation.verdict import percent_text
from dwh_checks.reports.values import printable, show, text_table
from dwh_checks.words import rows

_WIDTH = 40


def profile_text(table: str, profile: Profile) -> str:
    lines: list[Row] = []
    for index, column in enumerate(profile.columns):
        line: Row = {"column": column.name, "type": _short(column.type), "blank %": _share(column.blank, profile.rows)}
        for key, group in profile.groups:
            line[f"blank % in {show(key)}"] = _share(group.columns[index].blank, group.rows)
        if column.distinct is None:
            lines.append(line | dict.fromkeys(("distinct", "min", "max"), "-"))
        else:
            lines.append(
                line | {"distinct": f"{column.distinct:,}", "min": _short(column.min), "max": _short(column.max)}
            )
    sizes = "".join(f"\n  {show(key)}: {rows(group.rows)}" for key, group in profile.groups)
    return f"{printable(table)} has {rows(profile.rows)}.{sizes}\n\n{text_table(lines)}"


def profile_json(profile: Profile) -> dict[str, Any]:
    report = {"rows": profile.rows, "columns": [vars(column) for column in profile.columns]}
    groups = [{"key": key, **profile_json(group)} for key, group in profile.groups]
    return report | {"groups": groups} if groups else report


def _share(blank: int, total: int) -> str:
    return percent_text(100 * blank / total) if total else "-"


def _short(value: Any) -> Any:
    return f"{value[:_WIDTH]}…" if isinstance(value, str) and len(value) > _WIDTH else value
