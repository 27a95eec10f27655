-- The load is run again, and appends the last day's lines a second time.
-- caught_by: fct_order_line_unique_key, fct_order_line_matches_silver
INSERT INTO gold.fct_order_line
SELECT * FROM gold.fct_order_line
WHERE order_date = (SELECT MAX(order_date) FROM gold.fct_order_line)
