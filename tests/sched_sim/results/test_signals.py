"""Deadlines, and signals that vary in time."""

from dataclasses import replace

import numpy as np
import pytest

from agents import make_scheduler
from sched_sim import CapacityChange, Cluster, Order, Scenario, Signal, Wait, simulate
from sched_sim._scenario import begin_run
from sched_sim._scheduling.adapters import adapter_of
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
        whole.finish(adapter_of(fair, whole.viewer, whole.scheduler_rng).drive)
        ticks_s = np.linspace(0, 2 * whole.result().end_s.max(), 41)
        costs = costs_between(objective, whole.stays(), ticks_s)
        assert costs.sum() / 6 == pytest.approx(objective.score(whole.result()))
        cut.finish(adapter_of(fair, cut.viewer, cut.scheduler_rng).drive, ticks_s[9])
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


def read(tmp_path, header, rows, **settings):
    (tmp_path / "grid.csv").write_text("\n".join([header, *rows.split("|")]))
    return Signal.read(tmp_path / "grid.csv", **settings)


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("time,price", "07:00,0.3|23:00,0.1"),
        ("time,price", "0.2916666667,0.3|0.9583333333,0.1"),
        ("time,price", "11 pm,0.1|7 am,0.3"),
        ("time,price", "07:00-23:00,0.3|23:00-07:00,0.1"),
        ("from,to,price", "07:00,23:00,0.3|23:00,07:00,0.1"),
        ("hour,price", "0,0.1|7,0.3|23,0.1|24,0.1"),
        ("HE,price", "|".join(f"{h},{0.3 if 7 < h < 24 else 0.1}" for h in range(1, 25))),
    ],
)
def test_times_of_day_repeat_daily_from_midnight(tmp_path, header, rows):
    signal = read(tmp_path, header, rows, busy_kw=1)
    total = run([job("a", 1, 248 * HOUR)], signal=signal).signal_total
    assert total == pytest.approx(10 * (16 * 0.3 + 8 * 0.1) + 7 * 0.1 + 0.3)


@pytest.mark.parametrize(
    ("title", "times"),
    [
        ("timestamp", "1748822400000|1748826000000|1748829600000|1748833200000"),
        ("unix time (ms)", "1748822400000|1748826000000|1748829600000|1748833200000"),
        ("date", "2025060122|2025060123|2025060200|2025060201"),
        ("date", "45717|45717.041667|45717.083333|45717.125"),
        ("time", "01/06/2025 22:00|01/06/2025 23:00|02/06/2025 00:00|02/06/2025 01:00"),
        ("Date,Hour Ending", "2025-06-02,23|2025-06-02,24|2025-06-03,1|2025-06-03,2"),
        ("Day,Hour Ending", "6/21/25,23:00|6/21/25,24:00|6/22/25,01:00|6/22/25,02:00"),
        ("date,hour", "20250602,22|20250602,23|20250603,0|20250603,1"),
        # Summer time begins, and ends.
        ("time", "30.3.25 00:00|30.3.25 01:00 (CET)|30.3.25 03:00 (CEST)|30.3.25 04:00"),
        ("time", "2025-03-09 00:00|2025-03-09 01:00|2025-03-09 03:00|2025-03-09 04:00"),
        ("time", "2025-10-26 01:00|2025-10-26 02:00|2025-10-26 02:00|2025-10-26 03:00"),
        ("Date,HE", "2025-11-02,1|2025-11-02,2|2025-11-02,2|2025-11-02,3"),
        ("Date,HE", "2025-11-02,24|2025-11-02,25|2025-11-03,1|2025-11-03,2"),
    ],
)
@pytest.mark.parametrize("direction", [1, -1])
def test_four_hours_in_a_row_however_they_are_written(tmp_path, title, times, direction):
    rows = [f"{time},{value}" for value, time in enumerate(times.split("|"))][::direction]
    signal = read(tmp_path, f"{title},CO2", "|".join(rows))
    assert signal.times_s == pytest.approx([0, HOUR, 2 * HOUR, 3 * HOUR], abs=0.1)
    assert signal.values == (0, 1, 2, 3)


def test_quarter_hours_repeat_when_summer_time_ends(tmp_path):
    times = [f"{hour}:{minute:02}" for hour in (1, 2, 2, 3) for minute in range(0, 60, 15)]
    rows = "|".join(f"26.10.2025 {time},{value}" for value, time in enumerate(times))
    signal = read(tmp_path, "time,CO2", rows)
    assert (signal.times_s, signal.values) == (tuple(range(0, 4 * HOUR, 900)), tuple(range(16)))


def test_a_missing_hour_on_a_weekday_is_no_change_of_clock(tmp_path):
    rows = "2025-03-11 00:00,1|2025-03-11 01:00,2|2025-03-11 03:00,3"
    assert read(tmp_path, "time,CO2", rows).times_s == (0, HOUR, 3 * HOUR)


@pytest.mark.filterwarnings("ignore:.*above the header")
def test_a_high_price_needs_its_unit_from_somewhere(tmp_path):
    with pytest.raises(InputError, match="'SpotPriceEUR' could be a price per MWh or per kWh"):
        read(tmp_path, "hour,SpotPriceEUR", "0,40")
    assert read(tmp_path, "hour,SpotPriceEUR", "0,40", unit="kWh").values == (40,)
    for signal in (
        read(tmp_path, "hour,SpotPriceEUR", "0,40", unit="MWh"),
        read(tmp_path, "hour,PriceEURMWh", "0,40"),
        read(tmp_path, "hour,price,unit", "0,40,EUR/MWh"),
        read(tmp_path, "Prices in EUR/MWh\nhour,price", "0,40"),
    ):
        assert signal.values == (0.04,)
