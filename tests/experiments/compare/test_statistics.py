import numpy as np
import pytest
from scipy import stats

from experiments._statistics import backlog_grows, change, difference, mean_of, pseudo_values


def test_pairing_finds_a_gain_that_the_spread_between_sequences_hides():
    rng = np.random.default_rng(0)
    baseline = rng.normal(100, 30, (1, 20))
    better = baseline - rng.normal(2, 0.5, (1, 20))
    assert mean_of(better).interval[1] > baseline.mean()
    assert difference(better, baseline).verdict == "better"
    assert difference(baseline, better).verdict == "worse"
    assert difference(baseline, baseline).verdict == "no clear difference"
    assert difference(better[:, :1], baseline[:, :1]).interval is None


def test_the_interval_is_close_to_students_on_a_symmetric_sample():
    sample = stats.norm(5, 2).ppf(np.linspace(0.02, 0.98, 30))
    expected = stats.ttest_1samp(sample, 0).confidence_interval()
    assert mean_of(sample[None]).interval == pytest.approx(tuple(expected), abs=0.05)


@pytest.mark.parametrize(("seeds", "sequences"), [(1, 3), (1, 10), (3, 10)])
def test_equal_methods_are_rarely_told_apart(seeds, sequences):
    rng = np.random.default_rng(2)
    false_alarms = 0
    for _ in range(150):
        skill = rng.normal(0, 1, (seeds, 1)) if seeds > 1 else 0
        scores = skill + rng.normal(0, 1, (seeds, sequences))
        baseline = rng.normal(0, 1, (1, sequences))
        false_alarms += difference(scores, baseline).verdict != "no clear difference"
    assert 1 <= false_alarms <= 15  # 7.5 are expected


def test_no_interval_of_a_time_reaches_below_nothing():
    ours, theirs = np.array([[10.0, 12, 11]]), np.array([[15.0, 20, 130]])
    assert difference(ours, theirs).interval[0] < -theirs.mean()
    low, high = change(ours, theirs).interval
    assert -1 < low < 11 / 55 - 1 < high
    assert change(theirs, ours).interval == pytest.approx(
        (1 / (1 + high) - 1, 1 / (1 + low) - 1), 0.1
    )
    assert mean_of(theirs).interval[0] == 0


def test_a_change_by_one_factor_in_every_sequence_is_certain():
    times = np.array([[10.0, 200, 3000]])
    assert change(0.8 * times, times).interval == pytest.approx((-0.2, -0.2))


@pytest.mark.parametrize("sequences", [3, 10])
def test_the_interval_of_a_change_covers_the_true_one(sequences):
    rng, missed = np.random.default_rng(5), 0
    for _ in range(200):
        ours, theirs = rng.lognormal(0, 0.4, sequences) * rng.lognormal(0, 0.2, (2, 1, sequences))
        low, high = change(0.5 * ours, theirs).interval
        missed += not low < -0.5 < high
    assert 3 <= missed <= 22  # 10 are expected


def test_the_interval_of_a_percentile_of_all_jobs_covers_the_true_one():
    rng, missed = np.random.default_rng(6), 0
    for _ in range(200):
        scores = pseudo_values(lambda all: np.percentile(all, 95), rng.exponential(1, (10, 200)))
        low, high = mean_of(scores[None]).interval
        missed += not low < np.log(20) < high
    assert 3 <= missed <= 22  # 10 are expected


def test_one_lucky_seed_is_no_clear_gain():
    baseline = np.random.default_rng(3).normal(100, 10, (1, 50))
    seeds = baseline + np.array([[-9.0], [1.0], [2.0]])
    assert difference(seeds.mean(axis=0, keepdims=True), baseline).verdict == "better"
    assert difference(seeds, baseline).verdict == "no clear difference"


def jobs_of(arrivals, ends, lengths):
    columns = [arrivals, ends, lengths, lengths]
    return np.rec.fromarrays(columns, names="arrival_s,end_s,ideal_s,busy_s")


def single_server(load, rng, jobs=400):
    arrivals, ends, free = np.cumsum(rng.exponential(1, jobs)), [], 0
    lengths = rng.exponential(load, jobs)
    for arrival, length in zip(arrivals, lengths, strict=True):
        free = max(free, arrival) + length
        ends.append(free)
    return jobs_of(arrivals, ends, lengths)


@pytest.mark.parametrize("slots", [1, 100], ids=["alone", "beside idle executors"])
@pytest.mark.parametrize(("load", "grows"), [(0.5, False), (0.85, False), (1.1, True)])
def test_only_an_overloaded_queue_is_flagged(load, grows, slots):
    rng = np.random.default_rng(4)
    assert backlog_grows([single_server(load, rng) for _ in range(10)], slots) is grows


def test_a_batch_has_no_growing_backlog():
    assert not backlog_grows([jobs_of(np.zeros(100), np.arange(1.0, 101), np.ones(100))], 1)


@pytest.mark.parametrize(
    ("slowdown", "slots", "grows"), [(1, 1000, False), (6, 1000, False), (6, 100, True)]
)
def test_jobs_that_outlast_the_arrivals_are_a_backlog_only_on_a_full_cluster(
    slowdown, slots, grows
):
    arrivals, ideal = np.arange(100.0), np.full(100, 150.0)
    assert backlog_grows([jobs_of(arrivals, arrivals + slowdown * ideal, ideal)], slots) is grows
