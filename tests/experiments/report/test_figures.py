import numpy as np
import pytest

from agents import make_scheduler
from experiments import compare
from experiments._compare.outcome import SPAN, spans_of
from experiments._report.charts import looks_of, save_chart
from experiments._report.figures.comparison import comparison_charts, mean_count
from experiments._report.figures.gantt import job_grid
from experiments._report.figures.workload import stage_places
from sched_sim import Scenario
from workloads import Constant, Job, Poisson, Stage, Workload, generate


def test_a_scheduler_keeps_its_colour_and_shares_it_with_none():
    names = ["fair", "learned", "learned:a", "learned:b", "mine.py:Mine", "tuned", "srpt", "heft"]
    looks = looks_of(names)
    for trait in ("colour", "dashes", "marker"):
        assert len({getattr(look, trait) for look in looks.values()}) == len(names)
    assert len({look[:2] for look in looks_of(map(str, range(25))).values()}) == 25
    assert looks_of(["Ours"], {"Ours": "tuned"})["Ours"].colour == looks["tuned"].colour
    assert looks_of(reversed(names)) == looks
    assert looks_of(["tuned", "fifo"])["tuned"] == looks["tuned"]
    assert looks_of(["learned:a"])["learned:a"].colour == looks["learned"].colour


def test_joined_spans_keep_each_jobs_busy_time(monkeypatch):
    monkeypatch.setattr("experiments._compare.outcome._MOST_SEPARATE_TASKS", 500)
    scenario = Scenario(generate("synthetic", jobs=10), Poisson(10, load=0.5))
    result = scenario.run(make_scheduler("fair"), task_log=True)
    spans = spans_of(result.task_log)
    assert len(spans) < len(result.task_log) == spans["tasks"].sum()
    busy_s = np.bincount(spans["job"], spans["end_s"] - spans["start_s"])
    assert busy_s == pytest.approx(result.busy_s)


def test_a_pixel_shows_the_job_that_runs_at_its_time():
    spans = np.array([(0, 7, 0, 1, 0, 1), (0, 8, 0, 1, 2, 4), (2, 7, 0, 1, 1, 3)], SPAN)
    quarters = job_grid(spans, 3, (0, 4)).reshape(3, 4, -1)
    assert (quarters == np.array([[7, -1, 8, 8], [-1] * 4, [-1, 7, 7, -1]])[..., None]).all()


def test_counts_are_averaged_over_each_step():
    counts = mean_count(np.array([0.0, 1]), np.array([3.0, 2]), np.array([0.0, 2, 4]))
    assert counts.tolist() == [1.5, 0.5]


def test_stages_are_drawn_apart_and_right_of_their_parents():
    for job in generate("workflows", jobs=5).jobs:
        places = stage_places(job)
        assert len(np.unique(places, axis=0)) == len(job.stages)
        for child, stage in enumerate(job.stages):
            assert all(places[parent, 0] < places[child, 0] for parent in stage.parents)


@pytest.mark.filterwarnings("error")
def test_jobs_that_take_no_time_are_drawn(tmp_path):
    workload = Workload([Job("instant", [Stage(1, Constant(0))])])
    compare(Scenario(workload), ["fifo", "fair"]).save(tmp_path)
    assert len(list(tmp_path.glob("*.png"))) == 6


def test_a_long_stream_gets_a_detail_panel_and_a_small_vector_file(tmp_path):
    comparison = compare(
        Scenario(generate("synthetic"), Poisson(100, load=0.3)), ["fair"], sequences=1
    )
    *_, gantt = comparison_charts(comparison._results)
    whole, detail = (axes.get_xlim() for axes in gantt.figure.axes)
    assert whole[0] <= detail[0] < detail[1] <= whole[1]
    save_chart(gantt, tmp_path, ["svg", "pdf"])
    assert (tmp_path / "gantt-fair.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "gantt-fair.svg").stat().st_size < 500_000
