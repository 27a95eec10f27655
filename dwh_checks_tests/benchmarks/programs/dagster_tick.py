"""One tick of `planted_fault_sensor`, on tables loaded elsewhere. With `drill`, run `sql_drills` instead."""

import json
import sys
import time

import dagster as dg
from dagster_duckdb import DuckDBResource

from dwh_checks import with_sql_checks

action, sql_dir, database, tables = sys.argv[1:]
assets = [dg.AssetSpec(["gold", f"table{number}"]) for number in range(int(tables))]
resources = {"duckdb": DuckDBResource(database=database)}
definitions = with_sql_checks(dg.Definitions(assets=assets, resources=resources), sql_dir)
repository = definitions.get_repository_def()
with dg.DagsterInstance.get() as instance:
    if action == "drill":
        repository.get_job("sql_drills").execute_in_process(instance=instance)
    sensor = repository.get_sensor_def("planted_fault_sensor")
    started = time.perf_counter()
    tick = sensor.evaluate_tick(dg.build_sensor_context(instance=instance, repository_def=repository))
    print(json.dumps({"skipped": tick.skip_message, "seconds": time.perf_counter() - started}))
