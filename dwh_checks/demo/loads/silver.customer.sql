-- One row for each change to a customer, from any source.
SELECT customer_id, name, LOWER(email) AS email, UPPER(country) AS country, segment, changed_on, source_system
FROM bronze.customer_feed
