import json
import signal
import subprocess
import sys

import dagster as dg

from ..daemon import Daemon
from ..shop import positive, table

SENSOR = "planted_fault_sensor"
DRILL_AND_DIE = """
import json, os, signal, sys
import dagster as dg
from dagster_duckdb import DuckDBResource
from dwh_checks import with_sql_checks
from dwh_checks.drills import runner

database, sql_dir, tags = sys.argv[1:]
drill = runner.drill
runner.drill = lambda *given, **options: (drill(*given, **options), os.kill(os.getpid(), signal.SIGKILL))
defs = dg.Definitions(assets=[dg.AssetSpec(["gold", "a"])], resources={"duckdb": DuckDBResource(database=database)})
job = with_sql_checks(defs, sql_dir).resolve_job_def("sql_drills")
job.execute_in_process(instance=dg.DagsterInstance.get(), tags=json.loads(tags))
"""


def test_a_killed_drill_proves_nothing_harms_nothing_and_is_run_again(shop):
    with dg.instance_for_test() as instance:
        daemon = Daemon(instance, shop.defs([table("gold.a")], {"a_positive": positive("gold.a")}))
        daemon.launch()
        before = shop.path.read_bytes()
        (request,) = daemon.requests(SENSOR)
        command = [sys.executable, "-c", DRILL_AND_DIE, shop.path, shop.sql_dir(), json.dumps(request.tags)]
        assert subprocess.run(command, capture_output=True).returncode == -signal.SIGKILL
        assert shop.path.read_bytes() == before
        assert daemon.launch().passed == {"a_positive": True}

        (killed,) = instance.get_runs(dg.RunsFilter(job_name="sql_drills"))
        instance.report_run_failed(killed)  # as the code server does when it finds a run's process gone
        assert daemon.tick(SENSOR).passed == {"checks_proven": True}
