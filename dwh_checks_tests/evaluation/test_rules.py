"""Tolerance, groups, code lists and examples."""

import pytest

from dwh_checks import explain


@pytest.fixture(autouse=True)
def tables(db):
    db.execute("""CREATE TABLE t AS
        SELECT id, CASE WHEN id < 700 THEN 2020 WHEN id < 900 THEN 2018 END AS year, '01' AS code
        FROM range(1000) AS ids(id)""")


@pytest.mark.parametrize(
    ("tolerance", "most"),
    [("0", 0), ("10", 10), ("10 rows", 10), ("0.7%", 7), ("2.9 %", 29), ("0.699999999999999999%", 6)],
)
def test_a_tolerance_passes_at_its_limit_and_not_past_it(run_one, tolerance, most):
    inside, outside = (run_one(f"-- tolerance: {tolerance}\nFROM t WHERE id < {n}") for n in (most, most + 1))
    assert (inside.status, outside.status) == ("passed", "failed")
    assert (inside.failing_rows, inside.failing_percent, len(inside.sample)) == (most, most / 10, min(most, 20))


def test_rows_that_stand_for_groups_get_no_percentage(run_one):
    result = run_one("SELECT year, count(*) FROM t GROUP BY year HAVING count(*) > 1")
    assert (result.failing_percent, result.message) == (None, "The query returned 3 rows.")


def test_the_form_that_a_refusal_suggests_takes_a_percentage(run_one):
    text = "-- tolerance: 50%\nSELECT * FROM t WHERE year IN (SELECT year FROM t GROUP BY year HAVING COUNT(*) > 1)"
    assert run_one(text).message == "900 of 1,000 rows (90.000%) fail, over the tolerance of 50%."


def test_one_group_over_its_tolerance_fails_the_check(run_one):
    rule = "-- tolerance: 1%\nFROM t WHERE id IN (0, 1, 2, 998, 999)"
    assert run_one(rule).status == "passed"
    result = run_one(f"-- group_by: year\n{rule}")
    assert (result.status, result.failing_rows, result.tested_rows) == ("failed", 5, 1000)
    assert [
        (g.key, g.tested_rows, g.failing_rows, g.passed, [row["id"] for row in g.sample]) for g in result.groups
    ] == [
        ({"year": None}, 100, 2, False, [998, 999]),
        ({"year": 2020}, 700, 3, True, [0, 1, 2]),
        ({"year": 2018}, 200, 0, True, []),
    ]
    assert "in 1 of 3 groups" in explain(result)


def test_a_thousand_groups_share_one_sample_worst_first(run_one):
    result = run_one("-- group_by: id, code\nFROM t WHERE id >= 500")
    assert [group.failing_rows for group in result.groups] == [1] * 500 + [0] * 500
    assert len(result.sample) == sum(len(group.sample) for group in result.groups) == 20
    assert "980 more groups" in explain(result)


def test_a_group_that_is_not_in_the_table_cannot_pass_on_a_percentage(run_one):
    assert run_one("-- group_by: year\n-- tolerance: 99%\nSELECT id, 1 AS year FROM t WHERE id = 1").status == "failed"


@pytest.mark.parametrize("text", ["-- group_by: yaer\nFROM t", "-- group_by: year\nSELECT * EXCLUDE (year) FROM t"])
def test_a_group_column_that_is_missing_is_an_error(run_one, text):
    assert run_one(f"{text} WHERE id < 0").status == "error"


LISTED = "SELECT id, code FROM t WHERE code NOT IN (SELECT code FROM codes)"


@pytest.mark.parametrize(
    ("codes", "failing"),
    [
        ("code\n01\n", 0),
        ("code\n1\n", 1000),
        ("code,label\n,blank\n02,two\n", 1000),
        ("code,label\n,blank\n01,one\n", 0),
        ("\ufeffCode;label\r\n\r\n 01 ;it's; \r\n", 0),
        ("code\n\"x') UNION SELECT '01\"\n", 1000),
    ],
)
@pytest.mark.parametrize("header", ["", "-- unknown: pass\n"])
def test_codes_stay_text_and_a_blank_hides_nothing(run_one, header, codes, failing):
    assert run_one(header + LISTED, {"lists/codes.csv": codes}).failing_rows == failing


def test_a_list_that_shadows_a_table_is_an_error(db, run_one):
    db.execute("CREATE TABLE codes (code TEXT)")
    result = run_one(LISTED, {"lists/codes.csv": "code\n01"})
    assert result.status == "error"
    assert "Rename the list" in result.message


@pytest.mark.parametrize("source", ["codes", "other"])
def test_a_column_that_the_subquery_lacks_is_not_a_pass(db, run_one, source):
    db.execute("CREATE TABLE other AS SELECT '02' AS value")
    result = run_one(LISTED.replace("codes", source), {"lists/codes.csv": "value\n02"})
    assert result.status == "error"
    assert result.message.endswith("Select one of its columns: value.")


EXAMPLES = "-- good: year = 2020, code = 'a'\n-- bad: code = 'x'\n-- bad: code = NULL\n"


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (f"{EXAMPLES}FROM t WHERE year = 2020 AND code NOT IN ('a', '01')", None),
        ("-- good: id = 1\n-- bad: id = 1\nSELECT id FROM t GROUP BY id HAVING count(*) > 1", None),
        (f"{EXAMPLES}FROM t WHERE code = 'x'", "misses the bad row (code = NULL)"),
        (f"{EXAMPLES}FROM t WHERE FALSE", "misses the bad row (code = 'x')"),
        (f"{EXAMPLES}FROM t WHERE code NOT IN ('01')", "flags the good row"),
        (f"-- unknown: pass\n{EXAMPLES}FROM t WHERE code NOT IN ('a', '01')", "misses the bad row (code = NULL)"),
        ("-- good: typo = 1\nFROM t WHERE id < 0", "typo, which is not a column"),
        ("-- good: id = 'one'\nFROM t WHERE id < 0", "cannot run on its examples"),
    ],
)
def test_a_rule_that_gets_its_examples_wrong_is_an_error_on_clean_data(run_one, text, error):
    result = run_one(text)
    assert result.status == ("error" if error else "passed")
    assert (error or "No failing rows") in result.message
