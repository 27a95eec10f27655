-- Each version of each customer (SCD2). A version is valid from valid_from until the day before valid_to.
SELECT
    customer_id, name, email, country, segment, source_system,
    changed_on AS valid_from,
    LEAD(changed_on, 1, DATE '9999-12-31') OVER history AS valid_to,
    LEAD(changed_on) OVER history IS NULL AS is_current
FROM silver.customer
WINDOW history AS (PARTITION BY source_system, customer_id ORDER BY changed_on)
