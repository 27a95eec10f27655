-- An order costs something. A free one is worth a look, but holds nothing up.
-- severity: warn
SELECT order_id, amount
FROM shop.orders
WHERE amount IS NULL OR amount <= 0
