"""Finding one's way in a sqlglot tree, of any dialect."""

from collections.abc import Iterator

from sqlglot import exp


def line_of(node: exp.Expr) -> int:
    """The line of the node's first name or literal, or else that of the nearest part around it."""
    lines = [part.meta["line"] for part in node.walk() if "line" in part.meta]
    return min(lines) if lines else line_of(node.parent) if node.parent else 1


def ancestors(node: exp.Expr) -> Iterator[exp.Expr]:
    while (parent := node.parent) is not None:
        yield (node := parent)
