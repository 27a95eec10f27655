"""The search for a fault that each arm flags."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from dwh_checks.drills import slices
from dwh_checks.drills.fault import Fault
from dwh_checks.drills.faults import derived_faults
from dwh_checks.drills.slices import Slice
from dwh_checks.drills.subject import Arm, Subject
from dwh_checks.drills.trials import breaks_a_constraint, planted, rises
from dwh_checks.engines.protocol import EngineError, TimeLimitError
from dwh_checks.evaluation.warehouse import Warehouse

# How many faults to try for an arm, statement by statement. Most arms flag the first.
_ON_A_SMALL_SLICE = (2, 8, 24, 48, 64, 64, 64)
_ON_A_LARGE_SLICE = (4, 12, 24, 24, 32, 32)
_ON_WHOLE_TABLES = (2, 6, 12)
_MAX_TRIALS = 64


@dataclass
class Search:
    """A fault counts only on a slice where the whole rule returns nothing, so that it is the cause of any row."""

    subject: Subject
    warehouse: Warehouse
    found: dict[Arm, tuple[Slice, Fault]] = field(default_factory=dict)
    ruled_out: set[Arm] = field(default_factory=set)
    """Arms that flagged a fault which breaks a constraint."""
    green: Slice | None = None
    """The first slice on which the rule returns nothing."""

    def run(self) -> None:
        faults = {arm: derived_faults(arm) for arm in self.subject.arms}
        for cut, rounds in self._slices():
            try:
                self._try(cut, rounds, {arm: list(filter(cut.can_hold, faults[arm])) for arm in self._open()})
            except EngineError as error:
                if cut.is_whole or isinstance(error, TimeLimitError) or self.green:
                    raise

    def _open(self) -> list[Arm]:
        return [arm for arm in self.subject.arms if arm not in self.found]

    def _slices(self) -> Iterator[tuple[Slice, tuple[int, ...]]]:
        for cut in slices.small_slices(self.subject, self.warehouse):
            if not self.green:
                yield cut, _ON_A_SMALL_SLICE
        row_by_row = len(self.subject.tables) == 1 and not self.subject.compares_rows
        if set(self._open()) - self.ruled_out and not (self.green and row_by_row):
            yield slices.large_slice(self.subject, self.warehouse), _ON_A_LARGE_SLICE
        if not self.green:
            yield slices.whole_tables(self.subject, self.warehouse), _ON_WHOLE_TABLES

    def _try(self, cut: Slice, rounds: tuple[int, ...], faults: dict[Arm, list[Fault]]) -> None:
        check, start = self.subject.check, 0
        baseline = planted(check.rule, check, cut, (), self.warehouse)
        if not cut.is_whole:  # any rule passes on an empty slice, so that is as good as red
            no_rows = f"SELECT COUNT(*) FROM {cut.sources[self.subject.driver]} HAVING COUNT(*) = 0"
            baseline = f"SELECT 1 FROM (\n{baseline}\n) AS _rows UNION ALL {no_rows}"
        for number, size in enumerate(rounds):
            arms = [arm for arm in self._open() if number < 3 or arm not in self.ruled_out]
            trials = [(arm, fault) for arm in arms for fault in faults[arm][start : start + size]]
            start += size
            for offset in range(0, len(trials), _MAX_TRIALS):
                batch = trials[offset : offset + _MAX_TRIALS]
                pairs = [(baseline, planted(arm.query, check, cut, fault, self.warehouse)) for arm, fault in batch]
                counted = rises(cut, pairs, self.warehouse)
                if any(pair[0] for pair in counted if pair):
                    return
                self.green = self.green or (cut if any(counted) else None)
                self._keep(cut, [trial for trial, pair in zip(batch, counted, strict=True) if pair and pair[1]])

    def _keep(self, cut: Slice, flagged: list[tuple[Arm, Fault]]) -> None:
        for arm, fault in flagged:
            if arm not in self.found:
                if breaks_a_constraint(cut, fault, self.warehouse):
                    self.ruled_out.add(arm)
                else:
                    self.found[arm] = (cut, fault)
