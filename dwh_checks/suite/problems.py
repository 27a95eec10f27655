"""What is wrong with a folder of checks, where, and how to cure it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, order=True)
class Problem:
    path: Path
    line: int
    message: str
    cure: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message} {self.cure}"


class Refusal(Exception):
    """A problem found by code that sees text but not the file that it came from."""

    def __init__(self, message: str, cure: str, line: int = 1) -> None:
        super().__init__(f"{message} {cure}")
        self.message, self.cure, self.line = message, cure, line

    def at(self, path: Path) -> Problem:
        return Problem(path, self.line, self.message, self.cure)


class SuiteError(Exception):
    """The folder cannot be used. Holds every problem in it."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(sorted(problems))
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))
