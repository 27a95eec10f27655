"""The clauses and operators that every engine spells and means alike."""

import re

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect as Grammar
from sqlglot.transforms import eliminate_qualify

from dwh_checks.dialects.translation.unknown import Unknown
from dwh_checks.dialects.translation.vocabulary import Vocabulary
from dwh_checks.dialects.trees import line_of

INTERVAL = re.compile(r"(-?[0-9]+)(?: (year|month|week|day|hour|minute|second)s?)?", re.IGNORECASE)

_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.NullSafeEQ, exp.NullSafeNEQ)
_SET_OPERATIONS = (exp.Union, exp.Except, exp.Intersect)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.IntDiv)
_TESTS = (exp.Predicate, exp.RegexpLike, exp.RegexpFullMatch, exp.Escape)
LISTED: dict[type[exp.Expr], str] = {
    exp.Select: "with_ distinct expressions from_ joins where group having windows qualify order limit offset",
    **dict.fromkeys(_SET_OPERATIONS, "with_ this expression distinct order limit"),
    **dict.fromkeys((exp.From, exp.Where, exp.Having, exp.Qualify, exp.Exists, exp.Paren, exp.Not, exp.Neg), "this"),
    **dict.fromkeys((exp.With, exp.Order, exp.Tuple), "expressions"),
    **dict.fromkeys((exp.CTE, exp.Subquery, exp.Alias), "this alias"),
    **dict.fromkeys((exp.Limit, exp.Offset), "expression"),
    **dict.fromkeys((exp.Distinct, exp.Star, exp.Null), ""),
    **dict.fromkeys((exp.Literal, exp.Boolean), "this"),
    **dict.fromkeys((*_COMPARISONS, exp.And, exp.Or, exp.Add, exp.Sub, exp.Mul, exp.Is, exp.Filter), "this expression"),
    exp.Table: "this db catalog alias joins",
    exp.TableAlias: "this columns",
    exp.Column: "this table db catalog",
    exp.Join: "this side kind on using",
    exp.Group: "expressions all",
    exp.Values: "expressions alias",
    exp.In: "this expressions query",
    exp.Between: "this low high",
    exp.Case: "this ifs default",
    exp.If: "this true false",
    exp.Window: "this alias over partition_by order spec",
    exp.WindowSpec: "kind start start_side end end_side",
}
"""Each kind of node, with the parts that it may have."""
# Declared faults and example rows are written as these. They become overlays, and are never run.
_CHANGES: dict[type[exp.Expr], str] = {
    exp.Update: "this expressions where with_",
    exp.Delete: "this where with_",
    exp.Insert: "this expression by_name with_",
    exp.Schema: "this expressions",
}


def prepared(tree: exp.Expr, target: Vocabulary) -> exp.Expr:
    """The tree with one form for what sqlglot has several for, and without a QUALIFY that the engine lacks."""
    for number, node in enumerate(reversed(list(tree.walk()))):
        match node:
            case exp.RawString():
                node.replace(exp.Literal.string(node.name))
            case exp.Like() | exp.ILike() | exp.Is() if node.args.pop("negate", None):
                whole = node.parent if isinstance(node.parent, exp.Escape) else node
                whole.replace(negation := exp.Not())
                negation.set("this", whole)
            case exp.Subquery(parent=exp.From() | exp.Join()) if not node.alias and isinstance(node.this, exp.Query):
                node.set("alias", exp.TableAlias(this=exp.to_identifier(f"_rows_{number}")))
            case exp.Join(kind="SEMI" | "ANTI", side="LEFT"):
                node.set("side", None)
            case exp.Add(parent=exp.Sub() | exp.Mul(), arg_key="expression"):  # INTERVAL 1 DAY 2 HOURS
                node.replace(exp.paren(node))
            case exp.Select() if node.args.get("qualify") and "QUALIFY" not in target.clauses:
                plain = _without_qualify(node)
                tree = plain if node is tree else tree
                node.replace(plain)
    return tree


def interval(node: exp.Interval) -> str | None:
    """None unless it is a whole number of one unit."""
    found = INTERVAL.fullmatch(f"{node.name} {node.text('unit')}") if isinstance(node.this, exp.Literal) else None
    if not found:
        return None
    count, unit = int(found[1]), found[2].upper()
    return f"INTERVAL '{count * 7}' DAY" if unit == "WEEK" else f"INTERVAL '{count}' {unit}"


