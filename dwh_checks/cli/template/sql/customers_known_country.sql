-- We sell in three countries.
-- good: country = 'DE'
-- bad: country = 'XX'
-- bad: country = NULL
SELECT customer_id, country
FROM shop.customers
WHERE country IS NULL OR country NOT IN ('DE', 'AT', 'CH')
