-- Revenue in euros, by day, country and segment.
SELECT
    f.order_date, c.country, c.segment,
    COUNT(*) AS order_lines,
    CAST(SUM(f.amount * r.eur_rate) AS DECIMAL(14, 2)) AS revenue_eur
FROM gold.fct_order_line AS f
JOIN gold.dim_customer AS c
    ON c.customer_id = f.customer_id AND f.order_date >= c.valid_from AND f.order_date < c.valid_to
JOIN silver.fx_rate AS r ON r.currency = f.currency AND r.rate_date = f.order_date
GROUP BY f.order_date, c.country, c.segment
