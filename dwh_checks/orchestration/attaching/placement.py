"""Each check's spec: the asset that it is shown on and gates, and the other assets that it waits for."""

import re
import warnings
from collections.abc import Mapping, Sequence

import dagster as dg

from dwh_checks.orchestration.attaching.binding import AssetTable, Binder
from dwh_checks.orchestration.attaching.lineage import Lineage
from dwh_checks.orchestration.gates import after_each_load
from dwh_checks.orchestration.project import BoundCheck
from dwh_checks.orchestration.running import markdown
from dwh_checks.orchestration.running.partitions import partition_columns
from dwh_checks.suite.check import Check
from dwh_checks.suite.loader import Suite
from dwh_checks.suite.problems import Problem, Refusal, SuiteError
from dwh_checks.suite.sql.tables import TableName

_LINES_SHOWN = 8


def place(
    suite: Suite, checks: Sequence[Check], binder: Binder, lineage: Lineage
) -> tuple[list[BoundCheck], dict[TableName, AssetTable]]:
    """Raises SuiteError with every check that has no place."""
    problems = _lists_named_like_assets(suite, binder)
    found: dict[TableName, AssetTable | None] = {}
    placed: dict[dg.AssetCheckKey, BoundCheck] = {}
    owners: dict[dg.AssetKey, TableName] = {}
    for check in checks:
        table = check.table
        try:
            for table in (*check.reads, check.table):
                if table not in found:
                    found[table] = binder.find(table)
            if not (asset := found[table]):
                raise binder.no_match(table)
            other = owners.setdefault(asset.key, table) if table.schema else table
            if other != table and (binder.is_guess(table, asset) or binder.is_guess(other, asset)):
                message = f"The asset {asset.key.to_user_string()} could be {other} or {table}."
                raise Refusal(message, "Give it dagster/table_name metadata, and the other table an asset.")
            bound = _bound(check, asset.key, found, lineage)
            if (first := placed.setdefault(bound.spec.key, bound)) is not bound or lineage.graph.has(bound.spec.key):
                by = "The project" if first is bound else first.check.path
                message = f"{by} also gives {bound.asset_key.to_user_string()} a check called {check.name}."
                raise Refusal(message, "Rename the file.")
        except Refusal as refusal:
            problems.append(Problem(check.path, _line_of(table, check), refusal.message, refusal.cure))
        except SuiteError as error:
            problems += error.problems
    if problems:
        raise SuiteError(problems)
    return list(placed.values()), {table: asset for table, asset in found.items() if asset}


def _bound(
    check: Check, home: dg.AssetKey, found: Mapping[TableName, AssetTable | None], lineage: Lineage
) -> BoundCheck:
    reads = list(dict.fromkeys([home, *(asset.key for table in check.reads if (asset := found[table]))]))
    key = _most_downstream(home, reads, lineage)
    paragraphs = [markdown.text(check.description)]
    if key != home and not check.table_is_explicit:
        why = f"It is on {key.to_user_string()} because it reads that asset, which is built after {check.table}."
        paragraphs.append(markdown.text(why))
    elif key != home and check.holds_downstream:
        raise Refusal(
            f"The check would hold {key.to_user_string()}, which comes after {check.table}, and it needs to read it.",
            "Remove the 'table' line, so that the check goes on the later table, or add '-- blocking: false'.",
        )
    else:
        key = home
    node = lineage.assets[key]
    partitions = node.partitions_def if check.partition_by else None
    partitions = partitions if partitions == lineage.assets[home].partitions_def else None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dg.PreviewWarning)
        spec = dg.AssetCheckSpec(
            check.name,
            asset=key,
            description="\n\n".join(filter(None, [*paragraphs, markdown.sql(_opening(check))])),
            additional_deps=[other for other in reads if other != key],
            blocking=check.holds_downstream,
            automation_condition=None if node.is_executable else after_each_load(partitions is not None),
            partitions_def=partitions,
        )
    columns = partition_columns(check, partitions, lineage.assets[home].metadata) if partitions else ()
    return BoundCheck(check, spec, columns)


def _opening(check: Check) -> str:
    """The description is above the failing rows on the check's page, so it must be short."""
    lines = check.query.text[check.query.tokens[0].start :].splitlines()
    if len(lines) > _LINES_SHOWN:
        lines[_LINES_SHOWN - 1 :] = [f"-- The rest is in {check.path.name}, and under 'sql' in each result."]
    return "\n".join(lines)


def _most_downstream(key: dg.AssetKey, reads: Sequence[dg.AssetKey], lineage: Lineage) -> dg.AssetKey:
    for other in reads[1:]:
        if other != key and (other in lineage.descendants(key) or key in lineage.waits_for(other)):
            return _most_downstream(other, [other, *(each for each in reads if each not in (key, other))], lineage)
    return key


def _lists_named_like_assets(suite: Suite, binder: Binder) -> list[Problem]:
    return [
        Problem(
            suite.folder / "lists" / f"{codes.name}.csv",
            1,
            f"The list has the name of the table of {keys[0].to_user_string()}, so a check could read the wrong one.",
            "Rename the list.",
        )
        for codes in suite.lists
        if (keys := binder.called(codes.name))
    ]


def _line_of(table: TableName, check: Check) -> int:
    if table == check.table and (key := re.search(r"(?im)^[-/* \t]*table\s*:", check.source)):
        return check.source.count("\n", 0, key.start()) + 1
    return next((token.line for token in check.query.tokens if token.text.lower() == table.name.lower()), 1)
