-- The web shop supplies customer 4711, whom the CRM has supplied too.
-- caught_by: dim_customer_unique_key, dim_customer_no_overlap, dim_customer_one_current_version
INSERT INTO gold.dim_customer
SELECT customer_id, name, email, country, segment, 'webshop', valid_from, valid_to, is_current
FROM gold.dim_customer
WHERE customer_id = 4711
