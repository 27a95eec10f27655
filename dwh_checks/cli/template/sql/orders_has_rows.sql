-- A load never leaves the orders empty.
SELECT COUNT(*) AS row_count
FROM shop.orders
HAVING COUNT(*) = 0
