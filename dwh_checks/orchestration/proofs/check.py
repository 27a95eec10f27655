"""`checks_proven`, which shows an asset's stored proofs. It is green or yellow, and holds nothing."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

import dagster as dg

from dwh_checks.orchestration import private
from dwh_checks.orchestration.project import BoundCheck, ExtraCheck, Project
from dwh_checks.orchestration.proofs.store import (
    Finding,
    Proofs,
    Target,
    fault_name,
    fit_to_show,
    load_proofs,
    targets_of,
)
from dwh_checks.orchestration.running import markdown
from dwh_checks.orchestration.running.metadata import table
from dwh_checks.reports.values import printable
from dwh_checks.suite.check import Check
from dwh_checks.words import some

NAMES_SHOWN = 10
_NO_DRILL = ("void", "not drilled", "broken")
DESCRIPTION = (
    "Green means that each SQL check on this asset went red when a drill planted a fault, in a query and never in "
    "the table. Yellow means that a check may stay green on bad data. It says nothing about today's data, and holds "
    "nothing. Executing it repeats the last drill's result. To drill now, launch the job `sql_drills`."
)


def proof_check(project: Project, target: Target) -> ExtraCheck:
    """A load repeats the stored result in a step that it has anyway. Otherwise the page would say "skipped"."""
    whole_table = (bound.spec.automation_condition for bound in target.checks if not bound.spec.partitions_def)
    spec = dg.AssetCheckSpec(
        target.key.name,
        asset=target.key.asset_key,
        description=DESCRIPTION,
        automation_condition=next(whole_table, None),
    )
    return ExtraCheck(spec, partial(_recall, project, target))


def _recall(project: Project, target: Target, context: dg.OpExecutionContext) -> dg.AssetCheckEvaluation | None:
    instance = context.instance
    try:
        if not (proofs := load_proofs(instance, [target]).get(target)):
            return None
        evaluation = proof_evaluation(project, target, fit_to_show(project, target, proofs, instance), instance)
        # The page shows the record that was made last, and this run's was made when it was queued.
        latest = private.latest_check_records(instance, [target.key]).get(target.key)
        if latest and latest.evaluation and latest.run_id != context.run.run_id:
            instance.report_runless_asset_event(evaluation)
    except Exception as error:  # It would fail the step, and so hold the table's children.
        context.log.warning(f"The proofs of {target.name} could not be read: {error}")
        return None
    return evaluation


def proof_entries(
    project: Project, instance: dg.DagsterInstance, checks: Sequence[BoundCheck]
) -> dict[BoundCheck, dict[str, str]]:
    """For each check, the metadata that shows its own proof on its page. Nothing is raised."""
    assets = {bound.asset_key for bound in checks}
    targets = [target for target in targets_of(project) if target.key.asset_key in assets]
    entries = {bound: {"proof": "Not drilled yet."} for bound in checks}
    try:
        for target, proofs in load_proofs(instance, targets).items():
            findings = fit_to_show(project, target, proofs, instance).checks
            for bound in entries.keys() & target.checks:
                finding = finding_for(findings.get(bound.spec.name), bound.check)
                entries[bound] = {"proof": printable(_in_a_line(finding, proofs.drilled_at))}
    except Exception as error:
        return {bound: {"proof": f"The proofs could not be read: {type(error).__name__}."} for bound in checks}
    return entries


def _in_a_line(finding: Finding, drilled_at: float) -> str:
    when = (
        "" if finding.verdict in _NO_DRILL else f" at the drill of {datetime.fromtimestamp(drilled_at, UTC):%Y-%m-%d}"
    )
    rows = f", in {finding.rows} rows," if finding.rows else ""
    fault = f"It went red{rows} for: {finding.fault}." if finding.fault else ""
    return " ".join(filter(None, [f"{finding.verdict.capitalize()}{when}.", fault, finding.hint]))


def proof_evaluation(
    project: Project, target: Target, proofs: Proofs, instance: dg.DagsterInstance
) -> dg.AssetCheckEvaluation:
    """It points to the latest load, because the page shows no other result."""
    checks = {bound.spec.name: finding_for(proofs.checks.get(bound.spec.name), bound.check) for bound in target.checks}
    fingerprints = {fault_name(fault, project): fault.fingerprint for fault in target.faults}
    faults = {name: _of_fault(proofs.faults.get(name), fingerprint) for name, fingerprint in fingerprints.items()}
    survivors = proofs.survivors
    counts = Counter(finding.verdict for finding in checks.values())
    doubts = [f"{name} ({finding.verdict})" for name, finding in (checks | faults).items() if finding.needs_work]
    enforced = f", and {counts['enforced']:,} enforced by the warehouse" if counts["enforced"] else ""
    summary = f"{counts['proven']:,} of {len(checks):,} proven{enforced}."
    if doubts:
        summary += f" Needs work: {some(doubts, NAMES_SHOWN)}."
    if doubts and proofs.red:
        summary += " The data was failing checks at the time, so the drill is repeated once they pass."
    files = (f"{markdown.text(each['file_name'])}\n\n{markdown.sql(each['check_file'])}" for each in survivors)
    metadata = {
        "proofs": table(
            [
                {"check": name, "proof": each.verdict, "planted fault": each.fault or "-", "rows": each.rows or "-"}
                | {"flagged row or hint": each.hint or each.flagged_row or "-"}
                for name, each in sorted(checks.items(), key=lambda item: not item[1].needs_work)
            ]
        ),
        "declared_faults": table(
            [{"fault": name, "result": each.verdict, "findings": each.hint or "-"} for name, each in faults.items()]
        ),
        "survivors": table([_survivor_row(each) for each in survivors]),
        "survivors_sql": dg.MetadataValue.md("\n\n".join(files)) if survivors else None,
        "tables_without_checks": printable(", ".join(_still_unchecked(proofs, project))) or None,
        "notes": printable(" ".join(proofs.notes)) or None,
        "drilled_at": dg.MetadataValue.timestamp(proofs.drilled_at) if proofs.drilled_at else None,
    }
    loads = instance.fetch_materializations(target.key.asset_key, limit=1).records
    return dg.AssetCheckEvaluation(
        asset_key=target.key.asset_key,
        check_name=target.key.name,
        passed=not doubts,
        severity=dg.AssetCheckSeverity.WARN,
        blocking=False,
        description=markdown.text(printable(summary)),
        metadata={name: value for name, value in metadata.items() if value is not None},
        target_materialization_data=next(
            (
                private.TargetMaterialization(storage_id=each.storage_id, run_id=each.run_id, timestamp=each.timestamp)
                for each in loads
            ),
            None,
        ),
    )


def _still_unchecked(proofs: Proofs, project: Project) -> list[str]:
    """A table's first check starts no drill of the other assets, so their stored lists still name it."""
    checked = {str(bound.check.table).lower() for bound in project.checks}
    return [name for name in proofs.unchecked_tables if not checked & {name.lower(), name.lower().rpartition(".")[2]}]


