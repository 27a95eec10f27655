"""Call `run_checks` on an open DuckDB connection."""

import json
import sys
import time

import duckdb

from dwh_checks import run_checks

with duckdb.connect(sys.argv[2], read_only=True) as connection:
    started = time.perf_counter()
    results = list(run_checks(sys.argv[1], connection))
    seconds = time.perf_counter() - started
checks = [{"name": result.name, "status": result.status, "failing_rows": result.failing_rows} for result in results]
print(json.dumps({"checks": checks, "inner_seconds": seconds}))
