-- One row for each order line, in the order's currency.
SELECT
    order_id, line_number, order_date, customer_id, sku, quantity, unit_price, currency,
    CAST(quantity * unit_price AS DECIMAL(12, 2)) AS amount,
    'nightly' AS load_id
FROM silver.order_line