def refuse_unlisted(node: exp.Expr, target: Vocabulary, grammar: Grammar) -> None:
    parts = LISTED.get(type(node), _CHANGES.get(type(node)))
    if parts is None:
        raise Unknown.of(node, grammar)
    for key, value in node.args.items():
        if value and key not in parts.split():
            raise Unknown.of(node, grammar, f"the {key.strip('_').upper().replace('_', ' ')} in ")
    if (clause := _optional_clause(node)) and clause not in target.clauses:
        raise Unknown(clause, line_of(node))
    if isinstance(node, exp.In) and node.args.get("query") and not _null_is_false(node):
        raise Unknown.of(node, grammar, "the value of ")
    is_looked_up = isinstance(node.parent, exp.In) and node.parent.args.get("query")
    if isinstance(node, exp.Tuple) and not (is_looked_up or isinstance(node.parent, exp.Values)):
        raise Unknown.of(node, grammar, "the row ")


def refuse_unclear_order(node: exp.Expr) -> None:
    """Engines bind these in different orders."""
    operands = list(node.iter_expressions()) if isinstance(node, exp.Binary | exp.Between | exp.In) else []
    operands = operands[:1] if isinstance(node, exp.In) else operands
    is_test = isinstance(node, _TESTS) and not isinstance(node, exp.Escape) and not isinstance(node.parent, exp.Update)
    if is_test and any(isinstance(each, (*_TESTS, exp.Not)) and not isinstance(each, exp.Exists) for each in operands):
        raise Unknown("a comparison of a comparison without brackets", line_of(node))
    if isinstance(node, exp.DPipe) and any(isinstance(each, _ARITHMETIC) for each in node.flatten(unnest=False)):
        raise Unknown("|| beside arithmetic without brackets", line_of(node))
    if isinstance(node, _ARITHMETIC) and any(isinstance(each, exp.DPipe) for each in operands):
        raise Unknown("|| beside arithmetic without brackets", line_of(node))
    if isinstance(node, exp.Join) and node.side in ("RIGHT", "FULL") and node.parent:
        earlier = node.parent.args["joins"][: node.index]
        if any(not (join.args.get("on") or join.args.get("using")) for join in earlier):
            raise Unknown(f"a {node.side} JOIN after a comma or a CROSS JOIN", line_of(node))


def _optional_clause(node: exp.Expr) -> str | None:
    if isinstance(node, exp.Join) and node.kind not in ("", "INNER", "OUTER", "CROSS"):
        return f"{node.kind} JOIN"
    return "GROUP BY ALL" if isinstance(node, exp.Group) and node.args.get("all") else None


def _null_is_false(test: exp.In) -> bool:
    """True where NULL does what FALSE does. Engines differ on which of them a lookup gives if it meets a NULL."""
    node: exp.Expr = test
    while isinstance(node.parent, exp.Paren):
        node = node.parent
    if isinstance(node.parent, exp.Not) and not isinstance(test.this, exp.Tuple):
        node = node.parent
    while isinstance(node.parent, exp.Paren | exp.And | exp.Or):
        node = node.parent
    match node.parent:
        case exp.Where() | exp.Having() | exp.Join():
            return True
        case exp.Anonymous(expressions=[_, exp.Boolean(this=False)]):
            return node.parent.name.upper() == "COALESCE"
    return isinstance(node.parent, exp.If) and node.arg_key == "this"


def _without_qualify(select: exp.Select) -> exp.Expr:
    """sqlglot's rewrite filters last, reads a name as the SELECT's own first, and shows its windows in a star."""
    read = {column.name.lower() for value in select.expressions if value.alias for column in value.find_all(exp.Column)}
    is_unclear = any(value.alias.lower() in read for value in select.expressions) or (select.is_star and select.parent)
    if is_unclear or any(select.args.get(clause) for clause in ("distinct", "limit", "offset")):
        raise Unknown("this QUALIFY", line_of(select.args["qualify"]))
    return eliminate_qualify(select.copy())
