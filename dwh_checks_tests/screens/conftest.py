import pytest

from dwh_checks.evaluation import session
from dwh_checks.evaluation.screens import all_at_once, sorted_joins
from dwh_checks_tests.engines.fixtures import copy_to_spark, spark, stand_in

__all__ = ["copy_to_spark", "spark", "stand_in"]


@pytest.fixture
def cleared(monkeypatch):
    """The names of the checks that screens have cleared. Tiny tables count as large, and are cut into ranges."""
    names, original = [], session.screen_all

    def spy(checks, warehouse):
        found = original(checks, warehouse)
        names.extend(check.name for check in found if found[check].cleared)
        return found

    monkeypatch.setattr(session, "screen_all", spy)
    monkeypatch.setattr(all_at_once, "SMALL_TABLE", 0)
    monkeypatch.setattr(sorted_joins, "KEYS", 2)
    monkeypatch.setattr(sorted_joins, "ROWS", 2)
    monkeypatch.setattr(sorted_joins, "_is_sorted", lambda *_: True)
    return names
