-- The shop's order lines, with prices as decimals.
SELECT
    order_id, line_number, order_date, customer_id, sku, quantity,
    CAST(unit_price_cents * 0.01 AS DECIMAL(10, 2)) AS unit_price,
    UPPER(currency) AS currency
FROM bronze.order_feed
