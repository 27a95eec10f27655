-- No rate for the franc is published on a bank holiday.
DELETE FROM bronze.fx_feed WHERE currency = 'CHF' AND rate_date = CURRENT_DATE - 3
