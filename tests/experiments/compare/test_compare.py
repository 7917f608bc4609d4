import json

import numpy as np
import pytest

import experiments
from agents import make_scheduler
from experiments import Comparison, compare
from sched_sim import Cluster, ExecutorClass, Order, Scenario, Scheduler
from workloads import Constant, InputError, InputWarning, Job, Poisson, Stage, Workload, generate

SCENARIO = Scenario(generate("synthetic", jobs=8), Poisson(6, load=0.4), Cluster(executors=10), 5)


def rows(comparison):
    """Everything but the time that was measured."""
    found = comparison.summary()["schedulers"]
    return {name: row | {"time_per_decision_s": None} for name, row in found.items()}


@pytest.fixture(scope="module")
def comparison():
    return compare(SCENARIO, ["fifo", "fair", "random"], sequences=3)


def test_figures_are_those_of_plain_runs(comparison):
    results = [SCENARIO.run(make_scheduler("fifo"), number) for number in range(3)]
    row, fair = rows(comparison)["fifo"], rows(comparison)["fair"]
    jcts = np.concatenate([result.jct_s for result in results])
    assert row["per_sequence_mean_jct_s"] == [result.mean_jct_s for result in results]
    assert [row["p95_jct_s"], row["p99_jct_s"]] == list(np.percentile(jcts, [95, 99]))
    assert row["max_slowdown"] == max(result.slowdown.max() for result in results)
    assert row["against_baseline"]["change"] == pytest.approx(jcts.mean() / fair["mean_jct_s"] - 1)
    assert fair["against_baseline"] is None
    assert 0 < comparison.summary()["lower_bound_mean_jct_s"] < fair["mean_jct_s"]


def test_results_do_not_depend_on_workers_even_if_a_scheduler_keeps_state():
    class Counting(Scheduler):
        calls = 0

        def decide(self, view):
            self.calls += 1
            return Order(view.open_stages[self.calls % len(view.open_stages)])

    schedulers = {"counting": Counting(), "random": make_scheduler("random")}
    here, spread = (compare(SCENARIO, schedulers, sequences=3, workers=n) for n in (1, 2))
    assert rows(here) == rows(spread)
    assert schedulers["counting"].calls == 0


def test_a_group_is_shown_in_place_of_its_members(comparison):
    grouped = compare(SCENARIO, ["fair"], sequences=3, groups={"both": ["fifo", "random"]})
    means = [rows(comparison)[name]["mean_jct_s"] for name in ("fifo", "random")]
    assert rows(grouped)["both"]["mean_jct_s"] == pytest.approx(np.mean(means))
    assert "both (2 seeds)" in str(grouped)
    assert "fifo" not in str(grouped)


def test_warm_up_leaves_out_the_first_jobs():
    found = compare(SCENARIO, ["fair"], sequences=[4], warm_up=0.5)
    jcts = SCENARIO.run(make_scheduler("fair"), 4).jct_s
    assert rows(found)["fair"]["mean_jct_s"] == pytest.approx(jcts[3:].mean())
    assert found.summary()["lower_bound_mean_jct_s"] is None


def test_a_growing_backlog_is_flagged():
    workload = Workload([Job("j", [Stage(1, Constant(1))])], executors=1)
    with pytest.warns(InputWarning, match="fifo: the backlog keeps growing"):
        found = compare(Scenario(workload, Poisson(100, load=2)), ["fifo"], sequences=2)
    assert "fifo *" in str(found)


def test_fragmentation_shows_only_with_classes(comparison):
    workload = Workload([Job("j", [Stage(1, Constant(1), memory=0.25)])])
    cluster = Cluster(classes=[ExecutorClass(count=1, memory=1)])
    found = compare(Scenario(workload, cluster=cluster), ["fifo"])
    assert rows(found)["fifo"]["fragmentation"] == 0.75
    assert "75%" in str(found)
    assert "fragmen" not in str(comparison)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"schedulers": []}, "at least one scheduler"),
        ({"schedulers": [3]}, "schedulers: .*a name or a path, not 3"),
        ({"schedulers": ["fair", "fair"]}, "listed twice"),
        ({"schedulers": {"mine": Scheduler}}, "mine: .*give a Scheduler object"),
        ({"sequences": 0}, "at least one sequence"),
        ({"baseline": "fiar"}, "did you mean 'fair'"),
        ({"groups": {"fair": ["fifo"]}}, "a name that no scheduler has"),
        ({"parameters": {"fifo": {}}}, "unknown scheduler 'fifo'"),
        ({"workers": 0}, "at least 1"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        compare(SCENARIO, **{"schedulers": ["fair"], **arguments})


def test_a_saved_comparison_reads_back_the_same(comparison, tmp_path):
    comparison.save(tmp_path, figures=())
    assert Comparison.load(tmp_path).summary() == comparison.summary()
    assert json.loads((tmp_path / "results.json").read_text()) == comparison.summary()
    with pytest.raises(InputError, match="already holds a run"):
        comparison.save(tmp_path, figures=())


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("run.json", lambda b: b.replace(b'"version": 4', b'"version": 5', 1), "a newer one"),
        ("run.json", lambda b: b[:100], "truncated"),
        ("run.json", lambda b: b.replace(b'"baseline": "fair"', b'"baseline": "x"'), "damaged"),
        ("jobs.npz", lambda b: b[:100], "truncated"),
    ],
)
def test_a_damaged_run_is_refused(comparison, tmp_path, file, damage, message):
    comparison.save(tmp_path, figures=())
    (tmp_path / file).write_bytes(damage((tmp_path / file).read_bytes()))
    with pytest.raises(InputError, match=f"{file}: .*{message}"):
        Comparison.load(tmp_path)


def test_the_public_names_exist():
    assert all(callable(getattr(experiments, name)) for name in experiments.__all__)


def test_the_longest_jct_is_a_mean_over_sequences_with_an_interval():
    found = rows(compare(SCENARIO, ["fifo", "fair"], sequences=3, metrics=["longest_jct_s"]))
    longest_s = [SCENARIO.run(make_scheduler("fifo"), number).jct_s.max() for number in range(3)]
    assert found["fifo"]["per_sequence_longest_jct_s"] == longest_s
    assert found["fifo"]["longest_jct_s"] == pytest.approx(np.mean(longest_s))
    assert found["fifo"]["metrics"]["longest_jct_s"]["against_baseline"]["interval"]


@pytest.mark.parametrize(("first_s", "much_later"), [(2, 0), (20, 2)])
def test_a_tiny_job_is_much_later_only_if_it_loses_more_than_the_mean_jct(first_s, much_later):
    # Under srpt the tiny job takes 0.1 s, and the mean JCT is 5.1 s or 14.1 s.
    # Under fifo, both it and the last job wait for the first.
    seconds = {"first": first_s, "tiny": 0.1, "last": 11}
    jobs = [Job(name, [Stage(1, Constant(each))]) for name, each in seconds.items()]
    scenario = Scenario(Workload(jobs, executors=1))
    found = rows(compare(scenario, ["srpt", "fifo"], sequences=2))
    assert found["fifo"]["much_later_jobs"] == 2 * much_later
    assert found["fifo"]["much_later_share"] == pytest.approx(much_later / 3)
    assert found["srpt"]["much_later_jobs"] is None
