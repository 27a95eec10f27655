"""`with_sql_checks`."""

import os
from collections.abc import Sequence

import dagster as dg

from dwh_checks.evaluation.settings import SAMPLE_SIZE, TIMEOUT, Settings
from dwh_checks.orchestration.binding import AssetKeys
from dwh_checks.orchestration.job import checks_job
from dwh_checks.orchestration.loading import load_project
from dwh_checks.orchestration.project import Project
from dwh_checks.orchestration.steps import check_steps


def with_sql_checks(
    defs: dg.Definitions,
    sql_dir: str | os.PathLike[str],
    *,
    resource_key: str | None = None,
    warehouse_id: str | None = None,
    asset_keys: AssetKeys | None = None,
    select: str | Sequence[str] = (),
    catalog: str | None = None,
    schema: str | None = None,
    dialect: str | None = None,
    sample_size: int = SAMPLE_SIZE,
    timeout: float = TIMEOUT,
    mask: Sequence[str] = (),
    screens: bool = True,
) -> dg.Definitions:
    """The definitions, with each file in `sql_dir` as an asset check, and the job `sql_checks`.

    The checks run through the project's own DuckDB, PySpark or Databricks resource. Give `resource_key` if several
    fit, and `warehouse_id` for Databricks. `asset_keys` maps a table to its asset, as in `{"gold.orders": "shop/sales"}`.
    The other options are those of `run_checks`. Raises SuiteError with every problem in the folder.
    """
    settings = Settings(
        catalog=catalog, schema=schema, sample_size=sample_size, timeout=timeout, mask=mask, screens=screens
    )
    project = load_project(
        defs,
        sql_dir,
        settings,
        resource_key=resource_key,
        warehouse_id=warehouse_id,
        asset_keys=asset_keys,
        select=select,
        dialect=dialect,
    )
    return dg.Definitions.merge(defs, additions(project))


def additions(project: Project) -> dg.Definitions:
    """All that a suite adds to a project."""
    return dg.Definitions(asset_checks=check_steps(project), jobs=[checks_job(project)])
