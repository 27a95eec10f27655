import json
from pathlib import Path

import pytest


@pytest.fixture
def profile(cli):
    Path("t.csv").write_text("year,email,day\n2018,secret,2018-01-31\n2018, ,\n2020,secret,2020-02-29\n,other,\n")
    return lambda *options: cli("profile", "t", "--file", "t=t.csv", *options)


def test_type_blanks_distinct_count_and_range(profile):
    lines = [line.split() for line in profile("--group-by", "YEAR").stdout.splitlines()]
    assert lines[-1] == ["day", "DATE", "50.000", "50.000", "0.000", "100.000", "2", "2018-01-31", "2020-02-29"]
    report = json.loads(profile("--json", "--group-by", "year").stdout)
    assert report["columns"][1] == {
        "name": "email",
        "type": "VARCHAR",
        "blank": 1,
        "distinct": 3,
        "min": " ",
        "max": "secret",
    }
    assert [(group["key"], group["rows"]) for group in report["groups"]] == [(2018, 2), (2020, 1), (None, 1)]


@pytest.mark.parametrize(
    ("options", "code"),
    [("email", 0), ("email --json", 0), ("email --group-by email", 2), ("emial", 2), ("tt.email", 2)],
)
def test_a_masked_column_shows_no_value(profile, options, code):
    result = profile("--mask", *options.split())
    assert result.exit_code == code
    assert "secret" not in result.output


@pytest.mark.parametrize("options", [[], ["--group-by", "a"]])
def test_an_empty_table_with_nested_columns(cli, duckdb_file, options):
    path = duckdb_file("CREATE TABLE t (a INT, b TEXT[], c STRUCT(x INT))")
    result = cli("profile", "t", "--duckdb", path, *options)
    assert result.stdout.startswith("t has 0 rows.")
    assert "STRUCT(x INTEGER)" in result.stdout
