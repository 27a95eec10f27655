"""The `dwh-checks` command. Each subcommand is a module in `commands`, imported only when it is used."""

import gc
import pkgutil
from importlib import import_module

import click

from dwh_checks.cli import commands
from dwh_checks.collector import collector_paused

_COMMANDS = [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        with collector_paused():
            name = cmd_name.replace("-", "_")
            command: click.Command = getattr(import_module(f"{commands.__name__}.{name}"), name)
            gc.freeze()
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            ctx.fail(f"{args[0]!r} is not a command. Use one of {', '.join(_COMMANDS)}.")
        return super().resolve_command(ctx, args)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="dwh-checks")
def main() -> None:
    """Run a folder of SQL checks, and prove that each can go red.

    \b
    Example:
      dwh-checks run sql --duckdb warehouse.duckdb

    \b
    Exit codes:
      0  all passed (warnings are allowed)
      1  a check failed
      2  something could not be judged
    """
