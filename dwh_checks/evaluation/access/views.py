"""The query behind a view, for whoever puts other rows in the place of its tables."""

from dataclasses import replace

from sqlglot import exp

from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.suite.sql.query import Query
from dwh_checks.suite.sql.tables import TableName, replace_tables


def definition(table: TableName, warehouse: Warehouse, *, materialised: bool = False) -> Query | None:
    """A view's query, or one that computes a table's generated columns, with the schemas spelt out."""
    tables, dialect = warehouse.tables, warehouse.dialect
    ask = warehouse.engine.origin if materialised else warehouse.engine.definition
    name = tables.name(table)
    if not (text := warehouse.facts.once(("definition", name, materialised), lambda: ask(name))):
        return None

    def beside_the_view(reference: exp.Table) -> str | None:
        neighbour = replace(table, name=reference.name)
        return neighbour.sql(dialect) if not reference.db and tables.exists(neighbour) else None

    return Query(replace_tables(Query(text, dialect), beside_the_view), dialect)
