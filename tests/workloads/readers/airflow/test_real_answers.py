"""What real Airflows answered after running tests/real_airflow/traps.py."""

from pathlib import Path

import pytest

from sched_sim import Scenario, validate
from workloads import load

SAMPLES = Path(__file__).parents[2] / "samples"
AWAY_S = 30


def check_traps(workload):
    jobs = {job.name: job for job in workload.jobs}
    assert jobs.keys() == {"traps/first", "one_at_a_time/a", "one_at_a_time/b"}
    stages = {stage.name: stage for stage in jobs["traps/first"].stages}
    assert "passed_over" not in stages
    assert (stages["start"].work_s, stages["join"].work_s, stages["join"].holds) == (0, 0, {})
    assert (stages["mapped"].tasks, stages["taken"].holds["pool:narrow"]) == (3, 2)
    assert stages["mapped"].work_s > 12
    assert stages["flaky"].work_s > 6
    for name in ("flaky", "sensor", "deferred"):
        assert stages[name].delay_s > 0.8 * AWAY_S
    for name in ("sensor", "deferred"):
        assert stages[name].work_s < 0.5 * AWAY_S
    capacities = {limit.name: limit.capacity for limit in workload.limits}
    assert (capacities["pool:narrow"], capacities["max_active_runs:one_at_a_time"]) == (2, 1)
    assert not workload.warnings
    validate(result := Scenario(workload).run("airflow", task_log=True))
    recorded_s = [job.attributes["recorded_jct_s"] for job in workload.jobs]
    assert result.mean_jct_s == pytest.approx(sum(recorded_s) / 3, rel=0.1)


@pytest.mark.parametrize(("version", "is_per_run"), [("2.10", False), ("3.3", True)])
def test_saved_answers(version, is_per_run):
    check_traps(workload := load(SAMPLES / f"airflow-{version}"))
    assert any(limit.per_job for limit in workload.limits) == is_per_run
