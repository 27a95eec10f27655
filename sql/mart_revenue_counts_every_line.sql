-- The mart's joins neither drop nor repeat an order line.
SELECT m.order_lines AS lines_in_mart, f.order_lines AS lines_in_fact
FROM (SELECT SUM(order_lines) AS order_lines FROM gold.mart_revenue) AS m
CROSS JOIN (SELECT COUNT(*) AS order_lines FROM gold.fct_order_line) AS f
WHERE m.order_lines IS DISTINCT FROM f.order_lines
