"""The report of `run --html` and `run_checks(html=...)`. The page at its path is also the memory of earlier runs."""

import hashlib
import html
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from dwh_checks.drills.runner import drill
from dwh_checks.evaluation.access.listing import stored_name, tables_without_checks
from dwh_checks.evaluation.result import CheckResult
from dwh_checks.evaluation.scopes.scope import Scope
from dwh_checks.evaluation.session import Session
from dwh_checks.reports.page.coverage import coverage_of
from dwh_checks.reports.page.model import Drilled, Entry, Page, Point, State, Trend
from dwh_checks.reports.page.rendering import render
from dwh_checks.reports.page.trends import Trends
from dwh_checks.reports.storage import Target, exists, read_bytes, write_atomically
from dwh_checks.suite.check import Check

FORMAT_VERSION = 1

_UNFINISHED = "The run has not finished, or the checks could not be run. Its output says why."
_HISTORY = re.compile(rb'<template id="history">([^<]*)</template>')


@dataclass
class _History:
    trends: Trends = field(default_factory=Trends)
    proofs: dict[str, Drilled] = field(default_factory=dict)
    """Without their texts, which may quote a column that is masked later."""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def at(cls, target: Target) -> "_History":
        with suppress(OSError, ValueError, TypeError, LookupError, AttributeError, OverflowError):
            if not (found := _HISTORY.search(read_bytes(target) if exists(target) else b"")):
                return cls()
            data = json.loads(html.unescape(found[1].decode()))
            if data["format"] == FORMAT_VERSION:
                proofs = {key: Drilled(str(verdict), str(day)) for key, (verdict, day) in data["proofs"].items()}
                return cls(Trends.from_json(data), proofs, list(map(str, data["notes"])))
        return cls(notes=["The trends start again: the earlier report could not be read, or is from a newer release."])

    def __str__(self) -> str:
        proofs = {key: proof[:2] for key, proof in self.proofs.items()}
        data = {"format": FORMAT_VERSION, **self.trends.as_json(), "proofs": proofs, "notes": self.notes}
        return json.dumps(data, separators=(",", ":"))


class ReportFile:
    def __init__(self, target: Target, *, prove: bool = False, partition: str | None = None) -> None:
        """Until the run's page is written, the file says that there are no results: an old one may be green."""
        self._target, self._prove, self._partition = target, prove, partition
        with suppress(OSError):  # the last write reports it
            write_atomically(target, render(Page(datetime.now(UTC), notes=[_UNFINISHED]), str(_History.at(target))))

    def page(self, results: Sequence[CheckResult], session: Session, scope: Scope) -> bytes:
        """What to write to the file. The session's engine must still be open."""
        now, warehouse, suite = datetime.now(UTC), session.warehouse, session.suite
        today, keys = f"{now:%Y-%m-%d}", {check: _proof_key(check, session) for check in suite.checks}
        drilled = _drill(session, results, today) if self._prove else {}
        by_table = defaultdict(list)
        for result in results:
            by_table[str(stored_name(result.check.table, warehouse)) if result.check.has_table else ""].append(result)
        coverage = {table: found for table, own in by_table.items() if (found := coverage_of(own, warehouse))}
        unchecked = tables_without_checks(suite, warehouse)

        history = _History.at(self._target)  # as late as can be: another run may have written meanwhile
        history.proofs |= {keys[check]: proof for check, proof in drilled.items()}
        entries = []
        for table, own in by_table.items():
            for result in own:
                partition = self._partition if result.check.partition_by else None
                trend = Trend() if scope.as_of else _add_to_trend(history.trends, result, today, partition)
                proof = history.proofs.get(keys[result.check])
                entries.append(Entry(result, State.of(result), table, partition, proof, trend))
        if not any(check.error for check in suite.checks):  # a broken table file hides the names of its checks
            history.proofs = {key: history.proofs[key] for key in keys.values() if key in history.proofs}
            history.trends.keep_only({_series(check, unit) for check in suite.checks for unit in ("day", "partition")})

        notes, history.notes = history.notes, []
        about = {"Engine": session.engine.name, "Source": session.engine.source, "Catalog": session.settings.catalog}
        about |= {"Partition": self._partition, "Tables as of": scope.as_of}
        return render(Page(now, entries, about, coverage, unchecked, notes, len(suite.checks)), str(history))


def _drill(session: Session, results: Sequence[CheckResult], today: str) -> dict[Check, Drilled]:
    proofs = drill(session, [result.check for result in results], declared=False, gaps=False).checks
    return {
        each.check: Drilled(each.proof, today, each.fault or "", " ".join(filter(None, [*each.hints, each.error])))
        for each in proofs
    }


def _add_to_trend(trends: Trends, result: CheckResult, today: str, partition: str | None) -> Trend:
    """Returns the trend to show."""
    if partition is not None:
        trends.add_partition(name := _series(result.check, "partition"), Point.of(partition, result))
        return Trend(trends.points(name), "partition")
    trend = trends.leading_to(name := _series(result.check, "day"), point := Point.of(today, result))
    trends.add_day(name, point)
    return trend


def _series(check: Check, unit: str) -> str:
    return f"{unit} {check.table} {check.name}"


def _proof_key(check: Check, session: Session) -> str:
    """A proof stands for one rule on one warehouse."""
    table = session.warehouse.tables.locate(check.table)
    parts = (check.fingerprint, str(table), session.settings.catalog, session.engine.source)
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
