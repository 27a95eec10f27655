"""A query as text and as a syntax tree."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import sqlglot
from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ErrorLevel, ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from dwh_checks.suite.problems import Refusal

_AGGREGATES = {name for kind in exp.ALL_FUNCTIONS if issubclass(kind, exp.AggFunc) for name in kind.sql_names()} | {
    *("LIST", "COLLECT_LIST", "COLLECT_SET", "MEAN", "EVERY", "BOOL_AND", "BOOL_OR", "COUNTIF", "ARGMAX", "ARGMIN"),
    *("QUANTILE_CONT", "QUANTILE_DISC", "PERCENTILE", "PERCENTILE_APPROX", "BIT_AND", "BIT_OR", "BIT_XOR"),
}
_SAME_LANGUAGE = {"spark", "databricks"}

# sqlglot logs each guess that it makes. We turn those into problems with a file and a line.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Query:
    """The text is what runs. The tree is for reading it, and is None where sqlglot cannot parse it."""

    text: str
    dialect: str

    @cached_property
    def tokens(self) -> list[Token]:
        return Dialect.get_or_raise(self.dialect).tokenize(self.text)

    @property
    def tree(self) -> exp.Expr | None:
        return self._parsed if isinstance(self._parsed, exp.Expr) else None

    @property
    def syntax_error(self) -> Refusal | None:
        return self._parsed if isinstance(self._parsed, Refusal) else None

    @cached_property
    def _parsed(self) -> exp.Expr | Refusal:
        try:
            tree = Dialect.get_or_raise(self.dialect).parser().parse(_keep_calls(self.tokens), self.text)[0]
        except ParseError as error:
            where = error.errors[0] if error.errors else {}
            near = f" near {where['highlight'][:40]!r}" if where.get("highlight") else ""
            return Refusal(f"sqlglot cannot parse the SQL{near}.", "Look for a typo.", where.get("line") or 1)
        except Exception:  # sqlglot's function builders raise anything on odd arguments
            tree = None
        return tree or Refusal("sqlglot cannot parse the SQL.", "Look for a typo.")

    def edited(self, edit: Callable[[exp.Expr], object]) -> "Query":
        """The query after `edit` has changed a copy of its tree in place."""
        assert self.tree is not None
        tree = self.tree.copy()
        edit(tree)
        return Query(self.write(tree), self.dialect)

    def write(self, node: exp.Expr) -> str:
        return node.sql(self.dialect, comments=False, unsupported_level=ErrorLevel.IGNORE)

    def translated(self, dialect: str) -> "Query":
        """The same query for another engine.

        >>> Query("SELECT `a b` FROM t WHERE x <=> y", "databricks").translated("duckdb").text
        'SELECT "a b" FROM t WHERE x IS NOT DISTINCT FROM y'
        """
        if dialect == self.dialect or {dialect, self.dialect} == _SAME_LANGUAGE:
            return self
        try:
            tree = sqlglot.parse_one(self.text, read=self.dialect)
            return Query(tree.sql(dialect, comments=False, unsupported_level=ErrorLevel.RAISE), dialect)
        except SqlglotError as error:
            cause = re.sub(r"\x1b\[\d+m", "", str(error)).splitlines()[0]
            message = f"The SQL cannot be translated from {self.dialect} to {dialect}: {cause}"
            raise Refusal(message, "Write it in a form that both engines have.") from None


def quote(name: str, dialect: str) -> str:
    return exp.to_identifier(name, quoted=True).sql(dialect)


def text_literal(value: str, dialect: str) -> str:
    return exp.Literal.string(value).sql(dialect)


def function_name(node: exp.Func) -> str:
    return node.name.upper() if isinstance(node, exp.Anonymous) else node.sql_name()


def line_of(node: exp.Expr) -> int:
    """The line of the node's first name or literal, or else that of the nearest part around it."""
    lines = [part.meta["line"] for part in node.walk() if "line" in part.meta]
    return min(lines) if lines else line_of(node.parent) if node.parent else 1


def _keep_calls(tokens: list[Token]) -> list[Token]:
    """Have sqlglot leave scalar calls as they are written.

    It would otherwise normalise their arguments (date formats, units), and a rewritten query could change its meaning.
    """
    callers = []
    for index, token in enumerate(tokens):
        if token.token_type == TokenType.L_PAREN:
            callers.append(tokens[index - 1].text.upper())
        elif token.token_type == TokenType.R_PAREN and callers and callers.pop() not in _AGGREGATES:
            token.comments.append(exp.SQLGLOT_ANONYMOUS)
    return tokens
