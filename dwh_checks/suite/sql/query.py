"""A query as text and as a syntax tree."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp
from sqlglot.errors import ErrorLevel, ParseError
from sqlglot.tokenizer_core import Token

from dwh_checks.dialects import Dialect
from dwh_checks.dialects.translation import Untranslatable, translate
from dwh_checks.suite.problems import Refusal
from dwh_checks.suite.sql.parsing import parse, tokenize
from dwh_checks.suite.sql.spans import Span, Spans

Edit = tuple[exp.Expr | Span, str]
"""A node of a query's tree, or a span of its text, and the text to put there. Equal nodes may stand in two places."""

# sqlglot logs each guess that it makes. We turn those into problems with a file and a line.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Query:
    """The text is what runs. The tree is only for reading it, and is None where sqlglot cannot parse it.

    sqlglot does not write a tree back as the SQL that it came from, so every part that is reused is cut from the text.
    """

    text: str
    dialect: Dialect

    @classmethod
    def up_to(cls, tokens: list[Token], text: str, dialect: Dialect) -> "Query":
        """The start of `text`, as far as the last of its `tokens`."""
        query = cls(text[: tokens[-1].end + 1], dialect)
        vars(query)["tokens"] = tokens
        return query

    @cached_property
    def tokens(self) -> list[Token]:
        return tokenize(self.text, self.dialect)

    @property
    def tree(self) -> exp.Expr | None:
        return self._parsed if isinstance(self._parsed, exp.Expr) else None

    @property
    def syntax_error(self) -> Refusal | None:
        return self._parsed if isinstance(self._parsed, Refusal) else None

    @cached_property
    def _parsed(self) -> exp.Expr | Refusal:
        try:
            tree = parse(self.tokens, self.text, self.dialect)
        except ParseError as error:
            where = error.errors[0] if error.errors else {}
            near = f" near {where['highlight'][:40]!r}" if where.get("highlight") else ""
            return Refusal(f"sqlglot cannot parse the SQL{near}.", "Look for a typo.", where.get("line") or 1)
        except Exception:  # sqlglot's function builders raise anything on odd arguments
            tree = None
        return tree or Refusal("sqlglot cannot parse the SQL.", "Look for a typo.")

    @cached_property
    def _spans(self) -> Spans:
        assert self.tree is not None
        return Spans(self.text, self.tokens, self.tree, self.dialect)

    def forget_tree(self) -> None:
        """Free the tokens and the tree. They are made again when they are next used."""
        for cached in ("tokens", "_parsed", "_spans"):
            vars(self).pop(cached, None)

    def span(self, node: exp.Expr) -> Span:
        """Where a node of the tree stands in the text. Raises NotInText, as `cut` and `edited` do."""
        return self._spans.of(node)

    def cut(self, node: exp.Expr, edits: Iterable[Edit] = ()) -> str:
        """The text of a node of the tree, as it was written, but for the `edits` inside it.

        >>> query = Query("FROM t WHERE t.day < now() - INTERVAL '30 min' -- late", example_dialect)
        >>> condition = query.tree.args["where"].this
        >>> query.cut(condition, [(condition.left, "x")])
        "x < now() - INTERVAL '30 min'"
        """
        return self._spliced(self.span(node), edits)

    def edited(self, edits: Iterable[Edit]) -> "Query":
        """The query with these parts replaced, and every other character as it was."""
        text = self._spliced((0, len(self.text)), edits)
        return self if text == self.text else Query(text, self.dialect)

    def _spliced(self, within: Span, edits: Iterable[Edit]) -> str:
        texts: Mapping[Span, str] = {part if isinstance(part, tuple) else self.span(part): new for part, new in edits}
        pieces, position = [], within[0]
        for (start, end), text in sorted(texts.items()):
            if within[0] <= start and end <= within[1]:
                assert start >= position, "two edits overlap"
                pieces += [self.text[position:start], text]
                position = end
        return "".join(pieces) + self.text[position : within[1]]

    def write(self, node: exp.Expr) -> str:
        """sqlglot's spelling of a node, for a message. It may not mean what the text does, so it must never run."""
        return node.sql(self.dialect.grammar, comments=False, unsupported_level=ErrorLevel.IGNORE)

    def translated(self, dialect: Dialect) -> "Query":
        """The same query for another engine.

        Raises:
            Refusal: The SQL would not mean the same there.
        """
        try:
            text = translate(self.text, self.dialect, dialect)
        except Untranslatable as error:
            raise Refusal(error.message, error.cure, error.line) from None
        return self if self.dialect.language == dialect.language and text == self.text else Query(text, dialect)


def function_name(node: exp.Func) -> str:
    return node.name.upper() if isinstance(node, exp.Anonymous) else node.sql_name()
