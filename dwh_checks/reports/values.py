"""Values from a table, shown truly."""

import json
import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from dwh_checks.evaluation.result import Row

_PLAIN = {str, int, bool, type(None)}


def show(value: Any) -> str:
    """One line of printable text. Text that could be mistaken for something else is put in quotes.

    >>> [show(value) for value in (None, "", "NULL", " a", "a\\tb", 2**53 + 1, [1, None])]
    ['NULL', "''", "'NULL'", "' a'", 'a\\\\tb', '9007199254740993', '[1, null]']
    """
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return printable(f"'{value}'" if value in ("", "NULL") or value != value.strip() else value)
    plain = jsonable(value)
    return printable(plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False))


def printable(text: str, keep: str = "") -> str:
    """Control and invisible characters become their escapes, except those in `keep`."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() or letter in keep else ascii(letter)[1:-1] for letter in text)


def jsonable(value: Any) -> Any:
    """JSON's own types where they hold the value exactly, and else text."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if isinstance(value, dict):
        return {
            key if type(key) is str else str(jsonable(key)): item if type(item) in _PLAIN else jsonable(item)
            for key, item in value.items()
        }
    if isinstance(value, (list, tuple)):
        return [jsonable(item) for item in value]
    if isinstance(value, bytes | bytearray):
        return f"0x{value.hex()}"
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def show_row(row: Row) -> str:
    return ", ".join(f"{printable(name)}={show(value)}" for name, value in row.items())


def text_table(rows: Sequence[Row]) -> str:
    """Aligned columns in plain text. No value is wrapped or cropped."""
    lines = [[printable(name) for name in rows[0]], *([show(value) for value in row.values()] for row in rows)]
    widths = [min(60, max(map(len, column))) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
