"""Reading and rewriting one query, on its sqlglot tree."""
