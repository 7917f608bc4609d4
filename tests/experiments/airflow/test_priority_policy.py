"""The deployed policy, in a Python that has none of our packages."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from experiments._airflow.priorities import HOOK_FILE, Priorities, priority_files
from experiments._report.report import read_stored, write_files

STORED = Path(__file__).parents[2] / "stored" / "airflow-1" / "priorities" / "priorities.json"
PARSE = """
import json, sys, types
sys.path.insert(0, ".")
import airflow_local_settings
tasks = [("etl", "long", 1), ("etl", "a", 500), ("etl", "new", 1), ("other", "long", 1)]
tasks = [types.SimpleNamespace(dag_id=d, task_id=t, priority_weight=w) for d, t, w in tasks]
for task in [*tasks, object.__new__(type("Odd", (), {}))]:
    getattr(airflow_local_settings, "task_policy", id)(task)
print(json.dumps([list(vars(task).values())[2:] for task in tasks]))
"""
OWN_POLICY = "def task_policy(task):\n    task.owner = 'us'"  # without a last line end


@pytest.fixture
def config(tmp_path):
    write_files(priority_files(read_stored(STORED, Priorities)), tmp_path)
    shutil.copy(tmp_path / HOOK_FILE, tmp_path / "airflow_local_settings.py")
    return tmp_path


def parsed(config):
    command = [sys.executable, "-I", "-S", "-c", PARSE]
    return json.loads(subprocess.run(command, cwd=config, capture_output=True, check=True).stdout)


def test_it_follows_an_existing_policy_and_leaves_other_tasks_alone(config):
    (config / "airflow_local_settings.py").write_text(OWN_POLICY + (config / HOOK_FILE).read_text())
    weight = json.loads(STORED.read_text())["priorities"]["etl"]["long"]
    assert parsed(config) == [[weight, "us", "absolute"], [500, "us"], [1, "us"], [1, "us"]]


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("priorities.json", None),
        ("priorities.json", "{"),
        ("priorities.json", "[]"),
        ("priorities.json", '{"priorities": {"etl": {"long": "high"}}}'),
        ("priorities.json", '{"priorities": {"etl": {"long": 2147483648}}}'),
        ("priority_policy.py", None),
        ("priority_policy.py", "def"),
    ],
)
def test_no_damage_stops_a_dag_from_being_parsed(config, file, content):
    (config / file).unlink()
    if content:
        (config / file).write_text(content)
    assert parsed(config) == [[1], [500], [1], [1]]
