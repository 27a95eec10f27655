"""What a drill found."""

from dataclasses import dataclass, field
from enum import StrEnum

from dwh_checks.evaluation.result import Row
from dwh_checks.suite.check import Check
from dwh_checks.suite.declared import DeclaredFault
from dwh_checks.suite.sql.tables import TableName


class Proof(StrEnum):
    PROVEN = "proven"
    PARTIAL = "partial"
    UNPROVEN = "unproven"


@dataclass(frozen=True)
class ArmProof:
    """One top-level OR arm of a rule."""

    sql: str
    fault: str | None = None
    """The planted fault that it flagged. None for a dead arm."""
    ruled_out: bool = False
    """It is dead only because a constraint of the table forbids what it looks for."""


@dataclass(frozen=True)
class CheckProof:
    check: Check
    proof: Proof
    arms: list[ArmProof] = field(default_factory=list)
    flagged_row: Row | None = None
    hints: list[str] = field(default_factory=list)
    error: str | None = None
    """Why the drill could not be run. Such a check is unproven."""
    fault: str | None = None
    """The planted fault that gave `flagged_row`."""

    @property
    def name(self) -> str:
        return self.check.name

    @property
    def table(self) -> str:
        return str(self.check.table)

    @property
    def needs_work(self) -> bool:
        """False for a proven check, and for one whose only dead arms repeat a constraint."""
        repeats = sum(arm.ruled_out for arm in self.arms)
        return self.proof == Proof.UNPROVEN or len(self.hints) > repeats


@dataclass(frozen=True)
class DeclaredResult:
    fault: DeclaredFault
    caught: bool
    findings: list[str]
    """What each named check made of it."""
    error: str | None = None

    @property
    def name(self) -> str:
        return self.fault.name


@dataclass(frozen=True)
class Survivor:
    """A plausible fault that no check notices."""

    table_name: TableName
    column: str | None
    fault: str
    file_name: str
    check_file: str
    """A check that would notice it."""
    weight: float

    @property
    def table(self) -> str:
        return str(self.table_name)


@dataclass(frozen=True)
class DrillReport:
    checks: list[CheckProof]
    declared: list[DeclaredResult]
    survivors: list[Survivor]
    """Most worth acting on first."""
    notes: list[str] = field(default_factory=list)
