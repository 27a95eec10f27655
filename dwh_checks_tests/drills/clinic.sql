-- A small, sound warehouse for drills.
CREATE TABLE gold.ward AS
SELECT range::TINYINT AS ward_id, ['North', 'South', 'East', 'West'][range % 4 + 1] AS wing, 400 AS beds,
       CASE WHEN range > 1 THEN 1::TINYINT END AS parent_id
FROM range(1, 9);

CREATE TABLE gold.patient AS
SELECT range::INT AS patient_id, 'P' || lpad(range::VARCHAR, 6, '0') AS mrn, 'p' || range || '@example.com' AS email,
       DATE '1950-01-01' + (range * 11)::INT AS born_on, ['F', 'M', 'X'][range % 3 + 1] AS sex, range % 50 = 0 AS is_dead,
       CASE WHEN range % 50 = 0 THEN DATE '2026-01-01' END AS died_on, ['a', 'b'] AS tags,
       {'city': 'Bern', 'zip': '3000'} AS address, '{"plan": "basic"}' AS extra, md5(range::VARCHAR)::UUID AS uid
FROM range(1, 1001);

CREATE TABLE gold.visit AS
SELECT range AS visit_id, ((range * 7) % 1000 + 1)::INT AS patient_id, (range % 8 + 1)::TINYINT AS ward_id,
       TIMESTAMP '2025-01-01 08:00' + INTERVAL (range // 10) DAY AS admitted_at,
       CASE WHEN range % 20 > 0 THEN TIMESTAMP '2025-01-01 17:00' + INTERVAL (range // 10) DAY END AS left_at,
       CASE WHEN range % 20 > 0 THEN 'closed' ELSE 'open' END AS status, (100 + range % 7 * 30)::DECIMAL(9, 2) AS fee,
       36.5 + range % 3::DOUBLE AS temperature, (range % 5)::TINYINT AS triage, now()::TIMESTAMP AS loaded_at
FROM range(3000);

CREATE TABLE gold.charge AS
SELECT visit_id, n::INT AS line_no, (fee / 2)::DECIMAL(9, 2) AS amount, 'CHF' AS currency
FROM gold.visit, range(1, 3) AS lines(n) ORDER BY hash(visit_id, n);

CREATE TABLE gold.cover AS
SELECT patient_id, DATE '2020-01-01' + (365 * n)::INT AS valid_from,
       CASE WHEN n < 2 THEN DATE '2020-01-01' + (365 * (n + 1))::INT END AS valid_to, n = 2 AS is_current
FROM gold.patient, range(3) AS versions(n) ORDER BY n, patient_id;

CREATE TABLE gold.daily AS
SELECT admitted_at::DATE AS day, COUNT(*) AS visits, SUM(fee) AS fees FROM gold.visit GROUP BY ALL ORDER BY day;

CREATE TABLE silver.visit AS FROM gold.visit;
