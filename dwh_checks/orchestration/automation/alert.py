"""One message for a run that needs a person, with enough in it to find the cause."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from textwrap import indent, shorten

import dagster as dg

from dwh_checks.evaluation.result import Status
from dwh_checks.orchestration import private
from dwh_checks.orchestration.automation.channels.base import Alert
from dwh_checks.orchestration.automation.deleted import deleted_in
from dwh_checks.orchestration.automation.finished_runs import once_for_each_run
from dwh_checks.orchestration.automation.outcome import Event, Outcome
from dwh_checks.orchestration.automation.reminder import reminder_sensor
from dwh_checks.orchestration.automation.routing import Labels, Listener, Route
from dwh_checks.orchestration.automation.wording import (
    BLOCKS_SHOWN,
    advice,
    composed,
    failure_blocks,
    listing,
    what_went_wrong,
    where,
    without_values,
)
from dwh_checks.orchestration.gating.advice import REPEATED, is_a_hold
from dwh_checks.orchestration.project import Project
from dwh_checks.orchestration.running.job import JOB
from dwh_checks.orchestration.running.verdicts import Verdict
from dwh_checks.orchestration.stored.refusals import RefusedLoad, refusal_in
from dwh_checks.reports.values import printable
from dwh_checks.words import counted

SUMMARY_TAG = "dwh_checks/summary"


def alert_sensors(project: Project, routes: Sequence[Route], ui_url: str) -> Iterator[dg.SensorDefinition]:
    """One for each channel, so that a channel that is down neither delays nor repeats the others."""
    description = "Puts the summary of what went wrong on each run that fails a SQL check or dies."
    yield once_for_each_run(project, project.named("sql_checks_summary"), description, _put_summary_on_run)
    yield from (_sensor(project, route, ui_url) for route in routes)
    if routes:
        yield reminder_sensor(project, routes, ui_url)


def _sensor(project: Project, route: Route, ui_url: str) -> dg.SensorDefinition:
    def act(outcome: Outcome) -> bool:
        if alert := alert_for(outcome, ui_url, route.listener):
            route.deliver(alert, outcome.instance, alert.run_id)
        return alert is not None

    return once_for_each_run(project, route.name, "Sends one alert for each run that fails a SQL check or dies.", act)


def _put_summary_on_run(outcome: Outcome) -> bool:
    instance, run = outcome.instance, outcome.run
    if alert := alert_for(outcome, "", Listener()):
        summary = [line for line in alert.text.partition("\n\n")[0].splitlines() if not line.startswith("Run: ")]
        verdicts = [f"{each.name}: {each.message}".partition("\n")[0] for each in alert.failures]
        lines = [*summary, *list(dict.fromkeys(verdicts))[:BLOCKS_SHOWN]]
        private.tag_run(instance, run, SUMMARY_TAG, alert.subject)
        private.note_on_run(instance, run, printable("\n".join(lines), keep="\n"))
    elif SUMMARY_TAG in run.tags:  # A run that is executed again inherits the tags.
        private.tag_run(instance, run, SUMMARY_TAG, "No SQL check failed")
    return alert is not None


def alert_for(outcome: Outcome, ui_url: str, listener: Listener) -> Alert | None:
    """None if nothing in the run is for this listener."""
    project, run, url = outcome.project, outcome.run, f"{ui_url}/runs/{outcome.run.run_id}"
    if gone := deleted_in(project, run):
        return _of_deleted(gone, url, run.run_id) if listener.hears(Labels()) else None
    every = [each for each in outcome.judged if not each.result.held and not each.result.acceptance]
    every = [without_values(v) if REPEATED in v.evaluation.metadata and outcome.has_masks else v for v in every]
    warned = [each for each in outcome.judged if each.result.status == Status.WARNED and listener.audience.warnings]
    failures, warnings = ([v for v in some if listener.hears(Labels.of(v.bound))] for some in (every, warned))
    crashes = _crashes(outcome, listener, has_failures=bool(every or outcome.refusals))
    refusals = [each for each in outcome.refusals if listener.hears(_labels_of_refusal(project, each))]
    if not failures and not crashes and not warnings and not refusals:
        return None
    job = "an asset run" if run.job_name.startswith("__ASSET_JOB") else run.job_name
    if refusals:
        subject = (
            f"Load refused in {job}: {shorten(', '.join(each.table for each in refusals), 100, placeholder=' ...')}"
        )
        subject += f", and {what_went_wrong(failures)}" if failures else ""
    elif crashes and not failures:
        subject = f"Run stopped before its SQL checks: {job}" if outcome.not_run else f"Run stopped: {job}"
    else:
        subject = f"{what_went_wrong([*failures, *warnings])} in {job}: {where([*failures, *warnings])}"
    others = {each.bound.check for each in every} - {each.bound.check for each in failures}
    held = _held(outcome, failures, only_theirs=not crashes and not refusals and (bool(others) or not failures))
    summary = [
        f"Run: {url}",
        listing("Held, not built", held),
        listing("Checks that did not run", (bound.spec.name for bound in outcome.not_run if failures or crashes)),
        f"Told to other channels: {counted(len(others), 'more check')}" if others else "",
    ]
    blocks = [
        *crashes[:BLOCKS_SHOWN],
        *map(_refusal_block, refusals[:BLOCKS_SHOWN]),
        *failure_blocks([*failures, *warnings], ui_url, with_last_load=run.job_name == project.named(JOB)),
        *advice(project, failures),
    ]
    alert = composed(subject, summary, blocks, url, run.run_id, [*failures, *warnings], held)
    return replace(alert, failures=[*alert.failures, *(result for each in refusals for result in each.results)])


def _refusal_block(refusal: RefusedLoad) -> str:
    cure = "The table has none of the batch's rows. Repair the batch, and load it again."
    return f"REFUSED the load of {refusal.table}\n{indent(f'{refusal.text}\n\n{cure}', '  ')}"


def _labels_of_refusal(project: Project, refusal: RefusedLoad) -> Labels:
    """Those of the checks that refused it, or else of all the table's."""
    refusing = {result.check for result in refusal.results}
    checks = [bound for bound in project.checks if bound.check in refusing]
    checks = checks or [bound for key in refusal.assets for bound in project.checks_on(key)]
    return Labels([owner for b in checks for owner in b.owners], [tag for b in checks for tag in b.check.tags])


