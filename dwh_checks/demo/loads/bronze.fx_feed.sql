-- The worth of each currency in euros, for the last 90 days.
SELECT
    CURRENT_DATE - CAST(age AS INT) AS rate_date,
    currency,
    CAST(worth + swing * (age * 7 % 13 - 6) AS DECIMAL(10, 4)) AS eur_rate
FROM range(90) AS days(age)
CROSS JOIN (VALUES ('EUR', 1.0, 0.0), ('CHF', 1.06, 0.002)) AS currencies(currency, worth, swing)
