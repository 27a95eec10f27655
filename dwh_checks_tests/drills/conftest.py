from pathlib import Path

import pytest

from dwh_checks import drill_checks
from dwh_checks_tests.engines.fixtures import copy_to_spark, stand_in

__all__ = ["copy_to_spark", "stand_in"]
CLINIC = Path(__file__).with_name("clinic.sql").read_text()


@pytest.fixture
def clinic(db):
    db.execute(CLINIC)
    return db


@pytest.fixture
def prove(sql_dir, clinic):
    """The proof of one check's text on the clinic."""

    def run(text, files=(), **options):
        (proof,) = drill_checks(sql_dir(files, rule=text), clinic, **options).checks
        return proof

    return run
