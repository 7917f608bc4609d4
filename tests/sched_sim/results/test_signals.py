"""Deadlines, and signals that vary in time."""

from dataclasses import replace

import numpy as np
import pytest

from agents import make_scheduler
from sched_sim import CapacityChange, Cluster, Order, Scenario, Signal, Wait, simulate
from sched_sim._scenario import begin_run
from sched_sim._scheduling.drivers import driver_of
from sched_sim.objectives import built_in_objective, costs_between
from tests.sched_sim.cases import Deciding, stage
from workloads import InputError, Job, JobSequence, Poisson, Workload, generate

HOUR = 3600
DAY_AND_NIGHT = Signal(times_s=[0, HOUR, 2 * HOUR], values=[100, 400, -50], busy_kw=2)


def run(jobs, scheduler="fifo", **cluster):
    scheduler = make_scheduler(scheduler) if isinstance(scheduler, str) else scheduler
    sequence = JobSequence(
        Workload(jobs), np.arange(len(jobs)), np.array([j.arrival_s for j in jobs], float)
    )
    return simulate(sequence, scheduler, Cluster(**cluster))


def job(name, tasks, seconds, at=0, **attributes):
    return Job(name, [stage(tasks, seconds)], at, attributes)


def test_deadlines_count_only_for_the_jobs_that_have_one():
    jobs = [
        job("a", 1, 0.1),
        job("b", 1, 0.2, deadline_s=0.3),
        job("c", 1, 5, deadline_s=2, weight=3),
    ]
    result = run(jobs, executors=1)
    np.testing.assert_array_equal(result.tardiness_s, [np.nan, 0, 3.3])
    summary = result.summary()
    assert (summary["deadline_miss_rate"], summary["mean_tardiness_s"]) == (0.5, 1.65)
    scores = [built_in_objective(name).score(result) for name in ("tardiness", "misses")]
    assert scores == pytest.approx([3.3, 1])
    assert run(jobs[:1]).summary()["deadline_miss_rate"] is None


def test_edf_goes_by_the_time_of_the_deadline_and_srpt_by_what_is_left():
    blocker = job("blocker", 1, 10)
    jobs = [
        job("none", 1, 1, 1),
        job("soon", 1, 1, 2, deadline_s=20),
        job("late", 1, 1, 9, deadline_s=15),
    ]
    assert run([blocker, *jobs], "edf", executors=1).end_s.tolist() == [10, 13, 11, 12]
    jobs = [job("long", 10, 1), job("short", 3, 1, 7.5)]
    for name, ends_s in (("srpt", [10, 13]), ("sjf-cp", [13, 11])):
        assert run(jobs, name, executors=1, reclaim=True).end_s.tolist() == ends_s


@pytest.mark.parametrize(
    ("settings", "total"),
    [
        ({}, 2 * (50 + 400 - 50 + 25)),  # from half past 0, past the end of the series
        ({"start_s": HOUR / 2}, 2 * (400 - 50 + 75)),
        ({"speed_up": 4}, 2 * (3 * 450 - 50 + 100) / 4),
        ({"idle_kw": 1}, 2 * 425 + 2 * 50 + 400),  # one idle executor leaves at 1, the other at 2
    ],
)
def test_the_total_matches_a_worked_example(settings, total):
    shrink = [CapacityChange(at_s=HOUR, executors=2), CapacityChange(at_s=2 * HOUR, executors=1)]
    signal = DAY_AND_NIGHT.model_copy(update=settings)
    result = run([job("a", 1, 2.75 * HOUR, HOUR / 2)], executors=3, capacity=shrink, signal=signal)
    assert result.signal_total == pytest.approx(total)
    assert result.task_log is None


def test_a_scheduler_can_wait_for_a_better_time_on_an_idle_cluster():
    def when_it_is_cheap(view):
        return Order(view.open_stages[0]) if view.signal.value < 0 else Wait(view.signal.until_s)

    result = run([job("a", 1, HOUR)], Deciding(when_it_is_cheap), signal=DAY_AND_NIGHT)
    assert (result.start_s[0], result.signal_total) == (2 * HOUR, pytest.approx(-100))


def test_the_forecast_is_the_stated_one_or_the_day_before_and_never_the_future():
    def forecasts(**series):
        def look(view):
            seen.extend(view.signal.forecast(np.array([0, 0.4, 1, 30]) * HOUR))
            return Order(view.open_stages[0])

        seen, signal = [], Signal(times_s=[HOUR * k for k in range(96)], **series)
        run([job("a", 1, 1, 30.5 * HOUR)], Deciding(look), signal=signal)
        return seen

    assert forecasts(values=range(96)) == [30, 30, 7, 12]
    assert forecasts(values=[*range(31), *[999] * 65]) == [30, 30, 7, 12]
    assert forecasts(values=range(96), forecast=range(100, 196)) == [30, 30, 131, 160]


