"""A result as data, kept with its evaluation. Alerts and reports read this, and nothing that is laid out for a page."""

from dataclasses import fields
from typing import Any

import dagster as dg

from dwh_checks.engines.protocol import Engine
from dwh_checks.evaluation.result import CheckResult, GroupResult, Row, Status
from dwh_checks.orchestration import stored
from dwh_checks.reports.evidence import evidence_rows
from dwh_checks.reports.text import GROUPS_SHOWN, left_out_groups
from dwh_checks.reports.values import jsonable
from dwh_checks.suite.check import Check

ENTRY = "result"

Entry = dict[str, dg.MetadataValue[Any]]

_FIELDS = [field.name for field in fields(CheckResult) if field.name != "check"]


def result_entry(result: CheckResult, engine: Engine | None, *, with_evidence: bool = False) -> Entry:
    """The entry for an evaluation's metadata.

    It has the worst groups only. The evidence has them all, and the rule as it was, which may be edited before a report
    is written.
    """
    data = result_data(result)
    if with_evidence and engine and result.status != Status.ERROR:
        data["evidence"] = stored.pack(evidence_rows([result], engine))
    return _entry(data)


def result_data(result: CheckResult) -> dict[str, Any]:
    """The result in JSON's types, without its check."""
    data = {name: getattr(result, name) for name in _FIELDS}
    data["groups"] = [vars(group) for group in result.groups[:GROUPS_SHOWN]]
    data["notes"] = [*result.notes, *left_out_groups(result)]
    return dict(jsonable(data))


def accepted_entry(evaluation: dg.AssetCheckEvaluation, acceptance: str) -> Entry:
    """The entry of a failed evaluation, for a new one that says who accepted it."""
    return _entry(_data(evaluation) | {"acceptance": acceptance})


def result_of(check: Check, evaluation: dg.AssetCheckEvaluation) -> CheckResult | None:
    """The result, with its values in JSON's types. None if the evaluation only says that the check did not run."""
    return result_from(check, data) if (data := _data(evaluation)) else None


def result_from(check: Check, data: dict[str, Any]) -> CheckResult:
    data |= {"status": Status(data["status"]), "groups": [GroupResult(**group) for group in data.get("groups", ())]}
    return CheckResult(check, **{name: data[name] for name in _FIELDS if name in data})


def evidence_of(evaluation: dg.AssetCheckEvaluation) -> list[Row]:
    data = _data(evaluation)
    rows = stored.unpack(data["evidence"]) if "evidence" in data else []
    return [row | {"accepted": data.get("acceptance") if row["verdict"] == Status.FAILED else None} for row in rows]


def in_entry(entry: object) -> dict[str, Any]:
    """The fields in a metadata entry of ours."""
    texts = entry.value if isinstance(entry, dg.JsonMetadataValue) else None
    return stored.loads(texts[0]) if isinstance(texts, list) else {}


def _entry(data: dict[str, Any]) -> Entry:
    """The page shows JSON behind a click. It is kept as text, because storage would sort the columns."""
    return {ENTRY: dg.MetadataValue.json([stored.dumps(data)])}


def _data(evaluation: dg.AssetCheckEvaluation) -> dict[str, Any]:
    return in_entry(evaluation.metadata.get(ENTRY)) or _from_version_0_1(evaluation)


def _from_version_0_1(evaluation: dg.AssetCheckEvaluation) -> dict[str, Any]:
    """That version kept only the page. A run that it left may still be waiting for its alert."""
    page: dict[str, Any] = {name: entry.value for name, entry in evaluation.metadata.items()}
    if page.get("status") not in list(Status):
        return {}
    data = {name: page.get(name) for name in ("status", "failing_rows", "tested_rows")}
    table = evaluation.metadata.get("sample")
    sample = [dict(record.data) for record in table.records] if isinstance(table, dg.TableMetadataValue) else []
    return data | {"message": page.get("error") or evaluation.description or "", "sample": sample}
