-- Each customer has one row.
SELECT customer_id, COUNT(*) AS copies
FROM shop.customers
GROUP BY customer_id
HAVING COUNT(*) > 1
