"""Against the Airflow in the environment that AIRFLOW_ENVIRONMENT names: 2.10 or 3.x."""

import os
import shutil
from pathlib import Path

import pytest

from experiments._airflow.priorities import Change, Priorities, priority_files
from experiments._report.report import write_files
from tests.real_airflow.server import Airflow
from tests.workloads.readers.airflow.test_real_answers import check_traps
from workloads import InputError, load, save

pytestmark = pytest.mark.airflow
WEIGHTS = {"traps": {"mapped": 77, "flaky": 55, "gone": 3}}
EXISTING_POLICY = """
def task_policy(task):
    if task.task_id == "flaky":
        task.doc_md = "seen by the first policy"
"""


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    if not (environment := os.environ.get("AIRFLOW_ENVIRONMENT")):
        pytest.skip("`make test-airflow` installs Airflow")
    home, deployed = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("deployed")
    for folder in ("dags", "config"):
        (home / folder).mkdir()
    shutil.copy(Path(__file__).with_name("traps.py"), home / "dags")
    (home / "config" / "airflow_local_settings.py").write_text(EXISTING_POLICY)
    unused = {"own_weights": {}, "ranges": {}, "left_alone": (), "fitted_runs": 1, "by_dag": {}}
    later = Change(runs=1, before_s=2, after_s=1)
    priorities = Priorities(priorities=WEIGHTS, gain=0.5, later_runs=later, **unused)
    write_files(priority_files(priorities), deployed)
    (airflow := Airflow(environment, home)).install(deployed)
    with airflow.running(with_triggerer=True):
        airflow.add_pool("narrow", 2)
        airflow.trigger("traps", "first", {"password": "hunter2"})
        for run in "ab":
            airflow.trigger("one_at_a_time", run)
        airflow.wait_for_runs()
        yield airflow


@pytest.fixture
def history(airflow, monkeypatch):
    monkeypatch.delenv("AIRFLOW_TOKEN", raising=False)
    for name, value in airflow.credentials.items():
        monkeypatch.setenv(name, value)
    return load(airflow.address)


def test_its_history_is_read_and_replayed(history, airflow, tmp_path):
    check_traps(history)
    save(history, tmp_path / "history.json")
    secret = airflow.credentials.get("AIRFLOW_TOKEN") or airflow.credentials["AIRFLOW_PASSWORD"]
    assert not [s for s in ("hunter2", secret) if s in (tmp_path / "history.json").read_text()]


def test_the_policy_sets_the_weights_beside_an_existing_one(history, airflow):
    weights = {stage.name: stage.priority for job in history.jobs for stage in job.stages}
    assert (weights["mapped"], weights["flaky"], weights["taken"]) == (77, 55, 3)
    assert airflow.call("GET", "dags/traps/tasks/flaky")["doc_md"] == "seen by the first policy"


def test_a_wrong_login_is_explained(airflow, monkeypatch):
    monkeypatch.setenv("AIRFLOW_TOKEN", "wrong")
    with pytest.raises(InputError, match="refused the login"):
        load(airflow.address)
