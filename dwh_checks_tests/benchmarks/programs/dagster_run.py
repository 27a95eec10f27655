"""Run one of `dagster_jobs`, `in_process` or on the `default` executor, and print the results that Dagster stored."""

import contextlib
import json
import sys

import dagster as dg
import dagster_jobs


def main(name, executor):
    job, instance = getattr(dagster_jobs, name), dg.DagsterInstance.get()
    with contextlib.redirect_stdout(sys.stderr):
        if executor == "in_process":
            result = job().execute_in_process(instance=instance)
        else:
            result = dg.execute_job(dg.reconstructable(job), instance=instance)
    entries = instance.all_logs(result.run_id, of_type=dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    evaluations = [entry.dagster_event.event_specific_data for entry in entries]
    checks = [{"name": each.check_name, "status": "passed" if each.passed else "failed"} for each in evaluations]
    print(json.dumps({"checks": checks}))
    return 0 if result.success else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
