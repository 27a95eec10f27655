-- No rate for the franc is published on a bank holiday.
-- caught_by: fx_rate_every_day, fct_order_line_has_rate
DELETE FROM silver.fx_rate
WHERE currency = 'CHF' AND rate_date = (SELECT MAX(rate_date) - 10 FROM silver.fx_rate)
