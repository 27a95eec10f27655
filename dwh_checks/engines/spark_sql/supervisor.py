"""Time limits and cancellation for a client library whose calls block."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from dwh_checks.engines.protocol import EngineError, TimeLimitError

T = TypeVar("T")

GRACE = 15.0
"""Seconds for the engine to confirm that it has stopped a statement."""
THREAD_NAME = "dwh_checks statement"


class Supervisor:
    """Gives each call a thread, because both clients retry a lost connection for minutes and cannot be interrupted."""

    def __init__(self) -> None:
        self._running: set[threading.Event] = set()

    def run(self, call: Callable[[threading.Event], T], timeout: float) -> T:
        """`call` gets an event, and must end its statement once that is set."""
        stop = threading.Event()
        answer: Future[T] = Future()

        def work() -> None:
            try:
                answer.set_result(call(stop))
            except BaseException as error:
                answer.set_exception(error)
            stop.set()

        self._running.add(stop)
        threading.Thread(target=work, name=THREAD_NAME, daemon=True).start()
        try:
            in_time = stop.wait(min(timeout, threading.TIMEOUT_MAX))
            cancelled = not answer.done()
        finally:
            stop.set()
            self._running.discard(stop)
            ended = wait([answer], GRACE).done
        if not ended:
            cause = "The run was cancelled" if in_time else "The query ran past its time limit"
            raise EngineError(
                f"{cause}, and the engine did not confirm within {GRACE:g} seconds that it stopped the query. "
                "Check the connection, and look for the query in the engine's list of running queries."
            )
        if not in_time:
            raise TimeLimitError
        if cancelled:
            raise EngineError("The run was cancelled.")
        return answer.result()

    def cancel(self) -> None:
        for stop in list(self._running):
            stop.set()
