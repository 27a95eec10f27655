-- Every order belongs to a known customer.
SELECT o.order_id, o.customer_id
FROM shop.orders AS o
WHERE NOT EXISTS (SELECT 1 FROM shop.customers AS c WHERE c.customer_id = o.customer_id)
