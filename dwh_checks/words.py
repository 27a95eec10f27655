"""Counts and lists, as every message writes them."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    """
    >>> counted(1, "check"), counted(1200, "check")
    ('1 check', '1,200 checks')
    """
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def rows(number: int) -> str:
    return counted(number, "row")


def some(names: Sequence[str], most: int = 5) -> str:
    """
    >>> some("ab", 2), some("abcd", 2)
    ('a, b', 'a, b and 2 more')
    """
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
