"""What was released keeps working: the same schedules, names, arguments and flags."""

import json
from pathlib import Path

import pytest

from tests.released.interface import interface
from tests.released.schedules import RECORD, digests, scenarios


@pytest.fixture(scope="module")
def cases():
    return scenarios()


@pytest.mark.parametrize("scheduler", json.loads(RECORD.read_text()))
def test_schedules_are_as_recorded(scheduler, cases):
    assert digests(scheduler, cases) == json.loads(RECORD.read_text())[scheduler]


def test_programs_written_against_version_1_find_all_that_they_use():
    released = json.loads(Path(__file__).with_name("interface-1.json").read_text())
    today = interface()
    assert not released.keys() - today.keys()
    for name, old in released.items():
        if old:
            new = today[name]
            assert new["positional"][: len(old["positional"])] == old["positional"], name
            assert set(old["keyword"]) <= {*new["keyword"], *new["positional"]}, name
            assert set(new["required"]) <= set(old["required"]), name
