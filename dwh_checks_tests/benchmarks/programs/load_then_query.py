"""Rules by year without a tool: load the CSV, then count and fetch rows for each rule and year."""

import json
import sys
import time
from pathlib import Path

import duckdb

sql_dir, csv = Path(sys.argv[1]), sys.argv[2]
connection = duckdb.connect()
connection.execute("SET enable_progress_bar = false")
for file in (sql_dir / "lists").glob("*.csv"):
    connection.read_csv(str(file), header=True, all_varchar=True).create(file.stem)
connection.execute(
    "CREATE TABLE contributions AS SELECT row_number() OVER () AS line, * FROM read_csv(?, sample_size = -1)", [csv]
)

started = time.perf_counter()
checks = []
for file in sorted(sql_dir.glob("*.sql")):
    rule = file.read_text()
    tolerance = float(rule.partition("-- tolerance:")[2].partition("%")[0])
    sizes = dict(connection.execute("SELECT cycle, count(*) FROM contributions GROUP BY ALL").fetchall())
    hits = dict(connection.execute(f"SELECT cycle, count(*) FROM ({rule}) GROUP BY ALL").fetchall())
    for cycle in sizes:
        connection.execute(f"SELECT line FROM ({rule}) WHERE cycle = ? ORDER BY line LIMIT 3", [cycle]).fetchall()
    red = any(100 * count > tolerance * sizes[cycle] for cycle, count in hits.items())
    checks.append({"name": file.stem, "status": "failed" if red else "passed", "failing_rows": sum(hits.values())})
print(json.dumps({"checks": checks, "inner_seconds": time.perf_counter() - started}))
