"""A folder of SQL files becomes Dagster asset checks. Each name is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

from dwh_checks.collector import collector_paused

if TYPE_CHECKING:
    from dwh_checks.api import audit_load as audit_load
    from dwh_checks.api import drill_checks as drill_checks
    from dwh_checks.api import run_checks as run_checks
    from dwh_checks.audit.outcome import Audit as Audit
    from dwh_checks.audit.outcome import LoadRefused as LoadRefused
    from dwh_checks.engines.protocol import EngineError as EngineError
    from dwh_checks.evaluation.result import CheckResult as CheckResult
    from dwh_checks.orchestration.attaching.gate_warnings import GateWarning as GateWarning
    from dwh_checks.orchestration.automation.channels.base import Alert as Alert
    from dwh_checks.orchestration.automation.channels.base import Channel as Channel
    from dwh_checks.orchestration.automation.channels.mail import Mail as Mail
    from dwh_checks.orchestration.automation.channels.slack import Slack as Slack
    from dwh_checks.orchestration.component import SqlChecksComponent as SqlChecksComponent
    from dwh_checks.orchestration.definitions import with_sql_checks as with_sql_checks
    from dwh_checks.orchestration.gating.conditions import upstream_checks_passed as upstream_checks_passed
    from dwh_checks.orchestration.warehouses.postgres import PostgresResource as PostgresResource
    from dwh_checks.reports.evidence import EvidenceWithheld as EvidenceWithheld
    from dwh_checks.reports.text import explain as explain
    from dwh_checks.suite.problems import SuiteError as SuiteError

_MODULES = {
    "Alert": "orchestration.automation.channels.base",
    "Channel": "orchestration.automation.channels.base",
    "Audit": "audit.outcome",
    "CheckResult": "evaluation.result",
    "EngineError": "engines.protocol",
    "EvidenceWithheld": "reports.evidence",
    "GateWarning": "orchestration.attaching.gate_warnings",
    "LoadRefused": "audit.outcome",
    "Mail": "orchestration.automation.channels.mail",
    "Slack": "orchestration.automation.channels.slack",
    "PostgresResource": "orchestration.warehouses.postgres",
    "SqlChecksComponent": "orchestration.component",
    "SuiteError": "suite.problems",
    "audit_load": "api",
    "drill_checks": "api",
    "explain": "reports.text",
    "run_checks": "api",
    "upstream_checks_passed": "orchestration.gating.conditions",
    "with_sql_checks": "orchestration.definitions",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with collector_paused():
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    """`dg` finds the component by this."""
    return __all__
