"""The `sql_checks` job: every check in one step, with no gate between them, so that one run lists every failure."""

from collections.abc import Callable, Iterator, Sequence

import dagster as dg

from dwh_checks.orchestration.judging import Judgement, judged
from dwh_checks.orchestration.project import Project
from dwh_checks.reports.evidence import doubts, withheld, write_evidence

JOB = "sql_checks"
LAST_LOADED = "last_loaded"

AfterRun = Callable[[dg.OpExecutionContext, Judgement], object]
"""Called while the engine is open, whatever the results. An exception fails the run once they are recorded."""


def checks_job(project: Project, after: Sequence[AfterRun] = ()) -> dg.JobDefinition:
    @dg.op(
        name=project.named("run_sql_checks"),
        out={},
        config_schema={
            "evidence": dg.Field(str, is_required=False, description="A path or URL for the auditor's CSV.")
        },
        required_resource_keys={project.resource_key},
    )
    def run(context: dg.OpExecutionContext) -> Iterator[dg.AssetCheckEvaluation]:
        errors = []
        with judged(project, context, project.checks) as judgement:
            for write in (_write_evidence, *after):
                try:
                    write(context, judgement)
                except Exception as error:
                    errors.append(error)
        yield from map(_with_last_load, judgement.evaluations)
        if errors:
            raise errors[0]

    graph = dg.GraphDefinition(name=project.named(JOB), node_defs=[run])
    description = "Runs every SQL check on the tables as they are now, and loads nothing."
    return graph.to_job(description=description, executor_def=dg.in_process_executor)


def _write_evidence(context: dg.OpExecutionContext, judgement: Judgement) -> None:
    if target := context.op_config.get("evidence"):
        if not judgement.engine:
            raise withheld(target, list(doubts(judgement.results)))
        write_evidence(target, judgement.results, judgement.engine)
        context.log.info(f"The evidence is in {target}.")


def _with_last_load(evaluation: dg.AssetCheckEvaluation) -> dg.AssetCheckEvaluation:
    """This job follows no load, so a green result may be about yesterday's data."""
    load = evaluation.target_materialization_data
    seen = dg.MetadataValue.timestamp(load.timestamp) if load else dg.MetadataValue.text("never")
    return evaluation.with_metadata({LAST_LOADED: seen, **evaluation.metadata})
