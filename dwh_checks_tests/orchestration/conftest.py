import dagster as dg
import pytest

from .shop import Shop


@pytest.fixture
def shop(tmp_path, sql_dir):
    return Shop(tmp_path, sql_dir)


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as instance:
        yield instance
