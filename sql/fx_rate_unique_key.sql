-- A currency has one rate a day.
SELECT currency, rate_date, COUNT(*) AS rates, MIN(eur_rate) AS lowest, MAX(eur_rate) AS highest
FROM silver.fx_rate
GROUP BY currency, rate_date
HAVING COUNT(*) > 1
