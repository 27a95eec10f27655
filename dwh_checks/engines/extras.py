"""The libraries that come with an extra."""

from collections.abc import Iterator
from contextlib import contextmanager

from dwh_checks.engines.protocol import EngineError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """A failed import inside becomes the command that installs it."""
    try:
        yield
    except (ImportError, SystemExit) as error:  # PySpark may exit, with code 0, when it lacks a library
        missing = (getattr(error, "name", None) or "another library").partition(".")[0]
        raise EngineError(f"This needs {missing}. Install it with: pip install 'dwh-checks[{extra}]'") from None
