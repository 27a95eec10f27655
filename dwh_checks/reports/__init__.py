"""Results become text for people and for programs."""
