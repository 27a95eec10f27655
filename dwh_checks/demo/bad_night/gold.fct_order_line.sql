-- The load is run again, and appends yesterday's lines a second time.
INSERT INTO gold.fct_order_line
SELECT order_id, line_number, order_date, customer_id, sku, quantity, unit_price, currency, amount, 'rerun'
FROM gold.fct_order_line
WHERE order_date = CURRENT_DATE - 1
