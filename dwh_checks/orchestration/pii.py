"""Columns that an asset's column schema tags as personal data."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg

from dwh_checks.suite.tables import TableName


def pii_masks(
    tables: Mapping[TableName, dg.AssetKey], metadata: Mapping[dg.AssetKey, Mapping[str, Any]]
) -> Iterator[str]:
    """Entries for `Settings.mask`."""
    for table, key in tables.items():
        schema = metadata.get(key, {}).get("dagster/column_schema")
        schema = schema.value if isinstance(schema, dg.MetadataValue) else schema
        for column in schema.columns if isinstance(schema, dg.TableSchema) else ():
            if any(_says_pii(name, value) for name, value in column.tags.items()):
                yield f"{table}.{column.name}"


def _says_pii(name: str, value: str) -> bool:
    """
    >>> _says_pii("PII", ""), _says_pii("class", "pii"), _says_pii("is_pii", "false"), _says_pii("class", "non-pii")
    (True, True, False, False)
    """
    words = set(re.split("[^a-z0-9]+", f"{name} {value}".lower()))
    return "pii" in words and words.isdisjoint(("false", "no", "non", "not", "none"))
