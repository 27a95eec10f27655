-- A version of a customer ends before the next one starts.
SELECT customer_id, source_system, valid_from, valid_to, next_source_system, next_valid_from
FROM (
    SELECT
        customer_id, source_system, valid_from, valid_to,
        LEAD(source_system) OVER (PARTITION BY customer_id ORDER BY valid_from, source_system) AS next_source_system,
        LEAD(valid_from) OVER (PARTITION BY customer_id ORDER BY valid_from, source_system) AS next_valid_from
    FROM gold.dim_customer
) AS versions
WHERE next_valid_from IS NOT NULL AND next_valid_from < valid_to
