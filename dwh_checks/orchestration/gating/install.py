"""Putting the gates into a project's definitions."""

import dagster as dg

from dwh_checks.orchestration import private
from dwh_checks.orchestration.gating.conditions import gated
from dwh_checks.orchestration.gating.copying import Change, Guard, jobs_in, with_changed_assets
from dwh_checks.orchestration.gating.guard import guard
from dwh_checks.orchestration.project import Project
from dwh_checks.words import some


def with_gates(defs: dg.Definitions, project: Project) -> dg.Definitions:
    """The definitions, in which each child of a checked table has a guard, and its automation waits for the checks."""
    children = [key for key in project.lineage.assets if project.gate_of(key) or key in project.hidden_deps]
    changes = {
        key: Change(project.hidden_deps.get(key, ()), gated(key, project), _note(key, project)) for key in children
    }
    jobs = {job.name for job in jobs_in(defs) if not isinstance(job, str) and not _leaves_out_checks(job)}
    return with_changed_assets(defs, changes, Guard(guard(project, jobs), project.resource_key))


def _note(key: dg.AssetKey, project: Project) -> dict[str, str]:
    """An asset's first page shows no observation, and calls a held asset "failed"."""
    tables = sorted({bound.asset_key.to_user_string() for bound in project.gate_of(key) if bound.holds})
    text = (
        f"The SQL checks on {some(tables)}. If one of them holds this asset, the Events tab says which, and what to do."
    )
    return {project.named("gated_by"): text} if tables else {}


def _leaves_out_checks(job: object) -> bool:
    """True for a selection that ends in `.without_checks()`."""
    selection = getattr(job, "selection", None)
    return isinstance(selection, private.SubtractAssetSelection) and isinstance(
        selection.right, private.AllAssetCheckSelection
    )
