-- One rate for each currency and day.
SELECT rate_date, currency, eur_rate
FROM bronze.fx_feed
