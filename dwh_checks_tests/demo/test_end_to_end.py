"""The demo in headless Chromium, against Dagster's real webserver and daemon."""

import time

import dagster as dg
import pytest
from playwright.sync_api import expect

from .dev_server import PATIENCE, DevServer, browser_page, wait_for

MART = dg.AssetKey(["gold", "mart_revenue"])
ALERTS, AUTOMATION = "sql_checks_alert_to_log_file", "build_the_mart"


@pytest.fixture
def server(tmp_path):
    return DevServer(tmp_path)


@pytest.fixture
def instance(server):
    with dg.DagsterInstance.from_config(str(server.home)) as instance:
        yield instance


def materialize_all(page, path):
    page.goto(path)
    page.get_by_text("customer_feed").first.wait_for()
    page.get_by_role("button", name="Materialize all").click()
    expect(page.get_by_text("Launched run")).to_be_visible()


def finished(instance, job):
    runs = wait_for(lambda: [run for run in instance.get_runs(dg.RunsFilter(job_name=job)) if run.is_finished], job)
    return runs[-1]


def wait_for_a_tick(instance, sensor, after):
    def ticks():
        (state,) = (each for each in instance.all_instigator_state() if each.instigator_name == sensor)
        found = instance.get_ticks(state.instigator_origin_id, state.selector_id, after=after)
        return [tick for tick in found if tick.status.value != "STARTED"]

    return wait_for(ticks, f"a tick of {sensor}")


def test_a_good_night_a_bad_night_and_a_power_cut(server, instance):
    expect.set_options(timeout=PATIENCE * 1000)
    log = server.folder / ".demo/alerts.log"
    log.mkdir(parents=True)  # So the channel is down.
    with server.running(), browser_page(server.url) as page:
        materialize_all(page, "/asset-groups")
        good = finished(instance, "__ASSET_JOB")
        assert good.is_success

        assert finished(instance, "sql_drills").is_success
        page.goto("/assets/gold/dim_customer?view=checks&checkDetail=checks_proven")
        expect(page.get_by_text("5 of 5 proven.", exact=True)).to_be_visible()
        expect(page.get_by_role("row", name="two_sources_supply_4711.sql caught").last).to_be_visible()

        materialize_all(page, "/locations/shop/jobs/bad_night")
        bad = finished(instance, "bad_night")
        ended = time.time()
        assert bad.is_failure
        page.goto("/assets/gold/dim_customer?view=checks&checkDetail=dim_customer_unique_key")
        expect(page.get_by_role("row", name="webshop Meier GmbH CH 2").last).to_contain_text("4711")
        page.goto("/assets/gold/mart_revenue")
        expect(page.get_by_text("Failed in")).to_be_visible()
        wait_for_a_tick(instance, ALERTS, ended)

    log.rmdir()
    with server.running():
        restarted = time.time()
        wait_for(log.exists, "the alert")
        wait_for_a_tick(instance, ALERTS, time.time())
        wait_for_a_tick(instance, AUTOMATION, restarted)

    alert = log.read_text()
    assert alert.count("5 SQL checks failed in bad_night") == 1
    assert "Held, not built: gold/mart_revenue" in alert and "Meier GmbH" in alert
    assert instance.get_latest_materialization_event(MART).run_id == good.run_id
    assert sorted(run.job_name for run in instance.get_runs()) == ["__ASSET_JOB", "bad_night", "sql_drills"]
