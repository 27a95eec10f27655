"""One check's proof."""

from collections.abc import Iterator

from sqlglot import exp

from dwh_checks.drills.fault import describe
from dwh_checks.drills.preconditions import unmet_preconditions
from dwh_checks.drills.report import ArmProof, CheckProof, Proof
from dwh_checks.drills.search import Search
from dwh_checks.drills.slices import Slice
from dwh_checks.drills.subject import Arm, Subject
from dwh_checks.drills.trials import rises
from dwh_checks.engines.protocol import EngineError
from dwh_checks.evaluation import masking
from dwh_checks.evaluation.examples import example_table
from dwh_checks.evaluation.result import CannotJudge, Row
from dwh_checks.evaluation.samples import FailingRows, as_rows
from dwh_checks.evaluation.warehouse import Overlays, Warehouse
from dwh_checks.suite import shape
from dwh_checks.suite.check import Check

Planted = tuple[str, Overlays]  # what was planted, and the tables with it


def prove(check: Check, warehouse: Warehouse) -> tuple[CheckProof, Search | None]:
    """Never raises. The search comes back too, because survivors are sought on the slice that it found."""
    warehouse = warehouse.timed(check)
    try:
        if check.untranslatable:
            raise CannotJudge(check.untranslatable)
        masking.refuse_unknown_masks(check, warehouse)
        if check.query.tree is None or not check.reads:
            warehouse.result_columns(warehouse.resolve(check.query, check))
            why = check.query.syntax_error.message if check.query.syntax_error else "The query reads no table."
            return CheckProof(check, Proof.UNPROVEN, hints=[f"{why} So no fault can be planted."]), None
        search = Search(Subject(check, check.query.tree, warehouse), warehouse)
        search.run()
        return _proof(search, warehouse), search
    except CannotJudge as reason:
        return CheckProof(check, Proof.UNPROVEN, error=str(reason)), None
    except EngineError as error:
        text = masking.error_text(error, check, warehouse.resolve(check.rule, check), warehouse)
        return CheckProof(check, Proof.UNPROVEN, error=text), None


def _proof(search: Search, warehouse: Warehouse) -> CheckProof:
    subject, check = search.subject, search.subject.check
    faults = {arm: (describe(fault), cut.standalone(fault)) for arm, (cut, fault) in search.found.items()}
    faults |= _by_examples(check, [arm for arm in subject.arms if arm not in faults], warehouse)
    arms = [
        ArmProof(str(arm), faults[arm][0]) if arm in faults else ArmProof(str(arm), ruled_out=arm in search.ruled_out)
        for arm in subject.arms
    ]
    if not faults and not search.green:
        hint = "It already fails on the real data and on each slice of it, so a fault shows nothing."
        return CheckProof(
            check, Proof.UNPROVEN, arms, hints=[f"{hint} Mend the data, or the rule if it always returns a row."]
        )
    hints = [_why_dead(arm, arm in search.ruled_out) for arm in subject.arms if arm not in faults]
    if lax := list(_lax_tolerance(check, subject, warehouse)):
        return CheckProof(check, Proof.UNPROVEN, arms, hints=lax + hints)
    if not faults:
        return CheckProof(check, Proof.UNPROVEN, arms, hints=hints)
    hints += unmet_preconditions(subject, warehouse)
    overlays = next(faults[arm][1] for arm in subject.arms if arm in faults)
    return CheckProof(
        check, Proof.PARTIAL if hints else Proof.PROVEN, arms, _flagged(check, overlays, warehouse), hints
    )


def _by_examples(check: Check, arms: list[Arm], warehouse: Warehouse) -> dict[Arm, Planted]:
    if not (arms and check.bad):
        return {}
    good = warehouse.overlaid({check.table: example_table(check, [check.good[0]], warehouse)}).resolve(
        check.rule, check
    )
    tables = {row: {check.table: example_table(check, [check.good[0], row], warehouse)} for row in reversed(check.bad)}
    trials = [(arm, row) for arm in arms for row in tables]
    pairs = [(good, warehouse.overlaid(tables[row]).resolve(arm.query, check)) for arm, row in trials]
    return {
        arm: (f"its own bad example ({row.text})", tables[row])
        for (arm, row), pair in zip(trials, rises(Slice("", {}, {}), pairs, warehouse), strict=True)
        if pair and pair[1] and not pair[0]
    }


def _flagged(check: Check, overlays: Overlays, warehouse: Warehouse) -> Row | None:
    """The row that a real run would show."""
    if not warehouse.settings.sample_size:
        return None
    warehouse = warehouse.overlaid(overlays)
    if masking.masks(check, warehouse):
        failing = FailingRows(check, warehouse)
        return None if failing.withheld else next(iter(failing.first(1)), None)
    first = warehouse.fetch(warehouse.resolve(check.rule, check), 1)
    return next(iter(as_rows((column.name for column in first.columns), first.values)), None)


def _lax_tolerance(check: Check, subject: Subject, warehouse: Warehouse) -> Iterator[str]:
    limit, selects = check.tolerance, shape.branches(subject.tree)
    if limit.is_percent and limit.amount >= 100:
        yield "A tolerance of 100% can never be exceeded. Lower it."
    elif limit and not limit.is_percent:
        if all(map(shape.is_one_row, selects)) and limit.amount >= len(selects):
            yield f"The query returns at most {len(selects)}, so a tolerance of {limit} is never exceeded. Remove it."
        elif (
            subject.driver == warehouse.locate(check.table)
            and 0 < (tested := warehouse.tested_rows(check)) <= limit.amount
        ):
            yield f"A tolerance of {limit} is not exceeded even if all {tested:,} rows of {check.table} fail. Lower it."


def _why_dead(arm: Arm, ruled_out: bool) -> str:
    if ruled_out:
        return f"{arm} is true only for rows that a constraint of the table already forbids."
    condition = arm.condition or arm.subject.tree
    if any(isinstance(test.right, exp.Null) for test in condition.find_all(exp.EQ, exp.NEQ)):
        cure = "A comparison with NULL is never true: write IS NULL or IS NOT NULL."
    elif condition.find(exp.Is) and any(not join.side for join in arm.subject.tree.find_all(exp.Join)):
        cure = "An inner join removes the rows without a match: orphans need a LEFT JOIN."
    else:
        cure = "Look for parts that contradict each other, or a bound that the column's type cannot pass."
        cure += " If the rule is right, give it a bad example."
    return f"No planted fault made {arm} {'true' if arm.condition else 'return a row'}. {cure}"
