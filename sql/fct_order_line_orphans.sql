-- Each order line belongs to a customer whom we knew on the day of the order.
SELECT f.order_id, f.line_number, f.customer_id, f.order_date
FROM gold.fct_order_line AS f
LEFT JOIN gold.dim_customer AS c
    ON c.customer_id = f.customer_id AND f.order_date >= c.valid_from AND f.order_date < c.valid_to
WHERE c.customer_id IS NULL
