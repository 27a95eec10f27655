"""Drills in Dagster: a sensor asks for them, a job runs them, and `checks_proven` shows what they found."""
