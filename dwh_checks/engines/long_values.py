"""A long value is shown as its beginning and its length."""

MAX_VALUE_LENGTH = 1000


class Abridged(str):
    """Stands for a longer value, and is never cut again."""


def abridged(beginning: str, length: int) -> Abridged:
    return Abridged(f"{beginning[:MAX_VALUE_LENGTH]}… ({length:,} characters)")
