"""Screens: cheaper queries that prove a pass, or show where the check's own query must look.

Each module here has `screen(check, warehouse)`, which gives a `Screen` or None. The first by name to give one is used.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from dwh_checks.suite.sql.tables import TableName

Places = Sequence[int | None]
Suspects = Mapping[TableName, str]
"""Conditions on tables. For the rows that they leave out, the rule is FALSE."""


class Screen(NamedTuple):
    """`SELECT hits FROM source` gives 0 only if the rule is FALSE, and not NULL, for every row or group."""

    source: str = ""
    """Screens with the same source share a scan."""
    hits: str = "COUNT(*)"
    null_counter: str = "0"
    """For a constraint, an aggregate for the rows that NULL lets pass. They are counted, and are not hits."""
    among: str | None = None
    """A condition that every counted row meets. The scan drops the other rows first."""
    is_cheap: bool = False
    """It shares a statement with its table's other cheap ones, and binds only if the check's own query does."""
    failing: str | None = None
    """An aggregate for those of the hits that fail, if each is one row of the check's result."""
    queries: tuple[str, ...] = ()
    """In place of a source: any row that these return is a hit. Their columns are all computed."""
    suspects: Callable[[Places], Suspects] | None = None
    """If set, each row of the source is a hit, and has a whole number `place`. This says which rows those stand for."""
