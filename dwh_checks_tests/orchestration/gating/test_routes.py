"""Every route by which a child can start, from a red table and from a green one."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

import dagster as dg
import pytest
from dagster._core.execution.backfill import BulkActionStatus, PartitionBackfill

from dwh_checks import upstream_checks_passed, with_sql_checks
from dwh_checks.orchestration.running import judging

from ..shop import BAD, GOOD, key, orphans, positive, run, several, table, write
from .site import BY_DAY, DAYS, EAGER, MON, RULE, TUE, WED, child, days, source

pytestmark = pytest.mark.filterwarnings("ignore::dagster.PreviewWarning", "ignore::dagster.BetaWarning")

MART = dg.AssetSelection.assets(key("mart.m"))
EXTERNAL = dg.AssetSpec(key("gold.a"))


def after_a_load(then):
    def start(site):
        site.load("gold.a")
        then(site)

    return start


def automation(site):
    site.settle()


def next_day(site):
    site.now = (site.now or datetime.now(UTC)) + timedelta(days=1)
    site.settle()
    after_a_load(automation)(site)


def backfill(site, assets=("gold.a", "mart.m")):
    """The child's run, in a backfill that a person started for these assets."""
    name, selection = uuid4().hex, [key(each) for each in assets]
    status = BulkActionStatus.REQUESTED
    site.instance.add_backfill(PartitionBackfill(name, status, False, {}, 0.0, asset_selection=selection))
    return site.load("mart.m", tags={"dagster/backfill": name})


def job(site):
    site.launch("marts")


def schedule(site):
    site.fire("daily")


def sensor(site):
    site.settle(["on_load"])


def everything(site):
    site.launch()


def one_step(can_subset):
    """gold.a and mart.mid or mart.m, in one op."""
    last = "mart.m" if can_subset else "mart.mid"
    specs = [dg.AssetSpec(key("gold.a"), skippable=can_subset), dg.AssetSpec(key(last), deps=[key("gold.a")])]

    @dg.multi_asset(specs=specs, can_subset=can_subset, required_resource_keys={"duckdb"})
    def both(context):
        for spec in (spec for spec in specs if spec.key in context.selected_asset_keys):
            with context.resources.duckdb.get_connection() as connection:
                write(connection, ".".join(spec.key.path), "FROM raw.a")
            yield dg.MaterializeResult(asset_key=spec.key)

    return both


def own_job(selection=MART):
    return {"jobs": [dg.define_asset_job("marts", selection)]}


def on_load(**target):
    return {"sensors": [dg.sensor(name="on_load", **target)(lambda: dg.RunRequest(run_key="once"))]}


def daily(target):
    return {"schedules": [dg.ScheduleDefinition(name="daily", target=target, cron_schedule="0 5 * * *")]}


