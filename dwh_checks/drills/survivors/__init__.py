"""Survivors: the plausible faults in a table that no check notices."""
