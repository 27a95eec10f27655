"""Columns that an asset's column schema tags as personal data."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg

from dwh_checks.suite.sql.tables import TableName

_SCHEMA = "dagster/column_schema"
_EVENTS_SEARCHED = 20


def pii_masks(table: TableName, metadata: Mapping[str, Any]) -> Iterator[str]:
    """Entries for `Settings.mask`."""
    schema = metadata.get(_SCHEMA)
    schema = schema.value if isinstance(schema, dg.MetadataValue) else schema
    for column in schema.columns if isinstance(schema, dg.TableSchema) else ():
        if any(_says_pii(name, value) for name, value in column.tags.items()):
            yield f"{table}.{column.name}"


def recorded_masks(table: TableName, key: dg.AssetKey, instance: dg.DagsterInstance) -> Iterator[str]:
    """The same, from the latest materialization and the latest observation that report the columns."""
    for fetch in (instance.fetch_materializations, instance.fetch_observations):
        events = (record.asset_event for record in fetch(key, limit=_EVENTS_SEARCHED).records)
        yield from pii_masks(table, next((each.metadata for each in events if each and _SCHEMA in each.metadata), {}))


def _says_pii(name: str, value: str) -> bool:
    """
    >>> _says_pii("PII", ""), _says_pii("class", "pii"), _says_pii("is_pii", "false"), _says_pii("class", "non-pii")
    (True, True, False, False)
    """
    words = set(re.split("[^a-z0-9]+", f"{name} {value}".lower()))
    return "pii" in words and words.isdisjoint(("false", "no", "non", "not", "none"))
