"""The ops that run checks inside the project's asset jobs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import dagster as dg

from dwh_checks.orchestration.attaching.layout import Group, lay_out
from dwh_checks.orchestration.gating.advice import held_failure
from dwh_checks.orchestration.private import replace
from dwh_checks.orchestration.project import BoundCheck, ExtraCheck, Project
from dwh_checks.orchestration.running.judging import judge, tasks_of_run
from dwh_checks.orchestration.running.verdicts import Records

_ENDINGS = {"own": "sql_checks", "cross": "cross_table_checks", "advisory": "cross_table_warnings"}


def check_steps(project: Project, extras: Sequence[ExtraCheck] = ()) -> list[dg.AssetChecksDefinition]:
    taken = {each.node_def.name for each in project.lineage.graph.assets_defs if each.is_executable}
    groups = lay_out(project.checks, project.lineage)
    hosts = {bound.asset_key: group for group, checks in groups.items() for bound in checks}
    hosts |= {group.asset_key: group for group in groups if group.kind == "own"}
    guests: dict[Group, list[ExtraCheck]] = defaultdict(list)
    for extra in extras:
        guests[hosts[extra.spec.asset_key]].append(extra)
    steps = []
    for group, checks in groups.items():
        stem = project.named(f"{_identifier(group.asset_key)}_{_ENDINGS[group.kind]}")
        taken.add(name := unused(stem, taken))
        steps.append(_step(name, checks, guests[group], project))
    return steps


def unused(name: str, taken: set[str]) -> str:
    return name if name not in taken else next(f"{name}_{n}" for n in count(2) if f"{name}_{n}" not in taken)


def _step(
    name: str, checks: Sequence[BoundCheck], extras: Sequence[ExtraCheck], project: Project
) -> dg.AssetChecksDefinition:
    # Dagster's own names for outputs are <asset>_<check>, which two checks can share.
    outputs = {f"check_{number}": bound for number, bound in enumerate(checks)}
    extra_outputs = {f"extra_{number}": extra for number, extra in enumerate(extras)}
    specs = {output: bound.spec for output, bound in outputs.items()}
    specs |= {output: extra.spec for output, extra in extra_outputs.items()}
    tables = {bound.asset_key for bound in checks}
    keys = sorted(tables.union(*(bound.other_assets for bound in checks)))
    inputs = {f"table_{number}": key for number, key in enumerate(keys)}
    if project.lineage.has_split_steps:
        # Dagster then also splits a step whose checks wait for different assets, and cannot do that to a graph.
        specs = {output: _waiting_for(keys, spec) for output, spec in specs.items()}
    # Dagster skips a step if one of its inputs was skipped, and lets the children of its tables run all the same.
    late = [
        input_name
        for input_name, key in inputs.items()
        if tables != {key} and any(bound.spec.blocking for bound in checks) and project.lineage.may_be_skipped(key)
    ]
    direct = [input_name for input_name in inputs if input_name not in late]

    def run(context: dg.OpExecutionContext, _inputs: object) -> Iterator[dg.AssetCheckEvaluation | dg.Output[None]]:
        selected = context.selected_output_names
        for output, extra in extra_outputs.items():
            if output in selected and (evaluation := extra.recall(context)):
                yield from (evaluation, dg.Output(None, output))
        if not (chosen := {output: bound for output, bound in outputs.items() if output in selected}):
            return
        tasks = tasks_of_run(context, chosen.values())
        # A step that builds a table and its child has run the table's checks between the two.
        early = [task for task in tasks if _has_child_in_its_step(task.bound, project)]
        records, run_id = Records(project, context.instance), context.run.run_id
        standing = records.standing(early).items()
        before = {task: each for task, each in standing if each.run_id == run_id and records.saw_latest_lookups(each)}
        new = judge(project, context, [task for task in tasks if task not in before])
        yield from (verdict.evaluation for verdict in new)
        # An executor may be set to start a step as soon as its inputs exist, so a red check must give no output.
        reds = [verdict for verdict in (*before.values(), *new) if verdict.is_red and verdict.bound.spec.blocking]
        red = {verdict.bound for verdict in reds}
        yield from (dg.Output(None, output) for output, bound in chosen.items() if bound not in red)
        if any(verdict.task in before for verdict in reds):
            raise held_failure(project, "The table's children are", reds)

    op = dg.OpDefinition(  # The decorator would inspect the function again for each output.
        compute_fn=run,
        name=f"{name}_run" if late else name,
        description=f"Runs the SQL checks on {', '.join(sorted(key.to_user_string() for key in tables))}.",
        ins={input_name: dg.In(dg.Nothing) for input_name in (*direct, *(["ready"] if late else []))},
        outs=dict.fromkeys(specs, dg.Out(dg.Nothing, is_required=False)),
        required_resource_keys={project.resource_key},
        pool=min((pool for key in tables for pool in project.lineage.assets[key].pools or ()), default=None),
    )
    node: Any = _never_skipped(name, op, direct, late) if late else op
    return dg.AssetChecksDefinition.create(  # type: ignore[no-any-return]
        keys_by_input_name=inputs,
        node_def=node,
        check_specs_by_output_name=specs,
        can_subset=True,
    )


def _waiting_for(keys: Sequence[dg.AssetKey], spec: dg.AssetCheckSpec) -> dg.AssetCheckSpec:
    return replace(spec, additional_deps=[dg.AssetDep(key) for key in keys if key != spec.asset_key])


def _never_skipped(name: str, op: dg.OpDefinition, direct: Sequence[str], late: Sequence[str]) -> dg.GraphDefinition:
    """A fan-in waits for all its sources and needs only one. `wait` may be skipped, and `start` never is."""
    start = dg.op(name=f"{name}_start", out=dg.Out(dg.Nothing))(_nothing)
    wait = dg.op(name=f"{name}_wait", ins={each: dg.In(dg.Nothing) for each in late}, out=dg.Out(dg.Nothing))(_nothing)
    ready = dg.MultiDependencyDefinition([dg.DependencyDefinition(each.name) for each in (start, wait)])
    return dg.GraphDefinition(
        name=name,
        node_defs=[start, wait, op],
        dependencies={op.name: {"ready": ready}},
        input_mappings=[
            dg.InputMapping(graph_input_name=each, mapped_node_name=node.name, mapped_node_input_name=each)
            for node, names in ((op, direct), (wait, late))
            for each in names
        ],
        output_mappings=[
            dg.OutputMapping(graph_output_name=each, mapped_node_name=op.name, mapped_node_output_name=each)
            for each in op.outs
        ],
    )


def _nothing() -> None:
    """Only orders the steps."""


def _has_child_in_its_step(bound: BoundCheck, project: Project) -> bool:
    node = project.lineage.assets[bound.asset_key]
    return not node.assets_def.keys.isdisjoint(node.child_keys - {node.key})


def _identifier(key: dg.AssetKey) -> str:
    return "".join(letter if letter.isascii() and letter.isalnum() else "_" for letter in "__".join(key.path))
