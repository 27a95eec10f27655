"""The `sql_drills` job. It records results on `checks_proven` and on no other check."""

import time
from collections.abc import Iterator, Sequence

import dagster as dg

from dwh_checks.drills.report import CheckProof, DeclaredResult, DrillReport, Proof
from dwh_checks.engines.protocol import EngineError
from dwh_checks.evaluation.settings import Settings
from dwh_checks.orchestration.project import Project
from dwh_checks.orchestration.proofs.check import proof_evaluation
from dwh_checks.orchestration.proofs.readiness import loaded_assets, ready_checks
from dwh_checks.orchestration.proofs.store import (
    Finding,
    Proofs,
    Target,
    fault_name,
    load_proofs,
    masking_of,
    save_proofs,
)
from dwh_checks.reports.values import show_row
from dwh_checks.suite.check import Check
from dwh_checks.suite.tables import TableName

DRILL_JOB = "sql_drills"
DRILL_OP = "run_sql_drills"
SURVIVORS_KEPT = 10

_CONFIG = {
    "assets": dg.Field([str], default_value=[], description="Such as gold/orders. With none, all are drilled."),
    "declared_faults": dg.Field(bool, default_value=True, description="Plant those in drills/, on the whole tables."),
    "unattended": dg.Field(
        bool, default_value=False, description="Pass over tables that were never loaded, and do not fail on an error."
    ),
}


def drills_job(project: Project, targets: Sequence[Target]) -> dg.JobDefinition:
    @dg.op(name=project.named(DRILL_OP), out={}, config_schema=_CONFIG, required_resource_keys={project.resource_key})
    def run(context: dg.OpExecutionContext) -> Iterator[dg.AssetCheckEvaluation]:
        config, instance = context.op_config, context.instance
        wanted = set(config["assets"])
        if not config["unattended"] and (unknown := wanted - {target.name for target in targets}):
            raise dg.Failure(f"No SQL check is on {', '.join(sorted(unknown))}. Give keys such as {targets[0].name}.")
        loaded = loaded_assets(project, instance) if config["unattended"] else project.lineage.assets.keys()
        chosen = {
            target: [bound.check for bound in ready_checks(target, loaded)]
            for target in targets
            if not wanted or target.name in wanted
        }
        settings, started = project.settings_now(instance), time.time()
        report = _drill(project, context, [check for checks in chosen.values() for check in checks], settings)
        earlier, masking = load_proofs(instance, chosen), masking_of(settings)
        for target in chosen:
            proofs = _proofs(project, target, report, earlier.get(target), Proofs(started, masking))
            save_proofs(instance, target, proofs)
            yield proof_evaluation(project, target, proofs, masking)
        errors = [each.error for each in report.checks if each.error] + [e.error for e in report.declared if e.error]
        # A failed run would set off the project's own failure alerts.
        if errors and not config["unattended"]:
            raise dg.Failure(f"A part of the drill could not be run, and checks_proven says which. {errors[0]}")

    graph = dg.GraphDefinition(name=project.named(DRILL_JOB), node_defs=[run])
    description = "Plants faults, in queries only, to prove that each SQL check can go red."
    return graph.to_job(description=description, executor_def=dg.in_process_executor)


def _drill(project: Project, context: dg.OpExecutionContext, checks: list[Check], settings: Settings) -> DrillReport:
    from dwh_checks.drills.runner import drill  # Every step of every load imports the definitions.

    try:
        with project.open(context) as engine:
            return drill(project.suite, checks, engine, settings, declared=context.op_config["declared_faults"])
    except EngineError as error:
        return DrillReport([CheckProof(check, Proof.UNPROVEN, error=str(error)) for check in checks], [], [])


def _proofs(project: Project, target: Target, report: DrillReport, earlier: Proofs | None, blank: Proofs) -> Proofs:
    names = {bound.check: bound.spec.name for bound in target.checks}
    proofs = [proof for proof in report.checks if proof.check in names]
    declared = [result for result in report.declared if result.fault in target.faults]
    errors = any(proof.error for proof in proofs) or any(result.error for result in declared)
    # A drill that plants no declared faults leaves their last results, without a text that may hold a masked value.
    faults = (
        {
            name: each if earlier.masking == blank.masking else Finding(each.fingerprint, each.verdict, each.needs_work)
            for name, each in earlier.faults.items()
        }
        if earlier
        else {}
    )
    tables = {check.table for check in names}
    survivors = [
        {"fault": each.fault, "place": ".".join(filter(None, [each.table, each.column]))}
        | {"file_name": each.file_name, "check_file": each.check_file}
        for each in report.survivors
        if tables & {each.table_name, TableName(None, each.table_name.name)}
    ]
    return Proofs(
        blank.drilled_at,
        blank.masking,
        errors_in_a_row=(earlier.errors_in_a_row if earlier else 0) + 1 if errors else 0,
        checks={names[proof.check]: _of_check(proof) for proof in proofs},
        faults=faults | {fault_name(result.fault, project): _of_fault(result) for result in declared},
        survivors=survivors[:SURVIVORS_KEPT],
        notes=report.notes,
    )


def _of_check(proof: CheckProof) -> Finding:
    hints = [*proof.hints, *([f"The drill could not be run: {proof.error}"] if proof.error else [])]
    row = show_row(proof.flagged_row or {})
    return Finding(
        proof.check.fingerprint, proof.proof.value, proof.needs_work, proof.fault or "", row, " ".join(hints)
    )


def _of_fault(result: DeclaredResult) -> Finding:
    verdict = "caught" if result.caught else "error" if result.error else "escaped"
    findings = " ".join(filter(None, [*result.findings, result.error]))
    return Finding(result.fault.fingerprint, verdict, not result.caught, hint=findings)
