"""The `sql_checks` job: every check in one step, with no gate between them, so that one run lists every failure."""

from collections.abc import Callable, Iterator, Sequence

import dagster as dg

from dwh_checks.orchestration.judging import Judgement, judged
from dwh_checks.orchestration.project import Project

JOB = "sql_checks"

AfterRun = Callable[[dg.OpExecutionContext, Judgement], object]
"""Called once the results are recorded, red or green, while the engine is open. An exception fails the run."""


def checks_job(project: Project, after: Sequence[AfterRun] = ()) -> dg.JobDefinition:
    @dg.op(name=project.named("run_sql_checks"), out={}, required_resource_keys={project.resource_key})
    def run(context: dg.OpExecutionContext) -> Iterator[dg.AssetCheckEvaluation]:
        with judged(project, context, project.checks) as judgement:
            if after:
                yield from judgement.evaluations
                for step in after:
                    step(context, judgement)
                return
        yield from judgement.evaluations

    graph = dg.GraphDefinition(name=project.named(JOB), node_defs=[run])
    description = "Runs every SQL check on the tables as they are now, and loads nothing."
    return graph.to_job(description=description, executor_def=dg.in_process_executor)
