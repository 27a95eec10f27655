-- There is a rate for the currency and day of each order line.
SELECT f.currency, f.order_date, COUNT(*) AS order_lines, SUM(f.amount) AS amount_without_rate
FROM gold.fct_order_line AS f
WHERE NOT EXISTS (SELECT 1 FROM silver.fx_rate AS r WHERE r.currency = f.currency AND r.rate_date = f.order_date)
GROUP BY f.currency, f.order_date
