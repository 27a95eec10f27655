"""What a classic session and a Spark Connect session do in different ways."""

import copy
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any


def is_connect(session: Any) -> bool:
    return not hasattr(session, "_jsparkSession")


def address(session: Any) -> str:
    return f"sc://{session.client.host}" if is_connect(session) else str(session.sparkContext.master)


def clone(session: Any) -> Any:
    """A session with the same settings, current catalog and temporary views. Give it to `release` afterwards."""
    if is_connect(session):
        session.conf.get("spark.sql.session.timeZone")  # the server knows a session only once it has been used
        twin = session.cloneSession()
        twin.client.set_retry_policies(session.client.get_retry_policies())
    else:
        twin = copy.copy(session)
        twin._jsparkSession = session._jsparkSession.cloneSession()
    return twin


def release(twin: Any) -> None:
    """`stop` would also stop a local server."""
    if is_connect(twin):
        twin.client.set_retry_policies([])
        for step in (twin.client.release_session, twin.client.close):
            with suppress(Exception):
                step()


@contextmanager
def interrupted(session: Any, stop: threading.Event) -> Iterator[None]:
    """Interrupts this thread's jobs again and again once `stop` is set, because one query starts several."""
    tag, done = f"dwh_checks-{uuid.uuid4()}", threading.Event()
    if is_connect(session):
        add_tag, interrupt = session.addTag, session.interruptTag
    else:  # here `interruptTag` finds a tag only from the thread that added it
        add_tag, interrupt = session.sparkContext.addJobTag, session.sparkContext.cancelJobsWithTag

    def watch() -> None:
        stop.wait()
        while not done.is_set():
            with suppress(Exception):
                interrupt(tag)
            done.wait(0.1)

    add_tag(tag)  # tags belong to a thread, and this one ends with the statement
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
