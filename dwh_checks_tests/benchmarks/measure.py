"""Contenders take turns, and a run counts only if its verdicts are right."""

import math
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

from . import tables

LONG_RUN_SECONDS = 30  # A run this long is not repeated.


@dataclass(frozen=True)
class Run:
    """`inner_seconds` is the part that a program timed itself. What was not measured is NaN."""

    seconds: float = math.nan
    peak_mib: float = math.nan
    inner_seconds: float = math.nan


@dataclass(frozen=True)
class Contender:
    """`run` raises if the work crashed or came to the wrong verdicts."""

    name: str
    run: Callable[[], Run]


@dataclass
class Bench:
    repeat: int
    scale_down: int
    rejected: list[str] = field(default_factory=list)

    def race(self, *contenders):
        """Print a table, and return each contender's median run: all NaN if any of its runs was rejected."""
        runs = {contender: [] for contender in contenders}
        active = list(contenders)
        for _ in range(self.repeat):
            for contender in list(active):
                try:
                    run = contender.run()
                except Exception as error:
                    self.reject(contender.name, error)
                    runs[contender].clear()
                    active.remove(contender)
                    continue
                print(f"  {contender.name}: {run.seconds:.2f} s", file=sys.stderr)
                runs[contender].append(run)
                if run.seconds > LONG_RUN_SECONDS:
                    active.remove(contender)
        tables.timings([(contender.name, median(own), own) for contender, own in runs.items()])
        return [median(own) for own in runs.values()]

    def reject(self, name, error):
        self.rejected.append(name)
        print(f"\n**Not counted: {name}.**\n\n```\n{type(error).__name__}: {str(error)[:2000]}\n```", flush=True)


def median(runs):
    if not runs:
        return Run()
    return Run(
        statistics.median(run.seconds for run in runs),
        max(run.peak_mib for run in runs),
        statistics.median(run.inner_seconds for run in runs),
    )
