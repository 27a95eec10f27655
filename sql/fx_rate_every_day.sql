-- A currency has a rate for every day, bank holidays included.
SELECT currency, rate_date + 1 AS first_missing_day, next_rate_date - 1 AS last_missing_day, eur_rate AS rate_before
FROM (
    SELECT currency, rate_date, eur_rate, LEAD(rate_date) OVER (PARTITION BY currency ORDER BY rate_date) AS next_rate_date
    FROM silver.fx_rate
) AS rates
WHERE next_rate_date IS NOT NULL AND next_rate_date > rate_date + 1
