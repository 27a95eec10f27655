"""The options that say where the tables are."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from dwh_checks.engines.protocol import Engine
from dwh_checks.suite.loader import DIALECTS

Command = Callable[..., None]

_OPTIONS = (
    click.option("--duckdb", metavar="FILE", type=click.Path(path_type=Path), help="A DuckDB file, opened read-only."),
    click.option("--catalog", envvar="DWH_CATALOG", metavar="NAME", help="The catalog. Default: $DWH_CATALOG."),
    click.option("--schema", metavar="NAME", help="The schema of tables that a file names without one."),
    click.option(
        "--dialect", type=click.Choice(DIALECTS), help="The SQL that the files are in. Default: the engine's."
    ),
)


@dataclass(frozen=True)
class Source:
    duckdb: Path | None
    catalog: str | None
    schema: str | None
    dialect: str | None

    @property
    def given(self) -> bool:
        return self.duckdb is not None

    @property
    def engine_dialect(self) -> str:
        """Known without connecting, so that a broken folder is reported before a slow engine starts."""
        return "duckdb"

    def open(self) -> AbstractContextManager[Engine]:
        if self.duckdb is None:
            raise click.UsageError("Say where the tables are, with --duckdb.")
        from dwh_checks.engines.duckdb import open_read_only

        return open_read_only(self.duckdb)


def source_options(command: Command) -> Command:
    """Add the options, and pass them to the command as `source`."""

    @wraps(command)
    def with_source(**options: Any) -> None:
        command(source=Source(**{field.name: options.pop(field.name) for field in fields(Source)}), **options)

    decorated: Command = with_source
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
