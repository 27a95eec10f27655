-- An order line is loaded once.
SELECT order_id, line_number, MIN(order_date) AS order_date, COUNT(*) AS copies, MIN(load_id) AS one_load, MAX(load_id) AS other_load
FROM gold.fct_order_line
GROUP BY order_id, line_number
HAVING COUNT(*) > 1
ORDER BY order_id, line_number
