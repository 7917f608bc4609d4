"""Sheets with people's own titles, and with starts and deadlines by the clock."""

import pytest

from agents import make_scheduler
from sched_sim import Cluster, Scenario
from workloads import InputError, load
from workloads.deadlines import stage_deadlines_s

HOUR_S = 3600


def test_a_sheet_as_it_was_typed(samples):
    (job,) = load(samples / "as-typed.csv").jobs
    assert (job.name, len(job.stages), job.tasks, job.arrival_s) == ("as-typed", 13, 13, HOUR_S)
    assert [stage.delay_s for stage in job.stages[:5]] == [0, 0, 0, 1.5 * HOUR_S, 0]
    assert stage_deadlines_s(job) == {9: 4 * HOUR_S, 12: 5 * HOUR_S}


@pytest.mark.parametrize(
    "text",
    [
        "Step,Prerequisites,Minutes\na,,1\nb,a,2",
        "Job,After,Runtime (min)\na,,1\nb,a,2",
        "ID,Task Name,Duration,Predecessors\n1,a,1 min,\n2,b,2 min,1",
        "Name,State,Upstream,Time in minutes\na,ok,-,1\nb,ok,a,2",
        "Pipeline,Activity,Blocked by,Takes\np,a,,1m\np,b,a,2m",
    ],
)
def test_the_usual_titles(written, text):
    (job,) = load(written(text)).jobs
    assert [(s.name, s.parents, s.work_s) for s in job.stages] == [("a", (), 60), ("b", (0,), 120)]


@pytest.mark.parametrize(
    ("start", "later", "deadline"),
    [
        ("22:00", "01:00", "03:30"),
        ("10 pm", "1 am", "3:30 AM"),
        ("2025-03-01 22:00", "2025-03-02 01:00", "2025-03-02 03:30"),
        ("2025-03-01 22:00", "2025-03-02 01:00", "03:30"),
    ],
)
def test_a_later_stage_waits_for_its_start_past_midnight(written, start, later, deadline):
    text = f"task,needs,hours,start,due\na,,1,{start},\nb,a,3,{later},{deadline}"
    result = Scenario(load(written(text)), cluster=Cluster(executors=1)).run(make_scheduler("fifo"))
    assert (result.jct_s.tolist(), result.tardiness_s.tolist()) == ([6 * HOUR_S], [HOUR_S / 2])


def test_a_deadline_on_a_jobs_first_row_is_the_jobs(written):
    text = "job,stage,parents,duration,arrival,deadline\nj,a,,1,02:00,06:00\nj,b,a,1,,"
    assert load(written(text)).jobs[0].attributes == {"deadline_s": 4 * HOUR_S}


def test_a_deadline_by_the_clock_needs_a_start(written):
    with pytest.raises(InputError, match=r"line 2: deadline '06:00' .* add a column 'start'"):
        load(written("task,needs,hours,deadline\na,,1,06:00"))


@pytest.mark.parametrize(("minutes", "stages"), [(3, 2), (7, 3)])
def test_a_last_row_that_sums_the_others_is_no_stage(written, minutes, stages):
    (job,) = load(written(f"task,needs,minutes\na,,1\nb,a,2\nTotal,,{minutes}")).jobs
    assert len(job.stages) == stages
