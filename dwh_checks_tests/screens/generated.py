"""Seeded tables and rules. Most rules hold or miss by one row, which is where a screen could go wrong."""

KEY_TYPES = ["INTEGER", "BIGINT", "BIGINT", "SMALLINT", "DECIMAL(18, 0)", "DECIMAL(18, 1)", "DOUBLE", "VARCHAR", "DATE"]
DUCKDB_KEY_TYPES = ["UBIGINT", "HUGEINT", "VARCHAR COLLATE NOCASE"]

ROW_TESTS = [
    "k IS NULL",
    "n < 0",
    "n > 6",
    "n NOT IN (0, 1, 2, 3, 4, 5, 6)",
    "n NOT IN (0, 1, 2, 3, 4, 5, 6, NULL)",
    "c.n NOT BETWEEN 0 AND 6",
    "s IS NULL",
    "s = 'X'",
    "s NOT LIKE '_'",
    "CAST(s AS INT) > 9",
    "s = 12",
    "n * 2147483647 < 0",
    "RANDOM() > 2",
    "gone IS NULL",
    "n = NULL",
]
SELECTED = ["*", "*", "k, n", "DISTINCT k", "COUNT(*)", "gone", "CAST(s AS INT)", "k AS n", "KURTOSIS(n)"]
DUPLICATES = [
    "SELECT {key}, COUNT(*) FROM gold.child {where} GROUP BY {key} HAVING COUNT(*) > 1",
    "SELECT {key}, COUNT(*) AS copies FROM gold.child {where} GROUP BY ALL HAVING copies >= 2",
    "SELECT {key} FROM gold.child {where} GROUP BY 1 HAVING COUNT(1) <> 1",
    "SELECT {key} FROM gold.child {where} GROUP BY {key} HAVING COUNT(*) > 0",
    "SELECT {key} FROM gold.child {where} GROUP BY {key} HAVING COUNT(s) <> 1",
    "SELECT {key} FROM gold.child {where} GROUP BY ROLLUP({key}) HAVING COUNT(*) > 1",
    "SELECT {key}, SUM(CAST(s AS INT)) FROM gold.child {where} GROUP BY {key} HAVING COUNT(*) > 1",
    "SELECT * FROM (SELECT {key}, COUNT(*) AS m FROM gold.child {where} GROUP BY {key}) AS g WHERE m > 1",
    "SELECT k FROM (SELECT k, COUNT(*) OVER (PARTITION BY {key}) AS m FROM gold.child {where}) AS w WHERE m > 1",
    "WITH w AS (SELECT *, ROW_NUMBER() OVER (PARTITION BY {key} ORDER BY n) AS m FROM gold.child {where}) "
    "SELECT m FROM w WHERE m > 1",
    "WITH w AS (SELECT *, ROW_NUMBER() OVER (PARTITION BY {key} ORDER BY n) AS m FROM gold.child {where}) "
    "SELECT m FROM w WHERE n > 1",
]
ORPHANS = [
    "WHERE {guard} NOT EXISTS (SELECT 1 FROM gold.parent p WHERE p.id = c.k)",
    "WHERE {guard} NOT EXISTS (SELECT * FROM gold.parent WHERE k = id)",
    "WHERE {guard} NOT EXISTS (SELECT 1 FROM gold.parent p WHERE p.id = c.k AND p.v > 0)",
    "WHERE {guard} NOT EXISTS (SELECT 1 FROM gold.child p WHERE p.n = c.k)",
    "WHERE {guard} k NOT IN (SELECT id FROM gold.parent)",
    "WHERE {guard} k NOT IN (SELECT id FROM gold.parent WHERE id IS NOT NULL)",
    "WHERE {guard} k NOT IN (SELECT id FROM gold.parent WHERE v IS NOT NULL)",
    "LEFT JOIN gold.parent p ON p.id = c.k WHERE {guard} p.id IS NULL",
    "LEFT JOIN gold.parent p ON p.id = c.k WHERE {guard} p.v IS NULL",
    "LEFT JOIN gold.parent p ON p.id = c.k WHERE {guard} p.id IS NOT NULL",
    "RIGHT JOIN gold.parent p ON p.id = c.k WHERE {guard} c.n IS NULL",
    "FULL JOIN gold.parent p ON p.id = c.k WHERE {guard} p.id IS NULL",
    "ANTI JOIN gold.parent p ON p.id = c.k",
    "ANTI JOIN gold.parent p ON c.k = p.id WHERE k IS NOT NULL",
    "JOIN gold.parent p ON p.id = c.k WHERE {guard} c.n > p.v + 5",
    "JOIN gold.parent p ON p.id = c.k OR p.v = c.n WHERE p.id <> c.k",
    "JOIN gold.child d ON d.k = c.k WHERE c.n < d.n",
    "JOIN gold.child d ON d.n = c.k WHERE c.k > d.k + 9",
    ", gold.parent p WHERE p.id = c.k AND c.n > p.v + 5",
    "LEFT JOIN (SELECT id, SUM(v) AS total FROM gold.parent GROUP BY id) t ON t.id = c.k WHERE total IS NULL",
    "JOIN (SELECT MAX(id) AS id, COUNT(*) AS m FROM gold.parent) t ON t.id = c.k WHERE m > 9",
    "JOIN (SELECT id, ROW_NUMBER() OVER (ORDER BY id) AS m FROM gold.parent) t ON t.id = c.k WHERE m > 9",
    "JOIN gold.parent p ON p.id = c.k WHERE c.n > (SELECT COUNT(*) FROM gold.parent) - 9",
]
GUARDS = ["", "", "", "k IS NULL OR", "k IS NOT NULL AND", "k IS NULL AND", "k IS NOT NULL OR", "n > 5 OR"]


