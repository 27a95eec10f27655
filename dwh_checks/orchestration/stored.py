"""What dwh_checks keeps in Dagster: JSON with a format version, which later releases must still read."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

import dagster as dg

FORMAT = 1


def dumps(fields: Mapping[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **fields}, separators=(",", ":"))


def loads(text: str | None) -> dict[str, Any]:
    """Empty if there is nothing, if a newer release wrote it, or if it was edited into something else."""
    try:
        fields = json.loads(text or "")
    except ValueError:
        return {}
    return fields if isinstance(fields, dict) and fields.pop("format", None) == FORMAT else {}


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def read(instance: dg.DagsterInstance, keys: Iterable[str]) -> dict[str, dict[str, Any]]:
    """From the key-value table in the run storage, which outlives the runs. One query."""
    found = instance.daemon_cursor_storage.get_cursor_values({f"dwh_checks/{key}" for key in keys})
    return {key.removeprefix("dwh_checks/"): fields for key, text in found.items() if (fields := loads(text))}


def write(instance: dg.DagsterInstance, key: str, fields: Mapping[str, Any]) -> None:
    """One key at a time: given new and old keys together, Dagster drops the new ones."""
    instance.daemon_cursor_storage.set_cursor_values({f"dwh_checks/{key}": dumps(fields)})
