-- The web shop supplies customer 4711, whom the CRM has supplied too.
INSERT INTO bronze.customer_feed
SELECT customer_id, 'Meier GmbH', 'office@meier.example', 'ch', 'business', changed_on, 'webshop'
FROM bronze.customer_feed
WHERE customer_id = 4711