TARGET, BEHIND_VIEW = child(), child(deps=["gold.v"])
VIEW = dg.AssetSpec(key("gold.v"), deps=[key("gold.a")])
DBT_VIEW = child("gold.v", metadata={"dagster-dbt/materialization_type": "view"})
LATER = child(deps=["mart.mid"])
ROUTES = {
    "one run": ([source(), child()], {}, everything),
    "eager": ([source(), child(automation_condition=EAGER)], {}, after_a_load(automation)),
    "eager with the condition": (
        [source(), child(automation_condition=EAGER & upstream_checks_passed())],
        {},
        after_a_load(automation),
    ),
    "on_missing": (
        [source(), child(automation_condition=dg.AutomationCondition.missing())],
        {},
        after_a_load(automation),
    ),
    "on_cron": ([source(), child(automation_condition=dg.AutomationCondition.on_cron("@daily"))], {}, next_day),
    "a backfill of both": ([source(), child()], {}, after_a_load(backfill)),
    "its job": ([source(), child()], own_job(), after_a_load(job)),
    "its schedule": ([source(), child()], daily(MART), after_a_load(schedule)),
    "a schedule of its definition": ([source(), TARGET], daily([TARGET]), after_a_load(schedule)),
    "a schedule without checks": ([source(), child()], daily(MART.upstream().without_checks()), schedule),
    "its sensor": ([source(), child()], on_load(target=MART), after_a_load(sensor)),
    "a sensor's selection": ([source(), child()], on_load(asset_selection=MART), after_a_load(sensor)),
    "load_and_check": ([source(), child()], {"schedule": "@daily UTC"}, lambda site: site.launch("load_and_check")),
    "an external table, by job": ([EXTERNAL, child()], own_job(), job),
    "an external table, by schedule": ([EXTERNAL, child()], daily(MART), schedule),
    "a view, in one run": ([source(), VIEW, BEHIND_VIEW], {}, everything),
    "a view, by job": ([source(), VIEW, BEHIND_VIEW], own_job(), after_a_load(job)),
    "a step that can be subset": ([one_step(True)], {}, everything),
    "after the table's own step, in one run": ([one_step(False), LATER], {}, everything),
    "after the table's own step, by job": (
        [one_step(False), LATER],
        own_job(),
        lambda site: (site.load("gold.a", "mart.mid"), job(site)),
    ),
    "after the table's own step, eager": (
        [one_step(False), child(deps=["mart.mid"], automation_condition=EAGER)],
        {},
        lambda site: (site.load("gold.a", "mart.mid"), automation(site)),
    ),
}


@pytest.mark.filterwarnings("ignore::dwh_checks.GateWarning")
@pytest.mark.parametrize("route", ROUTES)
def test_a_child_is_built_from_a_green_table_and_never_from_a_red_one(site, shop, instance, route):
    assets, options, start = ROUTES[route]
    shop.write("gold.a", BAD)
    site = site(assets, rows=BAD, **options)
    before = instance.get_latest_materialization_event(key("mart.m"))
    start(site)
    assert instance.get_latest_materialization_event(key("mart.m")) is before is None
    assert not site.page("gold.a", "a_ok").passed
    for name in ("raw.a", "gold.a"):
        shop.write(name, GOOD)
    site.run_keys.clear()
    start(site)
    assert instance.get_latest_materialization_event(key("mart.m"))


def test_a_cron_child_waits_and_is_built_after_the_repair(shop, instance):
    condition = dg.AutomationCondition.on_cron("0 0 1 1 *")
    defs = shop.defs([table("gold.a", BAD), child(automation_condition=condition)], RULE)
    cursor = dg.evaluate_automation_conditions(defs, instance, evaluation_time=datetime(2020, 1, 2, tzinfo=UTC)).cursor
    run(defs, dg.AssetSelection.assets(key("gold.a")), instance=instance)
    tick = dg.evaluate_automation_conditions(defs, instance, cursor=cursor)
    assert tick.total_requested == 0
    shop.write("gold.a", GOOD)
    run(defs, job="sql_checks", instance=instance)
    assert dg.evaluate_automation_conditions(defs, instance, cursor=tick.cursor).total_requested == 1


def test_a_person_can_still_build_a_child(site):
    site = site([source(), child()], rows=BAD, **own_job(MART.without_checks()))
    site.load("gold.a")
    assert site.load("mart.m").built == site.launch("marts").built == backfill(site, ["mart.m"]).built == {"mart.m"}


@pytest.fixture
def scans(monkeypatch):
    found, run = [], judging.Session.run
    monkeypatch.setattr(
        judging.Session, "run", lambda session, checks, *more: found.extend(checks) or run(session, checks, *more)
    )
    return found


def test_a_standing_verdict_needs_no_scan_unless_its_check_reads_the_clock(site, scans):
    files = RULE | {"a_fresh": "FROM gold.a WHERE id > year(current_date)"}
    site = site([source(), child()], files, **own_job())
    site.load("gold.a")
    scans.clear()
    assert site.launch("marts").built == {"mart.m"}
    assert [check.name for check in scans] == ["a_fresh"]


