"""Each asset's columns and the checks that read them, kept for the report: its sensor opens no warehouse."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import dagster as dg

from dwh_checks.evaluation.access.listing import tables_without_checks
from dwh_checks.evaluation.result import CheckResult
from dwh_checks.evaluation.session import Session
from dwh_checks.orchestration import stored
from dwh_checks.orchestration.project import BoundCheck, Project
from dwh_checks.reports.page.coverage import Coverage, coverage_of


def keep_coverage(
    project: Project,
    context: dg.OpExecutionContext,
    session: Session,
    results: Iterable[tuple[BoundCheck, CheckResult]],
) -> None:
    """Store what has changed. A step that has every check also lists the tables with none. Nothing is raised."""
    instance, by_check = context.instance, dict(results)
    by_asset: dict[dg.AssetKey, list[CheckResult]] = defaultdict(list)
    for bound, result in by_check.items():
        by_asset[bound.asset_key].append(result)
    try:
        earlier = load_coverage(project, instance, by_asset)
        for key, own in by_asset.items():
            if (found := coverage_of(own, session.warehouse, earlier.get(key))) and found != earlier.get(key):
                current = {bound.check.fingerprint for bound in project.checks_on(key)}
                read_by = {check: columns for check, columns in found.read_by.items() if check in current}
                stored.write(instance, _key(project, key), Coverage(found.columns, read_by)._asdict())
        if len(by_check) == len(project.checks):
            tables = tables_without_checks(project.suite, session.warehouse)
            if tables != load_unchecked(project, instance):
                stored.write(instance, project.named("unchecked"), {"tables": tables})
    except Exception as error:  # It would fail the step, and so hold the table's children.
        context.log.warning(f"The report's coverage could not be brought up to date: {type(error).__name__}.")


def load_coverage(
    project: Project, instance: dg.DagsterInstance, assets: Iterable[dg.AssetKey]
) -> dict[dg.AssetKey, Coverage]:
    keys = {_key(project, asset): asset for asset in assets}
    return {keys[key]: Coverage(**fields) for key, fields in stored.read(instance, keys).items()}


def load_unchecked(project: Project, instance: dg.DagsterInstance) -> Sequence[str]:
    key = project.named("unchecked")
    return list(stored.read(instance, [key]).get(key, {}).get("tables", ()))


def _key(project: Project, asset: dg.AssetKey) -> str:
    return f"{project.named('coverage')}/{asset.to_string()}"
