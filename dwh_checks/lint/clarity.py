"""Advice for checks whose failure would tell the person on call too little."""

from collections.abc import Iterator

from sqlglot import exp

from dwh_checks.dialects.trees import line_of
from dwh_checks.lint.findings import Advice
from dwh_checks.suite.check import Check
from dwh_checks.suite.sql import shape


def no_sentence(check: Check) -> Iterator[Advice]:
    if not check.description:
        cure = "Start the file with a comment that states the rule."
        yield Advice("no sentence", "The check has no sentence.", cure)


def only_the_key(check: Check, tree: exp.Expr) -> Iterator[Advice]:
    """None of the values that the rule judges is in the result. A value that is only tested for NULL says nothing."""
    if not isinstance(tree, exp.Select) or not (clause := shape.deciding_filter(tree)):
        return
    shown = [column.unalias() for column in tree.expressions]
    if not shown or tree.is_star or not all(isinstance(column, exp.Column | exp.Literal) for column in shown):
        return
    names = {name.lower() for name in (*tree.named_selects, *(column.name for column in shown), *check.mask)}
    totals = [node for node in shape.own_nodes(clause) if isinstance(node, exp.AggFunc | exp.Window)]
    columns = [column for column in clause.find_all(exp.Column) if not isinstance(column.parent, exp.Is)]
    if len(shown) == 1 or all(column.name.lower().endswith(("id", "key")) for column in shown):
        judged = totals[:1] or ([] if any(column.name.lower() in names for column in columns) else columns)
        if own := [node for node in judged if node.parent_select is tree] or judged[-1:]:
            message = "The query selects only the key, and none of the values that break the rule."
            cure = f"Also select {check.query.write(own[0])}, so that a failing row explains itself."
            yield Advice("only the key in its rows", message, cure, line_of(tree.expressions[0]))
