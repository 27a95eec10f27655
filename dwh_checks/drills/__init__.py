"""Planting faults in overlays, to prove that each check can go red. Nothing is written to the warehouse."""
