import gzip
import hashlib
import json
from pathlib import Path

import duckdb
import pytest

CLEAN = 'id,name,amount\n1,Müller,10.50\n2,"Smith, ""J""",-5.25\n3,,\n'
NEGATIVE = "SELECT id, name FROM t WHERE amount < 0"


@pytest.fixture
def run(cli, sql_dir):
    def run(data, rule=NEGATIVE, name="data.csv", files=()):
        if data is not None:
            Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
        result = cli("run", sql_dir(files, rule=rule), "--file", f"t={name}", "--json")
        report = json.loads(result.stdout)
        return {"exit": result.exit_code, "told": result.stderr} | report.get("checks", [report])[-1]

    return run


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        "\n\n" + CLEAN.replace("\n3", "\n\n3") + ",,\n,,\n\n",
        *(CLEAN.replace(", ", "_").replace(",", separator).replace("_", ", ") for separator in ";\t|"),
        "sep=;\n" + CLEAN.replace(", ", "_").replace(",", ";").replace("_", ", "),
        CLEAN.replace("id,name,amount", '"id", name ,"amount"'),
        CLEAN.replace("\n", ",\n"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(run, data):
    result = run(data)
    assert (result["tested_rows"], result["unknown_rows"]) == (3, 1)
    assert result["sample"] == [{"file_row": 2, "id": 2, "name": 'Smith, "J"'}]


@pytest.mark.parametrize(
    ("data", "says"),
    [
        ("Sales report\n" + CLEAN, "data.csv:1: The line has one name"),
        ("Sales report,,\n" + CLEAN, "Remove any title"),
        (CLEAN + "4,a\n", "data.csv:5: The row does not have one cell for each"),
        (CLEAN + "4,a,1,extra\n", "data.csv:5: The row does not have one cell for each"),
        (CLEAN + '4,"open,1\n5,b,-1\n', "quote"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("name", "ID"), "repeated"),
        (b"PK\x03\x04", "workbook"),
        (b"PAR1 cut short PAR1", "cannot be read"),
        ("", "empty"),
        (None, "There is no file"),
    ],
)
def test_no_row_is_dropped_silently(run, data, says):
    result = run(data)
    assert result["exit"] == 2
    assert says in result["error"]
    assert "Smith" not in result["error"]


@pytest.mark.parametrize(
    ("usual", "last", "kind"),
    [
        ("1", "4021920191640423011", "BIGINT"),
        ("1", "9" * 30, "HUGEINT"),
        ("1", "0.125", "DECIMAL(18,3)"),
        ("1", "1.5e+10", "DOUBLE"),
        ("1", "01082019", "VARCHAR"),
        ("1", "+41", "VARCHAR"),
        ("1", "12E3", "VARCHAR"),
        ("1", "9" * 45, "VARCHAR"),
        ("", "7", "BIGINT"),
        ("1", " 7", "BIGINT"),
        ("1", "0x10", "VARCHAR"),
        ("1", "1_000", "VARCHAR"),
        ("2024-01-31", "2024/02/01", "VARCHAR"),
        ("2024-01-31", "2024-02-29", "DATE"),
        ("2024-01-31", "2024-02-30", "VARCHAR"),
        ("2024-01-31", "2024-02-01T10:00:00", "TIMESTAMP"),
        ("01/02/2024", "01/03/2024", "VARCHAR"),
        ("true", "FALSE", "BOOLEAN"),
    ],
)
def test_the_last_row_has_a_say_in_the_type(run, usual, last, kind):
    result = run("k,v\n" + f"a,{usual}\n" * 3000 + f"b,{last}\n", "FROM t WHERE k = 'b'")
    assert f"(3,001 rows): k VARCHAR, v {kind}\n" in result["told"]
    assert result["sample"][0]["file_row"] == 3001


def test_a_file_that_changes_while_it_is_read_is_refused(run, monkeypatch):
    monkeypatch.setattr("dwh_checks.engines.files.engine.drop_empty_rows", lambda *_: Path("data.csv").write_text("x"))
    assert "changed while it was read" in run(CLEAN)["error"]


def test_a_point_that_may_mark_thousands_is_not_guessed(run):
    assert "may mark thousands" in run("id;name;amount\n1;a;1.234\n2;b;999\n")["message"]


@pytest.mark.parametrize(
    "rule",
    [
        NEGATIVE,
        "FROM t WHERE amount = 0",
        "FROM t WHERE amount > '9'",
        "FROM t WHERE coalesce(amount, '0') BETWEEN '1' AND '9'",
        "SELECT max(amount) AS most FROM t HAVING most > '9'",
    ],
)
def test_a_rule_that_cannot_run_on_text_is_named_and_the_others_run(cli, run, rule):
    result = run("id,name,amount\n1,a,10\n2,b,n/a\n", rule, files={"other": "FROM t WHERE id = 2"})
    assert (result["exit"], result["status"]) == (2, "error")
    assert "because row 2 is not a plain number" in result["message"]
    assert "TRY_CAST(amount" in result["message"]
    assert "1 failed, 1 could not be judged" in cli("run", "--file", "t=data.csv").stdout
    cured = run(None, "-- unknown: fail\nFROM t WHERE TRY_CAST(amount AS DECIMAL(18, 2)) < 0")
    assert [row["amount"] for row in cured["sample"]] == ["n/a"]


def test_other_type_mistakes_have_their_cure(run):
    assert "CAST(id AS VARCHAR)" in run(CLEAN, "FROM t WHERE length(id) <> 5")["message"]
    assert "no row has a value" in run("id,name,amount\n")["message"]
    assert run("id,name,amount\n", "FROM t WHERE amount IS NULL")["status"] == "warned"


@pytest.mark.parametrize(
    "rule",
    [
        "FROM t WHERE zip NOT IN (SELECT code FROM zips)",
        "FROM t WHERE zip NOT IN (FROM zips)",
        "FROM t WHERE NOT EXISTS (FROM zips z WHERE z.code = t.zip)",
        "FROM t WHERE zip NOT IN ('01234', '80331')",
    ],
)
def test_a_code_that_lost_its_zero_is_not_the_listed_one(run, rule):
    result = run("zip\n80331\n1234\n", rule, files={"lists/zips.csv": "code\n01234\n80331\n"})
    assert result["sample"] == [{"file_row": 2, "zip": "1234"}]


def test_numbers_match_a_list_of_numbers(run):
    rule = "FROM t WHERE year NOT IN (SELECT y FROM years) OR year - 1 < 0"
    assert run("year\n2020\n7\n", rule, files={"lists/years.csv": "y\n2020\n"})["sample"] == [
        {"file_row": 2, "year": 7}
    ]


@pytest.mark.parametrize(
    ("rule", "numbers"),
    [
        ("SELECT id FROM t WHERE amount IS NULL OR id = 1", [1, 4]),
        ("FROM t WHERE id <> 2 ORDER BY id DESC", [4, 1]),
        ("WITH x AS (SELECT id FROM t) SELECT id FROM x WHERE id = 3", [4]),
        ("SELECT a.id FROM t a JOIN t b ON a.id = b.id + 1", [2, 4]),
        ("SELECT id > 1, count(*) FROM t GROUP BY ALL HAVING count(*) > 1", [2]),
        ("SELECT DISTINCT id > 0 FROM t", [None]),
        ("-- group_by: name\nFROM (SELECT name, amount FROM t) WHERE COLUMNS(*) IS NULL", [None]),
    ],
)
def test_failing_rows_carry_their_number_and_an_empty_row_keeps_its_place(run, rule, numbers):
    result = run(CLEAN.replace("\n3", "\n,,\n3"), rule)
    assert [row.get("file_row") for row in result["sample"]] == numbers
    assert "1 empty row left out" in result["told"]


@pytest.mark.parametrize(
    ("order", "numbers"),
    [("", [*range(1, 11), *range(51, 61)]), ("ORDER BY id DESC", [*range(50, 40, -1), *range(99, 89, -1)])],
)
def test_each_group_gets_its_first_rows(run, order, numbers):
    data = "id,year\n" + "".join(f"{n},{2018 if n <= 50 else 2020}\n" for n in range(1, 100))
    result = run(data, f"-- group_by: year\nFROM t {order}")
    assert [row["file_row"] for row in result["sample"]] == numbers
    assert [group["row_numbers"] for group in result["groups"]] == [[1, 2, 3], [51, 52, 53]]


def test_parquet_and_gzip_under_awkward_names(run):
    Path("data1.csv").write_text("id,name,amount\n9,decoy,-1\n")
    expected = run(CLEAN, name="data[1].csv")["sample"]
    assert [row["id"] for row in expected] == [2]
    duckdb.connect().execute("COPY (FROM 'data[[]1].csv') TO 'it''s id=7' (FORMAT parquet)")
    assert run(None, name="it's id=7")["sample"] == expected
    assert run(gzip.compress(CLEAN.encode()), name="data.csv.gz")["sample"] == expected
    assert run(gzip.compress(CLEAN.encode() * 99)[:-20], name="data.csv.gz")["exit"] == 2


def test_two_files_in_a_schema_and_their_hashes_in_the_evidence(cli, sql_dir):
    Path("a.csv").write_text("k\n1\n2\n")
    Path("b.csv").write_text("k\n1\n")
    folder = sql_dir(a_orphans="FROM gold.a ANTI JOIN gold.b USING (k)")
    result = cli("run", folder, "--file", "gold.a=a.csv", "--file", "gold.b=b.csv", "--evidence", "out.csv")
    assert result.exit_code == 1
    digest = hashlib.sha256(b"k\n1\n").hexdigest()
    assert f"gold.b=b.csv (4 bytes, SHA-256 {digest})" in Path("out.csv").read_text()
