-- The newest order is at most two days old.
SELECT MAX(order_date) AS newest_order, CURRENT_DATE AS today
FROM silver.order_line
HAVING MAX(order_date) < CURRENT_DATE - 2