def _survivor_row(survivor: dict[str, str]) -> dict[str, str]:
    row = {"fault": survivor["fault"], "where": survivor["place"]}
    if "line" not in survivor:  # Stored by version 0.1.
        return row | {"check to add": survivor["file_name"]}
    return row | {
        "line for the table file": survivor["line"],
        "why": survivor["reason"],
        "or to dismiss it": survivor["dismissal"],
    }


def finding_for(finding: Finding | None, check: Check) -> Finding:
    """The stored finding if it is of the rule as it is now, and else one that says why there is none."""
    if check.error:
        return Finding(check.fingerprint, "broken", True, hint=check.error)
    if finding and finding.fingerprint == check.fingerprint:
        return finding
    why = "The rule has changed since its drill." if finding else "It is new, or a table that it reads is not loaded."
    return Finding(check.fingerprint, "void" if finding else "not drilled", True, hint=why)


def _of_fault(finding: Finding | None, fingerprint: str) -> Finding:
    """A fault that escaped needs work until it is seen to be caught."""
    if finding and finding.fingerprint == fingerprint:
        return finding
    hint = "Run the job sql_drills to plant it."
    if finding and finding.needs_work:
        return Finding(fingerprint, f"{finding.verdict}, and changed since", True, hint=hint)
    return Finding(fingerprint, "not planted", False, hint=hint)
