"""The tables that a query reads, and the one function that replaces them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from dwh_checks.dialects import Dialect
from dwh_checks.dialects.trees import line_of
from dwh_checks.suite.problems import Refusal
from dwh_checks.suite.sql.query import Query
from dwh_checks.suite.sql.statement import word

_FILE_ENDINGS = (".csv", ".tsv", ".txt", ".parquet", ".json", ".jsonl", ".ndjson", ".gz", ".zst")


@dataclass(frozen=True, eq=False)
class TableName:
    """A table as a file names it. Letter case does not tell two apart."""

    schema: str | None
    name: str
    catalog: str | None = None
    """None for the catalog of the run."""

    def __str__(self) -> str:
        return ".".join(self._parts).lower()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TableName) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def sql(self, dialect: Dialect) -> str:
        return ".".join(dialect.quote(part) for part in self._parts)

    @property
    def _parts(self) -> list[str]:
        return [part for part in (self.catalog, self.schema, self.name) if part]

    @classmethod
    def of(cls, table: exp.Table) -> "TableName":
        if len(table.parts) > 3:
            raise Refusal("The table's name has over three parts.", "Write catalog.schema.table.", line_of(table))
        return cls(table.db or None, table.name, table.catalog or None)

    @classmethod
    def parse(cls, text: str, dialect: Dialect) -> "TableName":
        tree = Query(f"SELECT * FROM {text}", dialect).tree
        table = (
            tree.args["from_"].this if isinstance(tree, exp.Select) and len([*tree.iter_expressions()]) == 2 else None
        )
        if not isinstance(table, exp.Table) or not is_table(table) or table.alias:
            raise Refusal(f"{text!r} is not a table's name.", "Write schema.table, and quote a name with a space.")
        return cls.of(table)


def cte_of(table: exp.Table) -> exp.CTE | None:
    """The CTE that this reference means, by SQL's scoping: the nearest one of its name that is defined before it."""
    node: exp.Expr = table
    while not table.db and node.parent:
        visible: list[exp.CTE] = []
        if isinstance(node.parent, exp.With):
            visible = node.parent.expressions[: None if node.parent.recursive else node.index]
        elif isinstance(clause := node.parent.args.get("with_"), exp.With) and clause is not node:
            visible = clause.expressions
        if found := next((cte for cte in visible if cte.alias.lower() == table.name.lower()), None):
            return found
        node = node.parent
    return None


def is_table(table: exp.Table) -> bool:
    """False for a CTE, a table function and a file."""
    named = isinstance(table.this, exp.Identifier | exp.Dot)
    return named and not table.name.lower().endswith(_FILE_ENDINGS) and cte_of(table) is None


def reads_files(tree: exp.Expr) -> bool:
    names = (table.this.name.lower() for table in tree.find_all(exp.Table) if table.this)
    return any(name.endswith(_FILE_ENDINGS) or name.startswith("read_") for name in names)


def references(tree: exp.Expr) -> list[exp.Table]:
    return [table for table in tree.find_all(exp.Table, bfs=False) if is_table(table)]


def tables_read(query: Query) -> tuple[TableName, ...]:
    """Each table once. For SQL that sqlglot cannot parse, the names that follow FROM and JOIN."""
    names = _names_in_tokens(query) if query.tree is None else map(TableName.of, references(query.tree))
    return tuple(dict.fromkeys(names))


def replace_tables(query: Query, replacement: Callable[[exp.Table], str | None]) -> str:
    """The query's text with references to tables swapped for a name or a bracketed query. All else stays as written.

    >>> query = Query("WITH t AS (FROM gold.t) SELECT * FROM t", example_dialect)
    >>> replace_tables(query, lambda table: "(SELECT 1)")
    'WITH t AS (FROM (SELECT 1) AS "t") SELECT * FROM t'
    """
    if query.tree is None:
        return query.text
    edits: dict[tuple[int, int], str] = {}
    tables = references(query.tree)
    for table in tables:
        if (text := replacement(table)) is None:
            continue
        if text.startswith("(") and not table.alias:
            twins = any(
                other.parent_select is table.parent_select
                and other is not table
                and other.alias_or_name.lower() == table.name.lower()
                for other in tables
            )
            alias = query.dialect.quote("_".join(part.name for part in table.parts) if twins else table.name)
            text += f" AS {alias}"
            edits |= {_span(column.parts[:-1]): alias for column in _schema_qualified_columns(table)}
        edits[_span(table.parts)] = text
    return query.edited(edits.items()).text


def _span(parts: list[exp.Expr] | list[exp.Identifier | exp.Star]) -> tuple[int, int]:
    return parts[0].meta["start"], parts[-1].meta["end"] + 1


def _schema_qualified_columns(table: exp.Table) -> Iterator[exp.Column]:
    columns = table.parent_select.find_all(exp.Column) if table.db and table.parent_select else ()
    names = [part.name.lower() for part in table.parts]
    for column in columns:
        if column.db and names[1 - len(column.parts) :] == [part.name.lower() for part in column.parts[:-1]]:
            yield column


def _names_in_tokens(query: Query) -> Iterator[TableName]:
    tokens = query.tokens
    words = [word(token) for token in tokens] + ["", ""]
    ctes = {token.text.lower() for index, token in enumerate(tokens) if words[index + 1 : index + 3] == ["AS", "("]}
    selecting = [True]  # for each open bracket: a FROM in it is a query's, and not that of EXTRACT or TRIM
    for index in range(len(tokens) - 1):
        if words[index] == "(":
            selecting.append(words[index + 1] in ("SELECT", "FROM", "WITH"))
        elif words[index] == ")":
            selecting.pop()
        elif words[index] in ("FROM", "JOIN", "PIVOT", "UNPIVOT") and selecting[-1] and words[index - 1] != "DISTINCT":
            end = index + 1
            while words[end + 1] == "." and end + 2 < len(tokens):
                end += 2
            *schema, name = (part.text for part in tokens[index + 1 : end + 1 : 2])
            named = tokens[end].token_type == TokenType.IDENTIFIER or words[end].isidentifier()
            if named and words[end + 1] != "(" and (schema or name.lower() not in ctes):
                yield TableName(schema[-1] if schema else None, name, schema[-2] if len(schema) > 1 else None)
