"""Writing a report whole or not at all."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from upath import UPath


def write_atomically(target: str | os.PathLike[str], data: bytes) -> None:
    """To a path, or to a URL that fsspec knows. Raises OSError, and then leaves any older file as it was."""
    try:
        if path := local_path(target):
            _replace(path, data)
        else:
            remote = _remote(target)
            remote.parent.mkdir(parents=True, exist_ok=True)
            remote.write_bytes(data)  # an object store shows an object only once it is complete
    except Exception as error:  # each object store has errors of its own
        raise OSError(f"{target} cannot be written: {getattr(error, 'strerror', None) or error}.") from None


def local_path(target: str | os.PathLike[str]) -> Path | None:
    name = str(target).removeprefix("file://")
    return None if "://" in name else Path(name).expanduser().resolve()


def _replace(path: Path, data: bytes) -> None:
    if path.exists() and not path.is_file():
        raise OSError("it is not a regular file")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def exists(target: str | os.PathLike[str]) -> bool:
    """False also where the place cannot be reached."""
    with suppress(Exception):
        return (local_path(target) or _remote(target)).is_file()
    return False


def _remote(target: str | os.PathLike[str]) -> "UPath":
    from upath import UPath

    return UPath(str(target))
