"""The plain harness: one test for each SQL file. Its name keeps it out of the project's own test run."""

import os
from pathlib import Path

import duckdb
import pytest


@pytest.fixture(scope="session")
def connection():
    with duckdb.connect(os.environ["DATABASE"], read_only=True) as connection:
        yield connection


@pytest.mark.parametrize("file", sorted(Path(os.environ["SQL_DIR"]).glob("*.sql")), ids=lambda file: file.stem)
def test_returns_no_rows(connection, file):
    query = connection.sql(file.read_text())
    rows = query.limit(20).fetchall()
    count = len(rows)
    if count == 20 and os.environ["EXACT"] == "1":
        count = query.count("*").fetchall()[0][0]
    if rows:
        pytest.fail(f"{count} rows\n{rows}", pytrace=False)
