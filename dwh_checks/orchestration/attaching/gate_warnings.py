"""Warnings, at load, for the places where Dagster gives no way to hold a table's children."""

import warnings
from collections import defaultdict
from collections.abc import Iterator

import dagster as dg

from dwh_checks.orchestration.attaching.lineage import assets_in, can_be_split
from dwh_checks.orchestration.project import Project
from dwh_checks.words import some


class GateWarning(UserWarning):
    """An asset can be built from a table whose blocking check is red."""


def warn_of_gaps(defs: dg.Definitions, project: Project) -> None:
    for message in _gaps(defs, project):
        warnings.warn(message, GateWarning, stacklevel=5)


def _gaps(defs: dg.Definitions, project: Project) -> Iterator[str]:
    assets = project.lineage.assets
    in_one_step: dict[str, list[str]] = defaultdict(list)
    for key in sorted({bound.asset_key for bound in project.checks if bound.holds}):
        definition = assets[key].assets_def
        if definition.is_materializable and not can_be_split(definition):
            for child in sorted(assets[key].child_keys & definition.keys - {key}):
                in_one_step[definition.node_def.name].append(f"{child.to_user_string()} (from {key.to_user_string()})")
    for step, pairs in in_one_step.items():
        yield (
            f"No check can hold {some(pairs)}, because the one step {step} builds both. "
            "Split it in two, or make it a multi_asset with can_subset=True."
        )
    given = {key for asset in assets_in(defs) if isinstance(asset, dg.AssetsDefinition) for key in asset.keys}
    if late := sorted(key.to_user_string() for key in assets.keys() - given if project.gate_of(key)):
        yield (
            f"The definition of {some(late)} is cacheable, so only a run that has the checks can hold it. "
            "Add '& upstream_checks_passed()' to its automation condition."
        )
