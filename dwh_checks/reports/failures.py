"""Every failing row of a run, as `ROOT/RUN/CHECK.parquet`."""

import logging
import os
import re
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from dwh_checks.engines.protocol import EngineError
from dwh_checks.evaluation import masking
from dwh_checks.evaluation.access.parallel import each
from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.evaluation.result import CannotJudge, CheckResult, Status
from dwh_checks.evaluation.rows.failing_rows import FailingRows
from dwh_checks.evaluation.scopes.partition import Partition
from dwh_checks.evaluation.session import Session
from dwh_checks.reports.storage import Target, local_path, refuse_half_url, write_atomically
from dwh_checks.reports.values import printable
from dwh_checks.suite.known_rows import file_stem
from dwh_checks.words import rows

_PASSWORD = re.compile(r"(://[^:/@\s]*:)[^/\s]*@")


def keep_failures(
    root: Target,
    results: Sequence[CheckResult],
    session: Session,
    partition: Partition | None = None,
    run: str | None = None,
) -> list[CheckResult]:
    """Write the rows of each check that failed or warned, and return the results with their file, or why there is none.

    All verdicts are in by now, so nothing that goes wrong here can change one.

    Args:
        run: A name for the folder that no other run has. The default is the time and a random ending, so that no store
            has to be asked which names are taken.

    Raises:
        EngineError: The caller's connection is no longer as it was, which no result may hide.
    """
    run = run or f"{datetime.now(UTC):%Y-%m-%dT%H%M%SZ}_{os.urandom(6).hex()}"
    names = [check.name for check in session.suite.checks]

    def keep(result: CheckResult) -> CheckResult:
        try:
            target = _inside(root, f"{run}/{file_stem(result.name, result.table, names)}.parquet")
            written = _export(session.failing_rows[result.check, partition], result.failing_rows or 0, target)
        except Exception as error:
            return not_kept(result, _cause(error, result, session.warehouse.timed(result.check)))
        changed = [] if written == result.failing_rows else [f"The data has changed, and the file has {rows(written)}."]
        return replace(result, failures_file=_PASSWORD.sub(r"\1***@", str(target)), notes=[*result.notes, *changed])

    kept = iter(each(session.warehouse, keep, filter(has_rows_to_keep, results)))
    return [next(kept) if has_rows_to_keep(result) else result for result in results]


def has_rows_to_keep(result: CheckResult) -> bool:
    return bool(result.failing_rows) and result.status in (Status.FAILED, Status.WARNED)


def not_kept(result: CheckResult, cause: str) -> CheckResult:
    """The result with the reason why it has no file, which is also logged."""
    why = _PASSWORD.sub(r"\1***@", f"The failing rows were not kept. {cause}")
    logging.getLogger("dwh_checks").warning("%s", printable(f"{result.name}: {why}"))
    return replace(result, failures_error=why, notes=[*result.notes, why])


def _export(failing: FailingRows, expected: int, target: Target) -> int:
    """The number of rows written. The file is made on this machine first, so that the target only sees a whole one."""
    with tempfile.TemporaryDirectory(prefix="dwh-checks-") as folder:
        if not (written := _write_parquet(failing, expected, draft := Path(folder, "rows.parquet"))):
            raise CannotJudge("The data has changed, and no row fails any more. Run the check again.")
        write_atomically(target, draft)
    return written


def _write_parquet(failing: FailingRows, expected: int, path: Path) -> int:
    from pyarrow.parquet import ParquetWriter  # type: ignore[import-untyped,unused-ignore]

    writer, written = None, 0
    try:
        with ExitStack() as stack:

            def take(batch: Any) -> None:
                nonlocal writer, written
                writer = writer or stack.enter_context(ParquetWriter(path, batch.schema))
                writer.write_batch(batch)
                written += batch.num_rows

            failing.stream(expected, take)
    except OSError as error:
        raise OSError(f"{path} cannot be written: {error}. Set TMPDIR to a larger disk.") from None
    return written


def _inside(root: Target, name: str) -> Target:
    """A UPath stays one, with its credentials."""
    if not str(root).strip():
        raise CannotJudge("The folder's name is blank, or comes from an environment variable that is not set.")
    if path := local_path(root):
        return path / name
    try:
        refuse_half_url(root)
    except ValueError as error:
        raise CannotJudge(str(error)) from None
    return root.joinpath(name) if hasattr(root, "joinpath") else f"{str(root).removesuffix('/')}/{name}"


def _cause(error: Exception, result: CheckResult, warehouse: Warehouse) -> str:
    if isinstance(error, CannotJudge | OSError):
        return str(error)
    if isinstance(error, EngineError):
        return masking.error_text(error, result.check, result.sql, warehouse)
    return f"Writing them crashed: {type(error).__name__ if masking.masks(result.check, warehouse) else repr(error)}"
