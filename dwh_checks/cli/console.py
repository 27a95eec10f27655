"""What every command does about errors, interrupts and progress."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import click

from dwh_checks.engines.protocol import EngineError
from dwh_checks.evaluation.result import CannotJudge
from dwh_checks.reports.json_report import to_json
from dwh_checks.reports.values import printable
from dwh_checks.suite.problems import Refusal, SuiteError

PASSED, FAILED, NOT_JUDGED = 0, 1, 2
MISTAKES = (SuiteError, Refusal, EngineError, CannotJudge, OSError, ValueError, MemoryError)


def say(text: str, err: bool = False) -> None:
    """A reader that has gone away does not change the exit code. A full disk does."""
    stream = sys.stderr if err else sys.stdout
    encoding = getattr(stream, "encoding", None) or "utf-8"
    try:
        click.echo(text.encode(encoding, "backslashreplace").decode(encoding), err=err, nl=False)
        click.echo(err=err)  # unbuffered Python overlooks a write that is cut short, but not the next one
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or Python would try again as it exits
        if not (err or isinstance(error, BrokenPipeError)):
            raise OSError(f"The output cannot be written: {error.strerror}.") from None


def tell(text: str) -> None:
    """A remark on standard error, which may quote a file."""
    say(printable(text, keep="\n"), err=True)


@contextmanager
def clear_errors(as_json: bool = False) -> Iterator[None]:
    """End with a message and exit code 2, in place of a traceback. SIGTERM cancels queries as Ctrl-C does."""
    with suppress(ValueError):  # only the main thread can take signals
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        say("Interrupted. Nothing was judged.", err=True)
        sys.exit(130)
    except MISTAKES as error:
        tell(message := str(error) or "There is not enough memory.")
        if as_json:
            with suppress(OSError):
                say(to_json({"error": message}))
        sys.exit(NOT_JUDGED)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[object], None]]:
    """A function to call after each step. It draws a bar on standard error, if that is a terminal."""
    with click.progressbar(
        length=total, label=label, file=sys.stderr, show_pos=True, hidden=not sys.stderr.isatty()
    ) as bar:
        yield lambda _: bar.update(1)