def _of_deleted(gone: Sequence[str], url: str, run_id: str) -> Alert:
    subject = f"{counted(len(gone), 'SQL check')} deleted: {shorten(', '.join(gone), 100, placeholder=' ...')}"
    cure = "Their rules are no longer tested. If that was not meant, restore their files. This is said only once."
    return composed(subject, [f"Run: {url}"], [listing("Ran before and now gone", gone), cure], url, run_id)


def _held(outcome: Outcome, failures: Sequence[Verdict], only_theirs: bool) -> list[str]:
    """What the run did not get to, and what no other run will build until the checks pass."""
    project = outcome.project
    children = {child for each in failures for child in project.held_by(each.bound)}
    unbuilt = outcome.not_built
    if only_theirs:
        unbuilt = unbuilt & {key for child in children for key in project.lineage.descendants(child)}
    return sorted(key.to_user_string() for key in unbuilt | (children - outcome.built))


def _crashes(outcome: Outcome, listener: Listener, has_failures: bool) -> list[str]:
    """A block for each step of the listener's that broke, or else one for the run, unless a check is why it failed."""
    # Whoever cancels a run of their own, or a backfill, knows of it.
    ends = outcome.events(Event.RUN_FAILURE) or (outcome.events(Event.RUN_CANCELED) if outcome.is_scheduled else ())
    failed_steps = outcome.events(Event.STEP_FAILURE) if ends or has_failures else ()
    if broken := [event for event in failed_steps if not is_a_hold(event) and not refusal_in(event)]:
        return [_error(outcome, event) for event in broken if listener.hears(_labels_of_step(outcome, event))]
    if not ends or (has_failures and failed_steps):
        return []
    concerned = [Labels.of(bound) for bound in outcome.not_run or outcome.planned] or [Labels()]
    return [_error(outcome, ends[0])] if any(map(listener.hears, concerned)) else []


def _labels_of_step(outcome: Outcome, failure: dg.DagsterEvent) -> Labels:
    """Those of the assets that the step was to load or to check, and of the checks on them."""
    project, step = outcome.project, (failure.step_key or "").partition(".")[0]
    keys = {
        getattr(event.event_specific_data, "asset_key", None)
        for kind in (Event.ASSET_MATERIALIZATION_PLANNED, Event.ASSET_CHECK_EVALUATION_PLANNED)
        for event in outcome.events(kind)
        if (event.step_key or "").partition(".")[0] == step
    }
    assets = [node for key, node in project.lineage.assets.items() if key in keys]
    checks = [bound for node in assets for bound in project.checks_on(node.key)]
    owners = [owner for node in assets for owner in node.owners] + [owner for b in checks for owner in b.owners]
    return Labels(owners, [tag for bound in checks for tag in bound.check.tags])


def _error(outcome: Outcome, event: dg.DagsterEvent) -> str:
    """Why a step or the run broke. The text of a load's error can quote any value."""
    error = getattr(event.event_specific_data, "error", None)
    while error and error.cause and (error.cls_name or "").startswith(("Dagster", "RetryRequested")):
        error = error.cause
    if not error:
        return event.message or "The run gives no reason."
    text = f"{error.cls_name}. Its text may quote a masked value: see the run." if outcome.has_masks else error.message
    return f"BROKE {event.step_key or 'the run'}\n{indent(text.strip()[:2000], '  ')}"
