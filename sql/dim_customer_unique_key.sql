-- A customer has one version for each start date.
SELECT customer_id, valid_from, source_system, name, country, versions
FROM (
    SELECT *, COUNT(*) OVER (PARTITION BY customer_id, valid_from) AS versions
    FROM gold.dim_customer
) AS counted
WHERE versions > 1
ORDER BY customer_id, valid_from, source_system
