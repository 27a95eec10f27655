-- A line's amount is its quantity times its unit price.
-- group_by: currency
-- good: quantity = 2, unit_price = 4.90, amount = 9.80
-- bad: amount = 4.90
SELECT order_id, line_number, currency, quantity, unit_price, amount, quantity * unit_price AS expected_amount
FROM gold.fct_order_line
WHERE amount IS DISTINCT FROM quantity * unit_price
