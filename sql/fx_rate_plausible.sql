-- Each of our currencies is worth between half a euro and two euros.
-- good: eur_rate = 1.06
-- bad: eur_rate = 106
SELECT currency, rate_date, eur_rate
FROM silver.fx_rate
WHERE eur_rate IS NULL OR eur_rate < 0.5 OR eur_rate > 2
