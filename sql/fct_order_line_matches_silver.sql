-- Gold has the same amount as silver, for each day and currency.
WITH in_gold AS (
    SELECT order_date, currency, SUM(amount) AS amount FROM gold.fct_order_line GROUP BY order_date, currency
), in_silver AS (
    SELECT order_date, currency, SUM(quantity * unit_price) AS amount FROM silver.order_line GROUP BY order_date, currency
)
SELECT
    COALESCE(g.order_date, s.order_date) AS order_date,
    COALESCE(g.currency, s.currency) AS currency,
    s.amount AS silver_amount,
    g.amount AS gold_amount
FROM in_gold AS g
FULL JOIN in_silver AS s ON s.order_date = g.order_date AND s.currency = g.currency
WHERE g.amount IS DISTINCT FROM s.amount