def test_a_step_that_can_be_subset_scans_once_and_builds_what_is_not_held(site, scans):
    step = several(
        *[("gold.a", []), ("gold.b", []), ("mart.of_a", ["gold.a"]), ("mart.of_b", ["gold.b"])],
        ("mart.last", ["mart.of_a", "mart.of_b"]),
        can_subset=True,
    )
    files = {"a_no": "FROM gold.a", "b_ok": "FROM gold.b WHERE id < 0"}
    outcome = site([step, child(deps=["mart.of_b"])], files).launch()
    assert outcome.built == {"gold.a", "gold.b", "mart.of_b", "mart.m"} and not outcome.success
    assert sorted(check.name for check in scans) == ["a_no", "b_ok"]


def test_a_mart_of_all_days_waits_for_a_red_monday_and_one_of_each_day_does_not(site):
    assets = [source(partitions_def=DAYS), child(), child("mart.daily", partitions_def=DAYS)]
    site = site(assets, BY_DAY, days(-1, 1), schedule="@daily UTC")
    assert site.launch("load_and_check", partition_key=MON).built == {"gold.a"}
    assert site.launch("load_and_check", partition_key=TUE).built == {"gold.a", "mart.daily"}


def test_rows_of_a_day_that_dagster_never_loaded_hold_a_mart_of_all_days(site):
    site = site([source(partitions_def=DAYS), child()], BY_DAY, days(1, 1, -1), **own_job())
    site.load("gold.a", partition_key=MON)
    site.launch("sql_checks")
    assert not site.launch("marts").built
    site.sql(f"DELETE FROM gold.a WHERE day = '{WED}'")
    assert site.launch("marts").built == {"mart.m"}


def test_a_day_that_is_built_from_the_day_before_waits_for_it(site):
    yesterday = dg.TimeWindowPartitionMapping(start_offset=-1, end_offset=-1)
    running = dg.asset(
        key=key("gold.a"), partitions_def=DAYS, deps=[dg.AssetDep(key("gold.a"), partition_mapping=yesterday)]
    )
    site = site([running(lambda: None)], BY_DAY, **own_job(dg.AssetSelection.all()))
    site.shop.write("gold.a", days(-1, 1))
    assert [bool(site.launch("marts", partition_key=day).built) for day in (MON, TUE)] == [True, False]
    site.sql("UPDATE gold.a SET id = 1")
    site.launch("sql_checks")
    assert site.settle() == [f"gold.a[{TUE}]"]


@pytest.mark.parametrize("checks", [None, set()], ids=["with its checks", "without"])
def test_a_load_that_writes_rows_and_then_dies_voids_the_last_pass(site, scans, checks):
    @dg.asset(key=key("gold.a"), required_resource_keys={"duckdb"})
    def dying(context):
        with context.resources.duckdb.get_connection() as connection:
            write(connection, "gold.a", context.run.tags["rows"])
        assert context.run.tags["rows"] == GOOD

    site = site([dying, child()], **own_job())
    assert site.load("gold.a", tags={"rows": GOOD}).success
    load = site.repository.get_implicit_global_asset_job_def().get_subset(
        asset_selection={key("gold.a")}, asset_check_selection=checks
    )
    assert not load.execute_in_process(instance=site.instance, tags={"rows": BAD}, raise_on_error=False).success
    scans.clear()
    assert not site.launch("marts").built and not site.launch("marts").built
    assert len(scans) == 1


