"""The libraries that come with an extra."""

from collections.abc import Iterator
from contextlib import contextmanager

from dwh_checks.engines.protocol import EngineError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """A failed import inside becomes the command that installs it."""
    try:
        yield
    except ImportError as error:
        missing = (error.name or "a library").partition(".")[0]
        raise EngineError(f"This needs {missing}. Install it with: pip install 'dwh-checks[{extra}]'") from None
