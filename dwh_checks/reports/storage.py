"""Writing a report whole or not at all."""

import os
import uuid
from pathlib import Path


def write_atomically(target: str | os.PathLike[str], data: bytes) -> None:
    """To a path, or to a URL that fsspec knows. Raises OSError, and then leaves any older file as it was."""
    if "://" in str(target) and not str(target).startswith("file://"):
        from upath import UPath

        remote = UPath(str(target))
        remote.parent.mkdir(parents=True, exist_ok=True)
        remote.write_bytes(data)  # an object store shows an object only once it is complete
        return
    path = Path(str(target).removeprefix("file://")).resolve()
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is not a regular file")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def exists(target: str | os.PathLike[str]) -> bool:
    from upath import UPath

    return UPath(str(target)).exists()
