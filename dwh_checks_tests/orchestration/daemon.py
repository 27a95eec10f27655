"""A stand-in for Dagster's daemon: real sensors, runs and storage, ticked by hand and in this process."""

from types import SimpleNamespace

import dagster as dg

from .shop import QUIET, Outcome


class Daemon:
    """Keeps each sensor's cursor and run keys as the daemon does: only if the tick ends without an error."""

    def __init__(self, instance, defs=None):
        self.instance, self.cursors, self.run_keys = instance, {}, set()
        if defs:
            self.reload(defs)

    def reload(self, defs):
        self.repository = defs.get_repository_def()

    def evaluate(self, sensor):
        context = dg.build_sensor_context(self.instance, self.cursors.get(sensor), repository_def=self.repository)
        return self.repository.get_sensor_def(sensor).evaluate_tick(context)

    def requests(self, sensor):
        tick = self.evaluate(sensor)
        self.cursors[sensor], self.skipped = tick.cursor, tick.skip_message
        new = [request for request in tick.run_requests if request.run_key not in self.run_keys]
        self.run_keys |= {request.run_key for request in new}
        return new

    def tick(self, sensor):
        """The outcome of the run that the sensor asks for, if it does."""
        for request in self.requests(sensor):
            job = self.repository.get_sensor_def(sensor).job_name
            return self.launch(job, request.run_config, tags=request.tags)
        return None

    def tick_all(self):
        """Every sensor of ours, once. Returns the outcomes of the runs that they asked for."""
        ours = [
            each for each in self.repository.sensor_defs if not isinstance(each, dg.AutomationConditionSensorDefinition)
        ]
        return [outcome for sensor in ours if (outcome := self.tick(sensor.name))]

    def launch(self, job=None, config=(), **options):
        """With no job, this is "Materialize all"."""
        job = self.repository.get_job(job) if job else self.repository.get_implicit_global_asset_job_def()
        self.result = job.execute_in_process(
            QUIET | dict(config), instance=self.instance, raise_on_error=False, **options
        )
        return Outcome.of(self.result)

    def fire(self, schedule, at=None):
        definition = self.repository.get_schedule_def(schedule)
        context = dg.build_schedule_context(self.instance, at, repository_def=self.repository)
        return [
            self.launch(definition.job_name, tags=request.tags, partition_key=request.partition_key)
            for request in definition.evaluate_tick(context).run_requests
        ]

    def start(self, job=None, **options):
        """A run that is planned and started, and then does nothing."""
        job = self.repository.get_job(job) if job else self.repository.get_implicit_global_asset_job_def()
        return self.instance.create_run_for_job(job, status=dg.DagsterRunStatus.STARTED, **options)


def as_on_dagster_plus(instance, monkeypatch):
    """A stand-in. It refuses what the storage classes of dagster-cloud 1.13.27 refuse to user code."""
    events = instance.event_log_storage
    history, summaries = events.get_asset_check_execution_history, events.get_asset_check_summary_records

    def refuse(*_, **__):
        raise NotImplementedError("Not callable from user cloud")

    def on_the_server(keys):
        with monkeypatch.context() as patch:
            patch.setattr(events, "get_asset_check_execution_history", history)
            return summaries(keys)

    monkeypatch.setattr(events, "get_asset_check_execution_history", refuse)
    monkeypatch.setattr(events, "get_asset_check_partition_info", refuse)
    monkeypatch.setattr(events, "get_asset_check_summary_records", on_the_server)
    absent = dict.fromkeys(("get_cursor_values", "set_cursor_values"), lambda _: NotImplementedError())
    monkeypatch.setattr(dg.DagsterInstance, "daemon_cursor_storage", SimpleNamespace(**absent))
