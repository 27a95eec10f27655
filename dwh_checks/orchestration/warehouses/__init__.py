"""The project's own resources, as engines."""