@pytest.mark.parametrize(
    ("loaded_before", "partitions"), [(False, None), (True, None), (True, DAYS)], ids=["first", "again", "by day"]
)
def test_a_day_whose_load_died_holds_the_child_after_other_days_were_loaded(site, scans, loaded_before, partitions):
    @dg.asset(key=key("gold.a"), partitions_def=DAYS, required_resource_keys={"duckdb"})
    def dying(context):
        with context.resources.duckdb.get_connection() as connection:
            write(connection, "gold.a", context.run.tags["rows"])
        assert "dies" not in context.run.tags

    site = site([dying, child(partitions_def=partitions)], BY_DAY, **own_job())
    monday = {"partition_key": MON} if partitions else {}
    if loaded_before:
        assert site.load("gold.a", partition_key=MON, tags={"rows": days(1)}).success
    job = site.repository.get_implicit_global_asset_job_def()
    unchecked = job.get_subset(asset_selection={key("gold.a")}, asset_check_selection=set())
    tags = {"rows": days(-1), "dies": "yes"}
    died = unchecked.execute_in_process(instance=site.instance, partition_key=MON, tags=tags, raise_on_error=False)
    assert not died.success
    assert site.load("gold.a", partition_key=TUE, tags={"rows": days(-1, 1)}).success
    assert not site.launch("marts", **monday).built
    assert site.load("gold.a", partition_key=MON, tags={"rows": days(1, 1)}).success
    scans.clear()
    assert site.launch("marts", **monday).built
    assert len(scans) == (0 if loaded_before else 1)


def test_a_load_that_is_under_way_voids_the_last_pass(site):
    site = site([source(), child()], **own_job())
    site.load("gold.a")
    site.start()
    site.shop.write("gold.a", BAD)
    assert not site.launch("marts").built


def test_a_dbt_view_passes_the_hold_on(site):
    site = site([source(), DBT_VIEW, BEHIND_VIEW], rows=BAD, **own_job())
    site.load("gold.a")
    assert not site.launch("marts").built


def test_two_suites_both_hold_an_automated_child(site, tmp_path):
    (second := tmp_path / "second").mkdir()
    (second / "a_small.sql").write_text("FROM gold.a WHERE id > 9")
    site = site([source(), child(automation_condition=EAGER)])
    site.reload(with_sql_checks(site.defs, second))
    site.settle()
    for rows, built in (BAD, []), ("SELECT 10 AS id", []), (GOOD, ["mart.m"]):
        site.shop.write("raw.a", rows)
        site.load("gold.a")
        assert site.settle() == built
    assert len(site.instance.get_runs()) == 4


@pytest.mark.parametrize("table", [source(partitions_def=DAYS), EXTERNAL.replace_attributes(partitions_def=DAYS)])
def test_a_day_that_dagster_never_saw_loaded_is_checked_held_and_released(site, table):
    site = site([table, child(partitions_def=DAYS)], BY_DAY, **own_job())
    site.shop.write("gold.a", days(1, -1))
    assert [bool(site.launch("marts", partition_key=day).built) for day in (MON, TUE)] == [True, False]
    assert site.settle() == []
    site.sql("UPDATE gold.a SET id = 1")
    site.launch("sql_checks")
    assert site.settle() == [f"mart.m[{TUE}]"]


UNSEEN_CHANGES = {
    "a checked view": ([source(), DBT_VIEW, BEHIND_VIEW], positive("gold.v")),
    "a lookup in a view": ([source(), DBT_VIEW, table("gold.b"), child(deps=["gold.b"])], orphans("gold.b", "gold.v")),
    "an external lookup": ([EXTERNAL, table("gold.b"), child(deps=["gold.b"])], orphans("gold.b", "gold.a")),
}


@pytest.mark.parametrize("case", UNSEEN_CHANGES)
def test_a_pass_does_not_stand_for_rows_that_change_without_a_load(site, case):
    assets, rule = UNSEEN_CHANGES[case]
    site = site(assets, {"rule": rule}, **own_job())
    site.shop.write("gold.a", GOOD)
    site.sql("CREATE VIEW gold.v AS FROM gold.a")
    assert site.launch().success
    site.shop.write("gold.a", BAD)
    assert not site.launch("marts").built
