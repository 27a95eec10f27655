"""A small shop's warehouse, which `make dev` serves with the checks in `sql/`."""
