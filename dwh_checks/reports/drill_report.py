"""A drill's findings, for the terminal and as JSON."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from textwrap import indent
from typing import Any

import click

from dwh_checks.drills.report import CheckProof, DeclaredResult, DrillReport, Proof, Survivor
from dwh_checks.reports.terminal import heading
from dwh_checks.reports.values import printable, show_row
from dwh_checks.words import counted, some

SHOWN = 10
"""Of the survivors, and of the tables that have no check."""
_COLOURS = {Proof.PROVEN: "green", Proof.ENFORCED: "green", Proof.PARTIAL: "yellow", Proof.UNPROVEN: "red"}


def drill_text(report: DrillReport, seconds: float) -> str:
    """What needs work comes last, so that it stays on the screen."""
    proofs = {level: [_proof(proof) for proof in report.checks if proof.proof == level] for level in Proof}
    blocks = [
        "\n".join([*proofs[Proof.PROVEN], *proofs[Proof.ENFORCED]]),
        *_gaps(report),
        *map(_declared, report.declared),
        *proofs[Proof.PARTIAL],
        *proofs[Proof.UNPROVEN],
        *(printable(note) for note in report.notes),
    ]
    return "\n\n".join(filter(None, [*blocks, f"{click.style(_summary(report), bold=True)} ({seconds:.1f} s)"]))


def drill_json(report: DrillReport) -> dict[str, Any]:
    def pick(item: object, names: str) -> dict[str, Any]:
        return {name: getattr(item, name) for name in names.split()}

    return {
        "checks": [
            pick(proof, "name table proof fault rows flagged_row hints error")
            | {"fingerprint": proof.check.fingerprint, "arms": [asdict(arm) for arm in proof.arms]}
            for proof in report.checks
        ],
        "declared": [pick(result, "name caught enforced findings error") for result in report.declared],
        "survivors": [
            pick(survivor, "table column fault line reason table_file dismissal file_name check_file")
            for survivor in report.survivors
        ],
        **pick(report, "faults_tried unchecked_tables notes"),
    }


def _summary(report: DrillReport) -> str:
    counts, gaps = Counter(proof.proof for proof in report.checks), len(report.survivors)
    levels = ", ".join(f"{counts[level]:,} {level}" for level in Proof if counts[level])
    parts = [f"{counted(len(report.checks), 'check')}: {levels}."]
    if report.declared:
        parts += [f"Declared faults caught: {sum(each.caught for each in report.declared)} of {len(report.declared)}."]
    if report.faults_tried:
        more = f" (the first {SHOWN} are above; --json has all)" if gaps > SHOWN else ""
        parts += [f"Faults that no check notices: {gaps:,} of {report.faults_tried:,} faults tried{more}."]
    return " ".join(parts)


def _proof(proof: CheckProof) -> str:
    lines = [f"planted{' in made rows' if proof.rows == 'made' else ''}: {proof.fault}"] if proof.fault else []
    lines += [f"flagged: {show_row(proof.flagged_row)}"] if proof.flagged_row else []
    lines += [*proof.hints, *([f"The drill could not be run: {proof.error}"] if proof.error else [])]
    where = f"on {proof.table}{'' if proof.proof == Proof.PROVEN else f' ({proof.check.location})'}"
    return _block(heading(proof.proof, _COLOURS[proof.proof], proof.name, where), lines)


def _declared(result: DeclaredResult) -> str:
    label = "caught" if result.caught else "enforced" if result.enforced else "error" if result.error else "escaped"
    title = heading(label, "red" if result.needs_work else "green", result.name, f"({result.fault.path})")
    return _block(title, [*result.findings, result.error or ""])


def _gaps(report: DrillReport) -> Iterator[str]:
    if shown := report.survivors[:SHOWN]:
        yield "\n".join(map(_survivor, shown))
        yield printable(f"To dismiss one for good, put a line such as '{shown[-1].dismissal}' atop its table file.")
    if tables := report.unchecked_tables:
        yield printable(f"These tables have no check of their own: {some(tables, SHOWN)}.")


def _survivor(survivor: Survivor) -> str:
    place = f"in {survivor.table}{f'.{survivor.column}' if survivor.column else ''}"
    advice = f"{place}. To notice it, add to {survivor.table_file or 'a table file'}:"
    return _block(heading("survivor", "cyan", survivor.fault, advice), [survivor.line, survivor.reason])


def _block(title: str, lines: list[str]) -> str:
    body = printable("\n".join(filter(None, lines)), keep="\n")
    return f"{title}\n{indent(body, '  ')}"
