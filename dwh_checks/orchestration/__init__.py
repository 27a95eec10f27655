"""Checks in Dagster. `definitions.py` is the way in, and `project.py` is what the other files share."""
