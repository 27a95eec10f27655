"""Files become frozen `Check` values. Knows no engine and no Dagster."""
