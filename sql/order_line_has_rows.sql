-- The shop delivered order lines.
SELECT COUNT(*) AS order_lines, 1 AS expected_at_least
FROM silver.order_line
HAVING COUNT(*) < 1
