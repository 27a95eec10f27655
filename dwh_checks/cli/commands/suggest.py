"""`dwh-checks suggest`"""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

import click

from dwh_checks.cli import console, options
from dwh_checks.cli.source import Source, source_options
from dwh_checks.engines.protocol import EngineError
from dwh_checks.evaluation import masking
from dwh_checks.evaluation.access.listing import list_tables
from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.evaluation.result import CannotJudge
from dwh_checks.reports.values import printable
from dwh_checks.suggest import SuggestedTable, suggest_rules
from dwh_checks.suite.check_file import check_name
from dwh_checks.suite.loader import Suite, load_suite
from dwh_checks.suite.problems import SuiteError
from dwh_checks.suite.sql.tables import TableName


@click.command()
@click.argument("tables", metavar="[TABLE]...", nargs=-1)
@source_options
@click.option(
    "--out", metavar="DIR", default="sql", show_default=True, type=click.Path(file_okay=False, path_type=Path)
)
@options.mask
@options.timeout
def suggest(tables: tuple[str, ...], source: Source, out: Path, mask: tuple[str, ...], timeout: float) -> None:
    """Write a table file for each TABLE, with rules that it passes today. No file is overwritten.

    A TABLE may be a pattern, such as 'gold.*'. With none, every table gets a file.

    \b
    Example:
      dwh-checks suggest --duckdb warehouse.duckdb --out sql --mask email
    """
    with console.clear_errors():
        if source.dialect not in (None, source.engine_dialect.name):
            raise ValueError("suggest writes the SQL of the engine that it reads. Leave --dialect out.")
        settings, suite = options.settings_for(source, timeout=timeout, mask=mask), Suite(out, (), (), ())
        with suppress(SuiteError):  # there are no checks yet
            suite = load_suite(out, source.engine_dialect)
        with source.open() as engine:
            warehouse, every = Warehouse.on(engine, settings), list[TableName]()
            with suppress(EngineError):
                every = list_tables(warehouse)
            wanted = _tables_named(tables or ["*"], every, warehouse)
            if unused := list(masking.unused_masks(wanted, warehouse)):
                raise CannotJudge(f"The mask {unused[0]} names no column of these tables. Correct it, or leave it out.")
            paths = _new_paths(wanted, suite)
            found = suggest_rules(list(paths), warehouse, suite.checks, every)
        for each in found:
            _write(each, paths[each.table], source)
    if any(each.rows for each in found):
        console.say(
            f"\nRead the files, and delete what is true only by chance. Then `run` and `drill` the folder {out}."
        )
    sys.exit(console.NOT_JUDGED if any(each.error for each in found) else 0)


def _tables_named(names: Sequence[str], every: Sequence[TableName], warehouse: Warehouse) -> list[TableName]:
    """A name without a schema means the engine's own table of that name, or else the only one."""
    tables = []
    for name in names:
        if "*" in name:
            schema = (warehouse.settings.schema or "*").lower()
            pattern = name.lower() if "." in name else f"{schema}.{name.lower()}"
            if not (matches := [table for table in every if fnmatchcase(str(table), pattern)]):
                raise CannotJudge(f"No table was found for {name!r}. Name the tables, as in gold.orders.")
            tables += matches
        else:
            table = TableName.parse(name, warehouse.dialect)
            namesakes = [other for other in every if other.name.lower() == str(table)]
            is_elsewhere = len(namesakes) == 1 and not warehouse.tables.exists(table)
            tables.append(namesakes[0] if is_elsewhere else table)
    return list(dict.fromkeys(tables))


def _new_paths(tables: Sequence[TableName], suite: Suite) -> dict[TableName, Path]:
    """Where to write each table that has no file yet. Namesakes get their schema in front."""
    stems = Counter(check_name(table.name).lower() for table in {*tables, *(file.table for file in suite.tables)})
    paths: dict[TableName, Path] = {}
    for table in tables:
        stem = check_name(table.name).lower()
        stem = check_name(str(table)) if stems[stem] > 1 else stem
        while (path := suite.folder / f"{stem}.sql") in paths.values():
            stem += "_"
        if (own := suite.table_file(table)) or path.exists() or path.is_symlink():
            console.say(printable(f"Kept {own.path if own else path}, which exists. Nothing was written for {table}."))
        else:
            paths[table] = path
    return paths


def _write(found: SuggestedTable, path: Path, source: Source) -> None:
    if found.error:
        console.tell(f"{found.table} cannot be read. {found.error}")
    elif not found.rows:
        console.say(printable(f"{found.table} has no rows to learn from. Nothing was written for it."))
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(found.text(source.engine_dialect))
        sure, doubtful = 1 + sum(not each.is_doubtful for each in found.suggestions), len(found.doubtful)
        console.say(printable(f"Wrote {path} (rules: {sure}, doubtful ones as comments: {doubtful})"))
