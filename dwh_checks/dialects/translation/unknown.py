"""What is not translated, by name and line."""

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect as Grammar
from sqlglot.errors import ErrorLevel

from dwh_checks.dialects.trees import line_of

_MAX_NAME = 80


class Untranslatable(Exception):
    """The SQL would not mean the same on the engine."""

    def __init__(self, message: str, cure: str, line: int = 1) -> None:
        super().__init__(f"{message} {cure}")
        self.message, self.cure, self.line = message, cure, line


class Unknown(Exception):
    """A construct that is on no list."""

    def __init__(self, name: str, line: int) -> None:
        self.name, self.line = name if len(name) <= _MAX_NAME else f"{name[:_MAX_NAME]}…", line

    @classmethod
    def of(cls, node: exp.Expr, grammar: Grammar, prefix: str = "") -> "Unknown":
        sql = node.sql(grammar, comments=False, normalize_functions=False, unsupported_level=ErrorLevel.IGNORE)
        return cls(prefix + sql.strip(), line_of(node))
