"""How large a suite may be. Each limit is far above what people write, and keeps the work near linear."""

from sqlglot import exp

from dwh_checks.suite.problems import Refusal
from dwh_checks.suite.sql.query import Query

MAX_FILES = 20_000
MAX_FILE_BYTES = 256_000
MAX_NESTING = 40
MAX_CHAIN = 500
MAX_SELECTS = 500
MAX_CTES = 100
MAX_EXAMPLES = 100


def refuse_sprawl(query: Query) -> None:
    if len(query.tokens) < MAX_CHAIN or query.tree is None:
        return
    cure = "Put long runs of values in an IN (...) or in a code list, or split the check."
    level, depth, selects, ctes = [query.tree], 0, 0, 0
    while level := [part for node in level for part in node.iter_expressions()]:
        depth += 1
        selects += sum(isinstance(node, exp.Select) for node in level)
        ctes += sum(isinstance(node, exp.CTE) for node in level)
        if depth > MAX_CHAIN:
            raise Refusal(f"The SQL chains over {MAX_CHAIN} steps, such as OR or UNION.", cure, query.tokens[0].line)
    if selects > MAX_SELECTS or ctes > MAX_CTES:
        raise Refusal(f"The SQL has over {MAX_SELECTS} SELECTs or {MAX_CTES} CTEs.", cure, query.tokens[0].line)
