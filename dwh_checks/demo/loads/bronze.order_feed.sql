-- 9,000 orders of one to three lines, over the last 90 days.
SELECT
    CAST(100000 + n AS INT) AS order_id,
    CAST(line + 1 AS INT) AS line_number,
    CURRENT_DATE - CAST(89 - FLOOR(n / 100) AS INT) AS order_date,
    CAST(4000 + n * 613 % 2000 AS INT) AS customer_id,
    CONCAT('SKU-', CAST(100 + (n * 31 + line * 17) % 120 AS STRING)) AS sku,
    CAST(1 + (n + line) % 4 AS INT) AS quantity,
    CAST(490 + (n * 31 + line * 17) % 120 * 75 AS INT) AS unit_price_cents,
    CASE WHEN n * 613 % 2000 % 7 = 1 THEN 'chf' ELSE 'eur' END AS currency
FROM range(9000) AS orders(n)
CROSS JOIN range(3) AS lines(line)
WHERE line <= n % 3
