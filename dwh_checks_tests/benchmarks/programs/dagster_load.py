"""Load definitions for a folder of checks named TABLE_rule_N, `ours` or as specs written `by_hand`. Nothing runs."""

import json
import sys
import time
from pathlib import Path

import dagster as dg
from dagster_duckdb import DuckDBResource

way, sql_dir, tables, rules = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4])
names = [f"table{number}" for number in range(tables)]


def by_hand(table):
    specs = [
        dg.AssetCheckSpec(f"{table}_rule_{number}", asset=["gold", table], blocking=True, description="A rule.")
        for number in range(rules)
    ]

    @dg.multi_asset_check(name=f"{table}_checks", specs=specs, can_subset=True)
    def run(duckdb: DuckDBResource):
        raise NotImplementedError

    return run


started = time.perf_counter()
assets = [dg.asset(key=["gold", table])(lambda: None) for table in names]
resources = {"duckdb": DuckDBResource(database=str(sql_dir / "never_opened.duckdb"))}
if way == "ours":
    from dwh_checks import with_sql_checks

    definitions = with_sql_checks(dg.Definitions(assets=assets, resources=resources), sql_dir)
else:
    definitions = dg.Definitions(assets=assets, asset_checks=[by_hand(table) for table in names], resources=resources)
repository = definitions.get_repository_def()
repository.load_all_definitions()
keys = repository.asset_graph.asset_check_keys
seconds = time.perf_counter() - started

checks = [{"name": key.name, "status": "passed"} for key in keys if key.name.startswith(f"{key.asset_key.path[-1]}_")]
print(json.dumps({"checks": checks, "inner_seconds": seconds}))
