"""`with_sql_checks`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Unpack

import dagster as dg

from dwh_checks.collector import collector_paused
from dwh_checks.evaluation.settings import Options, Settings
from dwh_checks.orchestration.attaching.binding import AssetKeys
from dwh_checks.orchestration.attaching.loading import load_project
from dwh_checks.orchestration.audits import project_resources
from dwh_checks.orchestration.automation.alert import alert_sensors
from dwh_checks.orchestration.automation.channels.base import Send
from dwh_checks.orchestration.automation.deleted import deleted_checks
from dwh_checks.orchestration.automation.routing import routes_to
from dwh_checks.orchestration.automation.schedules import checks_only_schedule, load_schedule
from dwh_checks.orchestration.gating.acceptance import accept_job
from dwh_checks.orchestration.gating.install import with_gates
from dwh_checks.orchestration.gating.rechecks import rechecks
from dwh_checks.orchestration.gating.release import release_sensor
from dwh_checks.orchestration.proofs.check import proof_check
from dwh_checks.orchestration.proofs.job import drills_job
from dwh_checks.orchestration.proofs.sensor import drill_sensor
from dwh_checks.orchestration.proofs.store import targets_of
from dwh_checks.orchestration.running.job import checks_job
from dwh_checks.orchestration.running.steps import check_steps


@collector_paused()
def with_sql_checks(
    defs: dg.Definitions,
    sql_dir: str | os.PathLike[str],
    *,
    resource_key: str | None = None,
    warehouse_id: str | None = None,
    asset_keys: AssetKeys | None = None,
    schedule: str | None = None,
    checks_schedule: str | None = None,
    alerts: Send | Sequence[Send] = (),
    ui_url: str = "http://127.0.0.1:3000",
    reports: str | os.PathLike[str] | None = None,
    failures: str | os.PathLike[str] | None = None,
    proof_max_age: timedelta = timedelta(days=7),
    drill_declared_faults: bool = False,
    **options: Unpack[Options],
) -> dg.Definitions:
    """The definitions, with each file in `sql_dir` as an asset check, and the jobs and sensors that go with them.

    The options that are not listed here are those of `run_checks`. A broken file becomes a check whose result is an
    error. SuiteError is raised only if the folder is missing or empty, or if `select` matches nothing.

    Args:
        resource_key: The project's DuckDB, PySpark or Databricks resource, if several fit.
        warehouse_id: The SQL warehouse, on Databricks.
        asset_keys: Maps a table to its asset, as in `{"gold.orders": "shop/sales"}`.
        schedule: When to load and check, as in "30 5 * * * Europe/Zurich".
        checks_schedule: When to run only the checks, in the same form.
        alerts: `Mail(...)`, `Slack(...)`, a function that takes an `Alert`, or a list of them.
        ui_url: The address of Dagster's UI, for the links in alerts.
        reports: A folder or URL for the JUnit and evidence of scheduled runs and of `sql_checks`.
        failures: A folder or URL that keeps every row of each failing check, as Parquet.
        proof_max_age: After this time a check is drilled again.
        drill_declared_faults: Have the sensor plant the faults in `drills/` too, which reads whole tables.
    """
    project = load_project(
        defs, sql_dir, Settings(**options), resource_key=resource_key, warehouse_id=warehouse_id, asset_keys=asset_keys
    )
    project = replace(project, keeps_evidence=reports is not None, failures=failures)
    targets = targets_of(project)
    outlets = []
    if reports is not None:  # Every step of every run loads the definitions, and pays for each import.
        from dwh_checks.orchestration.automation.reports import Reports

        outlets.append(Reports(project, reports))
    checks, drills = checks_job(project, [each.write_now for each in outlets]), drills_job(project, targets)
    added = dg.Definitions(
        asset_checks=check_steps(project, [proof_check(project, target) for target in targets]),
        jobs=[checks, drills, accept_job(project)],
        resources=project_resources(project),
        schedules=[
            *([] if schedule is None else [load_schedule(project, schedule)]),
            *([] if checks_schedule is None else [checks_only_schedule(checks, checks_schedule)]),
        ],
        sensors=[
            drill_sensor(project, targets, drills, proof_max_age, drill_declared_faults),
            release_sensor(project),
            *alert_sensors(project, routes_to(project, alerts), ui_url.rstrip("/")),
            *(each.sensor() for each in outlets),
        ],
    )
    return dg.Definitions.merge(with_gates(defs, project), added, rechecks(project), deleted_checks(project))
