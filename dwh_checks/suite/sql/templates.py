"""Files that come from dbt or Soda with their templates still in them, and what to write in place of each."""

import re
from itertools import pairwise

from sqlglot.tokenizer_core import Token, TokenType

from dwh_checks.suite.problems import Refusal

_NAME = r"""\s*['"]([^'"]+)['"]\s*"""
_CURES = {
    rf"{{{{-?\s*ref\({_NAME}\)\s*-?}}}}": r"Write \1 in place of \g<0>, with its schema in front or in --schema.",
    rf"{{{{-?\s*source\({_NAME},{_NAME}\)\s*-?}}}}": r"Write \1.\2 in place of \g<0>, with the source's schema.",
    r"{{-?\s*config\(": "Replace config() with header lines, such as '-- severity: warn' and '-- tolerance: 10'.",
}
# In quotes, a template would be compared as text, and the check would be green for ever.
_IN_QUOTES = re.compile(
    r"{{-?\s*(var|env_var|ref|source)\(|{{-?\s*(this|run_started_at|ds|target\.\w+)\s*-?}}|\${(var|soda|env)\."
)


def refuse_templates(tokens: list[Token], text: str) -> None:
    if comment := re.search(r"^[ \t]*{#", text, re.MULTILINE):  # sqlglot skips these, and no engine does
        raise Refusal("Templates are not expanded.", "Write comments with --.", text.count("\n", 0, comment.end()) + 1)
    starts = [
        token
        for token, following in pairwise([*tokens, tokens[-1]])
        if token.token_type == TokenType.BLOCK_START
        or (token.token_type in (TokenType.STRING, TokenType.IDENTIFIER) and _IN_QUOTES.search(token.text))
        or (following.start == token.end + 1 and text[token.end : token.end + 2] in ("{{", "${"))
    ]
    if starts:
        found = (
            match.expand(cure)
            for token in starts[:20]
            for pattern, cure in _CURES.items()
            if (match := re.compile(pattern).match(text, token.start))
        )
        cures = " ".join(dict.fromkeys(found)) or "Write plain SQL, with tables as schema.table and values spelt out."
        raise Refusal("Templates are not expanded.", cures, starts[0].line)
