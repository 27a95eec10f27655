"""A committed list of checks, so that a deleted file does not go unnoticed."""

from collections.abc import Sequence
from pathlib import Path

from dwh_checks.suite.check import Check
from dwh_checks.suite.files import read_text
from dwh_checks.suite.problems import Problem, Refusal, SuiteError

_MAX_BYTES = 10_000_000
_UPDATE = "run dwh-checks lint with --expect and --update"


def listing(checks: Sequence[Check]) -> str:
    return "".join(sorted(f"{_entry(check)}\n" for check in checks))


def missing(path: Path, checks: Sequence[Check]) -> list[Problem]:
    present = {_entry(check).lower() for check in checks}
    return [
        Problem(path, line, f"The check {entry} is gone.", f"Restore its file, or {_UPDATE}.")
        for entry, line in _entries(path).items()
        if entry.lower() not in present
    ]


def unlisted(path: Path, checks: Sequence[Check]) -> list[Problem]:
    listed = {entry.lower() for entry in _entries(path)}
    return [
        Problem(check.path, 1, f"The check is not in {path}.", f"To add it, {_UPDATE}.")
        for check in checks
        if _entry(check).lower() not in listed
    ]


def _entry(check: Check) -> str:
    return f"{check.table}/{check.name}"


def _entries(path: Path) -> dict[str, int]:
    cure = f"To write it, {_UPDATE}."
    try:
        lines = [line.strip() for line in read_text(path, _MAX_BYTES).split("\n")]
    except Refusal as refusal:
        raise SuiteError([Problem(path, refusal.line, refusal.message, cure)]) from None
    if entries := {line: number for number, line in enumerate(lines, 1) if line and not line.startswith("#")}:
        return entries
    raise SuiteError([Problem(path, 1, "The list names no check.", cure)])
