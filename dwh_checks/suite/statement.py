"""The guard that admits one read-only query. It works on tokens, so it also holds for SQL that sqlglot cannot parse."""

from itertools import pairwise

from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from dwh_checks.suite.problems import Refusal

MAX_NESTING = 40

_QUERY_STARTS = {"SELECT", "WITH", "FROM", "VALUES", "TABLE", "PIVOT", "UNPIVOT", "("}
_WRITES = {"INSERT", "UPDATE", "DELETE", "MERGE", "COPY", "CREATE", "DROP", "ALTER", "TRUNCATE", "ATTACH", "INSTALL"}
_AFTER_A_WRITE = {"INTO", "OVERWRITE", "OR", "FROM", "TABLE", "VIEW", "("}
# Functions that change state, or that run SQL or code which this guard cannot see.
_SIDE_EFFECTS = {
    *("checkpoint", "force_checkpoint", "nextval", "setval", "setseed", "write_log", "truncate_duckdb_logs"),
    *("enable_logging", "disable_logging", "enable_profiling", "disable_profiling", "dbgen", "dsdgen"),
    *("query", "query_table", "json_execute_serialized_sql", "add_grammar_extension", "remove_grammar_extension"),
    *("identifier", "reflect", "try_reflect", "java_method", "http_request", "remote_query"),
}
_SIDE_EFFECT_ENDINGS = ("_execute", "_external_resource", "_external_resource_type", "_query")
_OPENS = {TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE, TokenType.CASE}
_CLOSES = {TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE, TokenType.END}
_PREFIXES = {TokenType.NOT, TokenType.DASH, TokenType.PLUS, TokenType.TILDE}
_QUOTED = {TokenType.STRING, TokenType.IDENTIFIER, TokenType.HEREDOC_STRING, TokenType.RAW_STRING}


def one_statement(text: str, dialect: str) -> list[Token]:
    """The tokens of the file's only statement, without its closing semicolon."""
    tokenizer = Dialect.get_or_raise(dialect).tokenizer()
    try:
        tokens = tokenizer.tokenize(text)
    except TokenError:
        line = tokenizer.tokens[-1].line if tokenizer.tokens else 1
        raise Refusal("A quote or a comment that opens here or below never closes.", "Close it.", line) from None
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    if not tokens:
        raise Refusal("The file holds no query.", "Write a SELECT that returns the offending rows, or delete the file.")
    depth = prefixes = 0
    for token, following in pairwise(tokens):
        depth = max(0, depth + (token.token_type in _OPENS) - (token.token_type in _CLOSES))
        prefixes = prefixes + 1 if token.token_type in _PREFIXES else 0
        if depth + prefixes > MAX_NESTING:
            raise Refusal(f"The SQL nests more than {MAX_NESTING} levels deep.", "Flatten it with WITH.", token.line)
        if token.token_type == TokenType.SEMICOLON:
            raise Refusal("The file holds a second statement.", "Keep one statement in each file.", following.line)
        if token.token_type == TokenType.BLOCK_START or word(token) + word(following) in ("{{", "${"):
            raise Refusal("Templates are not expanded.", "Write plain SQL, with tables as schema.table.", token.line)
    return tokens


def refuse_writes(tokens: list[Token]) -> None:
    """Refuse anything but a query that only reads, and that stays inside the brackets that we put around it."""
    cure = "A check is one SELECT that returns the offending rows."
    if word(tokens[0]) not in _QUERY_STARTS:
        raise Refusal(f"The file starts with {tokens[0].text[:40]!r}, which is not a query.", cure, tokens[0].line)
    words = [word(token) for token in tokens] + [""] * 6
    depth = 0
    for index, token in enumerate(tokens):
        depth += (words[index] == "(") - (words[index] == ")")
        if depth < 0:
            raise Refusal("A bracket closes here that was never opened.", "Remove it.", token.line)
        if _starts_a_write(words, index):
            raise Refusal(f"{words[index]} would change the warehouse.", cure, token.line)
    refuse_side_effects(tokens)


def refuse_side_effects(tokens: list[Token]) -> None:
    for token, following in pairwise(tokens):
        name = token.text.lower()
        acts = name in _SIDE_EFFECTS or (name.endswith(_SIDE_EFFECT_ENDINGS) and name != "json_query")
        if acts and word(following) == "(":
            raise Refusal(f"{name}() can change the warehouse or run other code.", "Remove the call.", token.line)
        if word(token) == "USING" and following.token_type == TokenType.STRING:
            raise Refusal("TRANSFORM ... USING runs a script.", "Write the rule in SQL.", token.line)


def word(token: Token) -> str:
    """The token as a keyword or sign. Quoted text is neither."""
    return "" if token.token_type in _QUOTED else token.text.upper()


def _starts_a_write(words: list[str], index: int) -> bool:
    """Tells `WITH x AS (DELETE FROM t)` from a column that happens to be called `copy`."""
    if words[index] == "INTO":
        return words[index + 1] != "NAME"  # UNPIVOT ... INTO NAME
    if words[index] == "INSERT" and words[index + 1] in ("INTO", "OVERWRITE", "OR"):
        return True
    opens_a_cte = words[index - 1] == "(" and words[index - 2] in ("AS", "MATERIALIZED")
    follows_a_cte = words[index - 1] == ")" and words[0] == "WITH"
    looks_like_one = words[index + 1] in _AFTER_A_WRITE or {"SET", "TO"} & set(words[index + 2 : index + 7])
    return words[index] in _WRITES and (opens_a_cte or (follows_a_cte and bool(looks_like_one)))
