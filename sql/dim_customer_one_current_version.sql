-- Each customer has exactly one current version.
SELECT
    customer_id,
    COUNT(CASE WHEN is_current THEN 1 END) AS current_versions,
    COUNT(DISTINCT source_system) AS source_systems
FROM gold.dim_customer
GROUP BY customer_id
HAVING COUNT(CASE WHEN is_current THEN 1 END) <> 1