def rules(rng, count):
    queries = (_rule(rng) for _ in range(count))
    headers = ["", "", "", "-- unknown: pass\n", "-- unknown: fail\n"]
    return {f"rule_{n}": rng.choice(headers) * ("WHERE" in sql) + sql for n, sql in enumerate(queries)}


def _rule(rng):
    kind = rng.random()
    if kind < 0.25:
        condition = rng.choice(ROW_TESTS)
        for _ in range(rng.randrange(3)):
            condition = f"({condition}) {rng.choice(['OR', 'OR', 'AND'])} {rng.choice(ROW_TESTS)}"
        return f"SELECT {rng.choice(SELECTED)} FROM gold.child AS c WHERE {condition}"
    if kind < 0.55:
        key = rng.choice(["k", "k", "k, n", "n, k", "s, k", "s", "k, n, s"])
        return rng.choice(DUPLICATES).format(key=key, where=rng.choice(["", "", "WHERE k IS NOT NULL", "WHERE n < 3"]))
    selected = rng.choice(["c.*", "c.k", "c.k", "c.k", "COUNT(*)", "c.gone"])
    return f"-- table: gold.child\nSELECT {selected} FROM gold.child AS c " + rng.choice(ORPHANS).format(
        guard=rng.choice(GUARDS)
    )


def fill(db, rng, types):
    child_type = rng.choice(types)
    parent_type = child_type if rng.random() < 0.7 or child_type == "DATE" else rng.choice(["BIGINT", "DOUBLE"])
    is_wide = {child_type, parent_type} <= {"BIGINT", "HUGEINT"}
    start = rng.choice([0, 1, 55, *[-70] * (child_type != "UBIGINT"), *[-(2**63), 2**63 - 12] * is_wide])
    step = 1 if abs(start) > 99 else rng.choice([1, 1, 1, 3, 64, *[2**32, 2**59] * is_wide])
    parents = [start + step * n for n in range(12)]
    children = rng.sample(parents, 10) if rng.random() < 0.7 else rng.choices(parents, k=20)
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        keys = rng.choice([parents, children])
        if keys and rng.random() < 0.9:
            keys[rng.randrange(len(keys))] = rng.choice([None, rng.choice(keys), 7, 71, 200])
        else:
            keys.clear()
    odd = rng.random() < 0.4
    numbers, letters = [*range(7), *[None, 7] * odd], [*"123456", *[None, "x", "X"] * odd]
    _create(db, "parent", f"id {parent_type}, v INT", [(k, rng.choice(numbers)) for k in parents])
    rows = [(k, rng.choice(numbers), rng.choice(letters)) for k in children]
    _create(db, "child", f"k {child_type}, n INT, s VARCHAR{' COLLATE NOCASE' * (len(types) > 9)}", rows)


def _create(db, name, columns, rows):
    db.execute(f"CREATE OR REPLACE TABLE gold.{name} ({columns})")
    key = "DATE '1970-01-01' + CAST({} AS INT)" if "DATE" in columns else "{}"
    for cells in (["NULL" if value is None else f"'{value}'" for value in row] for row in rows):
        db.execute(f"INSERT INTO gold.{name} VALUES ({', '.join([key.format(cells[0]), *cells[1:]])})")


def outcomes(results):
    return {r.name: (r.status, r.failing_rows, r.tested_rows, r.unknown_rows, len(r.sample), r.notes) for r in results}
