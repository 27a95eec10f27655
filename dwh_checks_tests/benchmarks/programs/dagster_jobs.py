"""The TPC-H checks as a Dagster job, in each contender's way. Each function imports only what its users would."""

import os
import sys
from pathlib import Path

import dagster as dg

FILES = sorted(Path(os.environ["SQL_DIR"]).glob("*.sql"))
TABLES = sorted({file.stem.split("_")[0] for file in FILES})


def our_job():
    return _our_definitions().resolve_job_def("sql_checks")


def our_steps():
    names = {file.stem for file in FILES}
    definitions = _our_definitions()
    keys = [key for key in definitions.resolve_asset_graph().asset_check_keys if key.name in names]
    job = dg.define_asset_job("checks", dg.AssetSelection.checks(*keys))
    return dg.Definitions.merge(definitions, dg.Definitions(jobs=[job])).resolve_job_def("checks")


def hand_written():
    from dagster_duckdb import DuckDBResource

    def check(file):
        @dg.asset_check(asset=dg.AssetKey(["gold", file.stem.split("_")[0]]), name=file.stem, blocking=True)
        def run(duckdb: DuckDBResource):
            with duckdb.get_connection() as connection:
                rows = connection.sql(file.read_text()).limit(20).fetchall()
            return dg.AssetCheckResult(passed=not rows, metadata={"sample": str(rows)})

        return run

    # Read-only, or steps in different processes would queue for the file's lock.
    resource = DuckDBResource(database=os.environ["DATABASE"], connection_config={"access_mode": "READ_ONLY"})
    return _checks_job(assets=_assets(), asset_checks=[check(file) for file in FILES], resources={"duckdb": resource})


def floor():
    def checks(table):
        names = [file.stem for file in FILES if file.stem.startswith(f"{table}_")]
        specs = [dg.AssetCheckSpec(name, asset=["gold", table], blocking=True) for name in names]

        @dg.multi_asset_check(name=f"{table}_checks", specs=specs)
        def run():
            for spec in specs:
                yield dg.AssetCheckResult(passed=True, asset_key=spec.asset_key, check_name=spec.name)

        return run

    return _checks_job(assets=_assets(), asset_checks=[checks(table) for table in TABLES])


def dbt():
    from dagster_dbt import DbtCliResource, dbt_assets

    project = Path(os.environ["DBT_FOLDER"])

    @dbt_assets(manifest=project / "target" / "manifest.json")
    def models(context: dg.AssetExecutionContext, dbt: DbtCliResource):
        yield from dbt.cli(["test"], context=context).stream()

    resource = DbtCliResource(project_dir=project, dbt_executable=str(Path(sys.executable).with_name("dbt")))
    return _checks_job(assets=[models], resources={"dbt": resource})


def _our_definitions():
    from dagster_duckdb import DuckDBResource

    from dwh_checks import with_sql_checks

    resources = {"duckdb": DuckDBResource(database=os.environ["DATABASE"])}
    return with_sql_checks(dg.Definitions(assets=_assets(), resources=resources), os.environ["SQL_DIR"])


def _assets():
    return [dg.asset(key=["gold", table])(lambda: None) for table in TABLES]


def _checks_job(**definitions):
    job = dg.define_asset_job("checks", dg.AssetSelection.all_asset_checks())
    return dg.Definitions(**definitions, jobs=[job]).resolve_job_def("checks")
