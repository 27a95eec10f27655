from dwh_checks import drill_checks, run_checks

FEE, WARD = "SELECT * FROM gold.visit WHERE fee < 0", "SELECT * FROM gold.ward WHERE beds < 0"


def faults(report):
    return [(survivor.table, survivor.column, survivor.fault) for survivor in report.survivors]


def test_the_top_survivors_are_keys_and_orphans(sql_dir, clinic):
    found = faults(drill_checks(sql_dir(fee=FEE, ward=WARD), clinic))
    assert {("gold.visit", None, "duplicate row"), ("gold.visit", "ward_id", "orphan key")} <= set(found[:4])
    assert ("gold.visit", "fee", "negative") not in found
    assert ("gold.visit", "left_at", "blank") not in found  # real rows are blank there


def test_the_ready_files_pass_are_proven_and_leave_no_survivor(sql_dir, clinic):
    clinic.execute(
        """CREATE TABLE gold."odd one" AS SELECT range AS "order", 'it''s' || range % 2 AS "a b" FROM range(50)"""
    )
    rules = {name: f"SELECT * FROM gold.{name} WHERE FALSE" for name in ("visit", "ward", "charge", "cover")}
    first = drill_checks(sql_dir(odd='SELECT * FROM gold."odd one" WHERE FALSE', **rules), clinic)
    folder = sql_dir({survivor.file_name: survivor.check_file for survivor in first.survivors})
    second = drill_checks(folder, clinic)
    assert len(first.survivors) > 25 and faults(second) == []
    assert {result.status for result in run_checks(folder, clinic)} == {"passed"}
    assert {proof.name for proof in second.checks if proof.proof != "proven"} == {*rules, "odd"}


def test_a_check_that_is_not_selected_still_notices(sql_dir, clinic):
    folder = sql_dir(fee=FEE, key="SELECT visit_id FROM gold.visit GROUP BY 1 HAVING COUNT(*) > 1")
    found = faults(drill_checks(folder, clinic, select="fee"))
    assert found and ("gold.visit", None, "duplicate row") not in found


def test_a_fault_that_a_constraint_forbids_is_no_survivor(sql_dir, db):
    db.execute("CREATE TABLE gold.t (id INT PRIMARY KEY, a INT NOT NULL, b INT); INSERT INTO gold.t VALUES (1, 2, 3)")
    found = faults(drill_checks(sql_dir(rule="SELECT * FROM gold.t WHERE a < 0"), db))
    assert [(column, fault) for _, column, fault in found if fault in ("blank", "duplicate row")] == [("b", "blank")]
