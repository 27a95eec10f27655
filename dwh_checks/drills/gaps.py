"""Gaps: for each rule that `suggest` finds in a table, a fault that breaks it, and whether any check notices that."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from dwh_checks.drills.bases import Base
from dwh_checks.drills.reading.fields import fields_of
from dwh_checks.drills.reading.target import DrillTarget
from dwh_checks.drills.report import Survivor
from dwh_checks.drills.search import Search
from dwh_checks.drills.suspects import MOST_ROWS, Suspect, survivor_of, suspects_of
from dwh_checks.drills.trials import Bench, GaveUp, Question, Tally, Trial
from dwh_checks.engines.protocol import EngineError
from dwh_checks.evaluation.access.listing import stored_name
from dwh_checks.evaluation.access.parallel import each
from dwh_checks.evaluation.access.warehouse import Warehouse
from dwh_checks.evaluation.result import CannotJudge
from dwh_checks.suggest import SuggestedTable, suggest_rules
from dwh_checks.suite.check import Check
from dwh_checks.suite.loader import Suite
from dwh_checks.suite.sql.query import Query
from dwh_checks.suite.sql.tables import TableName


@dataclass
class Gaps:
    survivors: list[Survivor] = field(default_factory=list)
    tried: int = 0
    notes: list[str] = field(default_factory=list)


def find_gaps(suite: Suite, drilled: Mapping[Check, Search | None], warehouse: Warehouse, tally: Tally) -> Gaps:
    """The gaps in the tables of the `drilled` checks. Any check of the suite may notice a fault, drilled or not."""
    owners = {stored_name(check.table, warehouse): check for check in drilled}
    others = dict.fromkeys(stored_name(table, warehouse) for check in suite.checks for table in check.reads)
    finder = _Finder(suite, drilled, warehouse, tally)
    tables = suggest_rules(list(owners), warehouse, suite.checks, others, MOST_ROWS)
    found = each(warehouse, lambda table: finder.gaps(table, owners[table.table]), tables)
    survivors = sorted((survivor for gaps in found for survivor in gaps.survivors), key=lambda each: -each.weight)
    return Gaps(survivors, sum(gaps.tried for gaps in found), [note for gaps in found for note in gaps.notes])


class _Finder:
    def __init__(
        self, suite: Suite, drilled: Mapping[Check, Search | None], warehouse: Warehouse, tally: Tally
    ) -> None:
        self._suite, self._drilled, self._warehouse, self._tally = suite, drilled, warehouse, tally

    def gaps(self, table: SuggestedTable, owner: Check) -> Gaps:
        try:
            if table.error is None:
                return self._gaps(table, owner)
        except (EngineError, CannotJudge, GaveUp):  # the text could quote any column
            pass
        return Gaps(notes=[f"The gaps in {table.table} could not be listed. {table.error or 'A query failed.'}"])

    def _gaps(self, table: SuggestedTable, owner: Check) -> Gaps:
        suspects = list(suspects_of(table, fields_of(table.table, self._warehouse), owner.table_file))
        if not suspects:
            return Gaps()
        own = self._own_search(table, owner, suspects)
        is_a_view = table.table not in own.target.schema.stored
        if is_a_view:
            own = self._own_search(table, owner, suspects, see_through=False)
        suspects = left = self._possible(suspects, own)
        by_base: dict[Base, list[Search]] = defaultdict(list)
        for search in self._readers(table.table, is_a_view):
            kind = search.target.check.constraint.kind if search.target.check.constraint else None
            planted = [trial.fault for trial in search.found.values()]
            left = [each for each in left if each.fault not in planted and not kind == each.rule.kind == "volume"]
            with suppress(CannotJudge, GaveUp):  # a check that is an error notices nothing
                if kind != "volume" and any(each.concerns(search.target) for each in left):
                    by_base[search.sound_base()].append(search)
        for base, searches in by_base.items():
            noticed = self._noticed(left, base, searches)
            left = [each for each in left if each not in noticed]
        return Gaps([survivor_of(each, table, self._suite, self._warehouse) for each in left], len(suspects))

    def _own_search(
        self, table: SuggestedTable, owner: Check, suspects: list[Suspect], see_through: bool = True
    ) -> Search:
        """For a query that reads the whole row, and the tables that it may refer to."""
        dialect, parents = self._warehouse.dialect, {each.rule.parent for each in suspects if each.rule.parent}
        query = Query(f"SELECT * FROM {table.table.sql(dialect)}", dialect)
        check = Check(owner.name, owner.path, "", query, table.table, (table.table, *parents))
        return self._new_search(check, see_through)

    def _new_search(self, check: Check, see_through: bool) -> Search:
        warehouse = self._warehouse.timed(check)
        return Search(Bench(DrillTarget(check, warehouse, see_through=see_through), warehouse, self._tally))

    def _possible(self, suspects: list[Suspect], own: Search) -> list[Suspect]:
        """Without those in a generated column, and those that an enforced constraint forbids."""
        target, table = own.target, own.target.driver
        stored = {field for column in target.tree.expressions if (field := target.plain(column))}
        suspects = [each for each in suspects if stored.issuperset(each.fields)]
        base = replace(own.first_slice, sources={table: own.first_slice.sources[table]})
        questions = [
            (suspect, (own.bench.sql(rule.query, Trial(base)), own.bench.sql(rule.query, trial)))
            for suspect in suspects
            for trial in [Trial.of(suspect.fault, base, target)]
            for rule in target.schema.constraints
            if not set(rule.fields).isdisjoint(suspect.fields) and suspect.fault[0].action != "delete"
        ]
        refused = _with_more_rows(questions, base, own.bench)
        return [suspect for suspect in suspects if suspect not in refused]

    def _readers(self, table: TableName, is_a_view: bool) -> Iterator[Search]:
        """Checks of one table come first: they notice most, and cost least."""
        for check in sorted(self._suite.checks, key=lambda check: len(check.reads)):
            search = self._drilled.get(check)
            reads_it = table in (stored_name(read, self._warehouse) for read in check.reads)
            can_run = check.query.tree and not check.error and (search or check not in self._drilled)
            if search and table in search.target.tables:
                yield search
            elif reads_it and can_run and not (check.constraint and check.constraint.kind == "columns"):
                with suppress(EngineError):
                    yield self._new_search(check, see_through=not is_a_view)

    def _noticed(self, suspects: list[Suspect], base: Base, searches: Sequence[Search]) -> list[Suspect]:
        """A check notices a fault if it returns more rows, whatever its tolerance makes of them."""
        questions = [
            (suspect, (search.bench.sql(rule, Trial(base)), search.bench.sql(rule, trial)))
            for search in searches
            for suspect in suspects
            if suspect.concerns(search.target)
            for rule, trial in [(search.target.check.rule, Trial.of(suspect.fault, base, search.target))]
        ]
        target = max((search.target for search in searches), key=lambda target: target.needs_own_statement)
        return _with_more_rows(questions, base, Bench(target, self._warehouse.timed(), self._tally))


def _with_more_rows(questions: Sequence[tuple[Suspect, Question]], base: Base, bench: Bench) -> list[Suspect]:
    """The suspects after which a query returns more rows than before, or raises, which is as red."""
    pairs = list(zip(questions, bench.ask(base, (question for _, question in questions)), strict=True))
    raised = list(dict.fromkeys(question[:1] for (_, question), answer in pairs if answer is None))
    anyway = {before for before, answer in zip(raised, bench.ask(base, raised), strict=True) if answer is None}
    if bench.overruns or (bench.mistakes and not anyway):
        raise GaveUp
    return [
        suspect
        for (suspect, question), answer in pairs
        if (question[:1] not in anyway if answer is None else answer[1] > answer[0])
    ]