def test_the_costs_that_training_sees_add_up_to_the_score():
    signal = DAY_AND_NIGHT.model_copy(update={"speed_up": 50, "idle_kw": 0.5})
    scenario = Scenario(generate("synthetic", 5), Poisson(6, load=0.5), Cluster(signal=signal))
    objective, fair = built_in_objective("signal:0.3"), make_scheduler("fair")
    for each in (scenario, scenario.for_training()):
        whole, cut = begin_run(each, 0), begin_run(each, 0)
        whole.finish(driver_of(fair, whole.viewer, whole.scheduler_rng))
        ticks_s = np.linspace(0, 2 * whole.result().end_s.max(), 41)
        costs = costs_between(objective, whole.stays(), ticks_s)
        assert costs.sum() / 6 == pytest.approx(objective.score(whole.result()))
        cut.finish(driver_of(fair, cut.viewer, cut.scheduler_rng), ticks_s[9])
        assert costs_between(objective, cut.stays(), ticks_s[:10]) == pytest.approx(costs[:9])
    plain = replace(scenario, cluster=Cluster()).run(fair)
    assert plain.end_s.tolist() == scenario.run(fair).end_s.tolist()


def test_random_starts_differ_by_sequence_and_not_by_scheduler():
    signal = DAY_AND_NIGHT.model_copy(update={"start_s": "random"})
    scenario = Scenario(Workload([job("a", 1, HOUR)]), cluster=Cluster(signal=signal))
    fifo, fair = (
        [scenario.run(make_scheduler(name), k).signal_total for k in range(3)]
        for name in ("fifo", "fair")
    )
    assert fifo == fair
    assert len(set(fifo)) == 3


PUBLISHED = {
    "forecast and actual": (
        "datetime,forecast,actual,index\n2024-01-01T00:00Z,90,100,low\n"
        "2024-01-01T00:30Z,190,200.5,low\n2024-01-01T01:00Z,80,,low\n",
        ((0, 1800), (100, 200.5), (90, 190)),
    ),
    "periods per MWh": (
        '"MTU (CET/CEST)","Day-ahead Price [EUR/MWh]","Currency","BZN|DE-LU"\n'
        '"01.01.2023 00:00 - 01.01.2023 01:00","-5.00","EUR"\n'
        '"01.01.2023 01:00 - 01.01.2023 02:00","20.00","EUR"\n',
        ((0, HOUR), (-0.005, 0.02), ()),
    ),
    "decimal commas, newest first": (
        "\ufeffExport\r\nHourUTC;PriceArea;CO2Emission\r\n2024-03-01 01:00;DK1;1.200,5\r\n"
        "2024-03-01 00:00;DK1;80,5\r\n",
        ((0, HOUR), (80.5, 1200.5), ()),
    ),
    "a date and a time": (
        "Nature\tDate\tHeures\tConsommation\tTaux de Co2\nreal\t2024-01-01\t00:00\t50000\t20\n"
        "real\t2024-01-01\t00:15\t50100\t22\n",
        ((0, 900), (20, 22), ()),
    ),
    "a row of units": ("hour,price\n,EUR/MWh\n0,100\n6,300\n", ((0, 6 * HOUR), (0.1, 0.3), ())),
    "typed": ("hour,price\n0,0.1\n6,0.3\n", ((0, 6 * HOUR), (0.1, 0.3), ())),
    "seconds": ("time_s,gas\n0,1\n90,3\n", ((0, 90), (1, 3), ())),
}


@pytest.mark.filterwarnings("ignore:.*above the header")
@pytest.mark.parametrize("kind", PUBLISHED)
def test_tables_are_read_as_they_are_published(tmp_path, kind):
    text, expected = PUBLISHED[kind]
    (tmp_path / "grid.csv").write_text(text, "utf-8", newline="")
    signal = Signal.read(tmp_path / "grid.csv")
    assert (signal.times_s, signal.values, signal.forecast) == expected


def test_gaps_are_filled_aloud_and_a_part_of_a_title_names_a_column(tmp_path):
    file = tmp_path / "grid.csv"
    file.write_text("time,CO2 (direct),CO2 (LCA)\n00:00,1,5\n01:00,2,n/a\n02:00,3,7\n")
    with pytest.warns(UserWarning, match="lacks 1 value, from line 3"):
        assert Signal.read(file, "lca").values == (5, 5, 7)
    with pytest.raises(InputError, match=r"any of 'CO2 \(direct\)', 'CO2 \(LCA\)'; name its"):
        Signal.read(file)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        ("0,1\n60,2\n", "needs a header"),
        ("zone,price\nA,1\n", "no column holds dates or times"),
        ("time,price\n0,1\n60,dear\n", "line 3: 'price' must be a number"),
        ("time,price\n0,1\n60,2,5\n", "line 3: 3 cells under a header of 2"),
        ("time,zone,price\n0,A,1\n0,B,2\n", "line 3: its time is repeated"),
    ],
)
def test_a_faulty_table_gets_a_message(tmp_path, text, message):
    (tmp_path / "grid.csv").write_text(text)
    with pytest.raises(InputError, match=f"grid.csv.*{message}"):
        Signal.read(tmp_path / "grid.csv")
