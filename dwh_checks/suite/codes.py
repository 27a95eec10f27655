"""The columns that checks treat as codes, so that a file's `1234` is not taken for the listed `01234`."""

import re
from collections.abc import Iterable, Iterator

from sqlglot import exp

from dwh_checks.suite.check import Check

_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")


def code_columns(checks: Iterable[Check]) -> set[str]:
    """The lower-case names of the columns that are compared with text which is not a plain number."""
    return {name for check in checks if check.query.tree for name in _code_columns(check, check.query.tree)}


def _code_columns(check: Check, tree: exp.Expr) -> Iterator[str]:
    listed = {
        name.lower()
        for codes in check.lists
        for name, cells in zip(codes.columns, zip(*codes.rows, strict=True), strict=False)
        if any(map(_is_code, cells))
    }
    yield from listed
    for comparison in tree.find_all(exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In):
        sides = (side.unnest() for side in comparison.iter_expressions())
        values = [
            value.unalias() for side in sides for value in (side.selects if isinstance(side, exp.Query) else [side])
        ]
        names = {value.name.lower() for value in values if isinstance(value, exp.Column)}
        if names & listed or any((v.is_string and _is_code(v.name)) or (v.is_star and listed) for v in values):
            yield from names


def _is_code(text: str | None) -> bool:
    return bool(text and not _NUMBER.fullmatch(text))
