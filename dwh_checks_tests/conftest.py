import os

import duckdb
import pytest

from dwh_checks import run_checks

os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
os.environ["DO_NOT_TRACK"] = "1"
os.environ["DBT_SEND_ANONYMOUS_USAGE_STATS"] = "false"
os.environ.pop("DWH_CATALOG", None)


@pytest.fixture
def sql_dir(tmp_path):
    """Write files into a suite's folder, and return the folder. A name without an ending gets `.sql`."""

    def write(files=(), **checks):
        folder = tmp_path / "sql"
        folder.mkdir(exist_ok=True)
        for name, text in {**dict(files), **checks}.items():
            path = folder / (name if "." in name else f"{name}.sql")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return folder

    return write


@pytest.fixture
def db():
    with duckdb.connect() as connection:
        connection.execute("CREATE SCHEMA gold; CREATE SCHEMA silver")
        yield connection


@pytest.fixture
def run_one(sql_dir, db):
    """The result of one check's text on `db`."""

    def run(text, files=(), **options):
        (result,) = run_checks(sql_dir(files, rule=text), db, **options)
        return result

    return run
