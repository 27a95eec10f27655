"""The snippets in the manual's pages on Dagster."""

import re
import runpy
from pathlib import Path

import dagster as dg

from .shop import BAD, GOOD, Daemon, positive, run


def snippet(page, language="python"):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    (code,) = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    return code


def names_in(page, folder):
    (file := folder / "definitions.py").write_text(snippet(page))
    return runpy.run_path(str(file))


def test_the_first_project(tmp_path, sql_dir):
    sql_dir(orders_ok=positive("gold.orders"))
    assert run(names_in("dagster.md", tmp_path)["defs"]).passed == {"orders_ok": True}


def test_the_gated_child(tmp_path, shop, instance):
    assets = [dg.AssetSpec(["gold", "orders"]), names_in("gates.md", tmp_path)["revenue"]]
    daemon = Daemon(shop.defs(assets, {"orders_ok": positive("gold.orders")}), instance)
    for rows, released in (BAD, set()), (GOOD, {"revenue"}):
        shop.write("gold.orders", rows)
        instance.report_runless_asset_event(dg.AssetMaterialization(["gold", "orders"]))
        daemon.tick()
        daemon.run(dg.AssetSelection.all_asset_checks())
        assert daemon.tick() == released


def test_the_tagged_column(tmp_path, shop):
    shop.write("gold.dim_customer", "SELECT 1 AS customer_id, 'ada@example.com' AS email")
    defs = shop.defs([names_in("personal-data.md", tmp_path)["customers"]], {"rule": "FROM gold.dim_customer"})
    assert run(defs).rows("rule") == [{"customer_id": 1, "email": "***"}]
