"""No change alters a schedule unnoticed."""

import json

import pytest

from tests.released.schedules import RECORD, digests, scenarios


@pytest.fixture(scope="module")
def cases():
    return scenarios()


@pytest.mark.parametrize("scheduler", json.loads(RECORD.read_text()))
def test_schedules_are_as_recorded(scheduler, cases):
    assert digests(scheduler, cases) == json.loads(RECORD.read_text())[scheduler]
