"""A wrong value inside a struct or a list."""

from dataclasses import replace

from dwh_checks.drills.faults import Ranked
from dwh_checks.drills.faults._placing import placed
from dwh_checks.drills.fields import Field
from dwh_checks.drills.subject import Arm
from dwh_checks.drills.values import extreme_values
from dwh_checks.suite.sql.query import quote


def faults(arm: Arm) -> Ranked:
    return placed(arm, 3, _with_a_wrong_part)


def _with_a_wrong_part(field: Field) -> list[str]:
    parts, is_duckdb = field.data_type.expressions, field.dialect == "duckdb"
    if field.data_type.is_type("array") and parts:
        wrong = _wrong(field, parts[0].sql(field.dialect))
        return [f"[{value}]" if is_duckdb else f"ARRAY({value})" for value in wrong]
    if not field.data_type.is_type("struct"):
        return []
    kept = [f"{field.sql}.{quote(part.name, field.dialect)}" for part in parts]
    return [
        f"{'ROW' if is_duckdb else 'STRUCT'}({', '.join([*kept[:n], value, *kept[n + 1 :]])})"
        for n, part in enumerate(parts)
        for value in _wrong(field, part.args["kind"].sql(field.dialect))
    ]


def _wrong(field: Field, kind: str) -> list[str]:
    constants = [value for value in extreme_values(replace(field, type=kind)) if field.sql not in value]
    return [*constants[:2], "NULL"]
