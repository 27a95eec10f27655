"""Automation conditions, which carry a gate from one run to the next."""

from functools import cache
from typing import Any

import dagster as dg

GATE = "upstream_checks_passed"


def upstream_checks_passed() -> dg.AutomationCondition[Any]:
    """True once every blocking check on the asset's parents has passed on their latest load.

    Use it as `dg.AutomationCondition.eager() & upstream_checks_passed()`.
    """
    # Dagster's all_deps_blocking_checks_passed() is true if any one of the parent's partitions has passed.
    # Asking what holds the asset makes one bad partition enough.
    when = dg.AutomationCondition
    red, green, not_green = (
        when.any_checks_match(condition, blocking_only=True)
        for condition in (when.check_failed(), when.check_passed(), ~when.check_passed())
    )
    unjudged = (not_green & ~when.missing()).with_label("latest load has not passed")
    about_to_load = (when.will_be_requested() & (green | not_green)).with_label("about to be loaded and checked")
    parent = when.any_deps_match(red | unjudged | about_to_load)
    # An external table holds data even if Dagster has never seen a load of it.
    external = when.any_deps_match(not_green).ignore(dg.AssetSelection.all())
    # A view shows its tables' rows as soon as they are loaded.
    behind_a_view = parent.resolve_through_virtual() | external.resolve_through_virtual()
    return (~(parent | external | behind_a_view)).with_label(GATE)


@cache
def after_each_load(partitioned: bool) -> dg.AutomationCondition[Any]:
    """For a check on an asset that no run of this code location loads."""
    when = dg.AutomationCondition
    due: dg.AutomationCondition[Any] = when.any_deps_match(when.newly_updated()).since(when.newly_requested())
    if not partitioned:  # With partitions, this would start a run for each day of history.
        due |= when.missing()
    return (due & ~when.any_deps_in_progress() & ~when.in_progress()).with_label("after_each_load")
