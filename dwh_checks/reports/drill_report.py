"""A drill's findings, for the terminal and as JSON."""

from collections import Counter
from dataclasses import asdict
from textwrap import indent
from typing import Any

import click

from dwh_checks.drills.report import CheckProof, DeclaredResult, DrillReport, Proof, Survivor
from dwh_checks.reports.terminal import heading
from dwh_checks.reports.values import printable, show_row

SURVIVORS_SHOWN = 10
_COLOURS = {Proof.PROVEN: "green", Proof.PARTIAL: "yellow", Proof.UNPROVEN: "red"}


def drill_text(report: DrillReport, seconds: float) -> str:
    """What needs work comes last, so that it stays on the screen."""
    proven = [_proof(proof) for proof in report.checks if proof.proof == Proof.PROVEN]
    others = [
        _proof(proof) for level in (Proof.PARTIAL, Proof.UNPROVEN) for proof in report.checks if proof.proof == level
    ]
    survivors = [_survivor(survivor) for survivor in report.survivors[:SURVIVORS_SHOWN]]
    counts = Counter(proof.proof for proof in report.checks)
    summary = f"{len(report.checks):,} check{'s' * (len(report.checks) != 1)}: "
    summary += ", ".join(f"{counts[level]:,} {level}" for level in Proof if counts[level]) + "."
    if report.declared:
        summary += (
            f" Declared faults caught: {sum(result.caught for result in report.declared)} of {len(report.declared)}."
        )
    summary += f" Faults that no check notices: {len(report.survivors):,}"
    summary += (
        f" (the first {SURVIVORS_SHOWN} are above; --json has all)." if len(survivors) < len(report.survivors) else "."
    )
    blocks = ["\n".join(proven), *survivors, *map(_declared, report.declared), *others, *report.notes]
    return "\n\n".join(filter(None, [*blocks, f"{click.style(summary, bold=True)} ({seconds:.1f} s)"]))


def drill_json(report: DrillReport) -> dict[str, Any]:
    def pick(item: object, names: str) -> dict[str, Any]:
        return {name: getattr(item, name) for name in names.split()}

    return {
        "checks": [
            pick(proof, "name table proof fault flagged_row hints error")
            | {"fingerprint": proof.check.fingerprint, "arms": [asdict(arm) for arm in proof.arms]}
            for proof in report.checks
        ],
        "declared": [pick(result, "name caught findings error") for result in report.declared],
        "survivors": [pick(survivor, "table column fault file_name check_file") for survivor in report.survivors],
        "notes": report.notes,
    }


def _proof(proof: CheckProof) -> str:
    lines = [f"planted: {proof.fault}"] if proof.fault else []
    lines += [f"flagged: {show_row(proof.flagged_row)}"] if proof.flagged_row else []
    lines += [*proof.hints, *([f"The drill could not be run: {proof.error}"] if proof.error else [])]
    where = f"on {proof.table}" + f" ({proof.check.path})" * (proof.proof != Proof.PROVEN)
    return _block(heading(proof.proof, _COLOURS[proof.proof], proof.name, where), lines)


def _declared(result: DeclaredResult) -> str:
    label, colour = ("caught", "green") if result.caught else ("error" if result.error else "escaped", "red")
    return _block(heading(label, colour, result.name, f"({result.fault.path})"), [*result.findings, result.error or ""])


def _survivor(survivor: Survivor) -> str:
    place = f"in {survivor.table}{f'.{survivor.column}' if survivor.column else ''}"
    title = heading("survivor", "cyan", survivor.fault, f"{place}. To notice it, add {survivor.file_name}:")
    return _block(title, [survivor.check_file.strip()])


def _block(title: str, lines: list[str]) -> str:
    body = printable("\n".join(filter(None, lines)), keep="\n")
    return f"{title}\n{indent(body, '  ')}"
