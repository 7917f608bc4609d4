"""A fork goes on as its run would, and knows no more than a scheduler may."""

from dataclasses import replace

import pytest

from agents import make_scheduler
from sched_sim import Cluster, Estimates, Fork, Order, Scenario, SchedulerError, simulate
from tests.sched_sim.cases import (
    FEATURES,
    Deciding,
    first_open,
    random_case,
    run,
    sequence_of,
    stage,
    timeline,
)
from workloads import Constant, Exponential, InputError, Poisson, Stage, generate


def finished(view, scheduler=None, seed=0):
    fork = Fork(view, seed)
    fork.run(scheduler or Deciding(first_open))
    return fork.jct_s


def forks_of(sequence, until_s, **cluster):
    """What forks foresee at each decision up to a time."""
    foreseen = []

    def decide(view):
        if view.now_s <= until_s:
            foreseen.extend((view.now_s, finished(view, seed=seed)) for seed in range(2))
        return first_open(view)

    return run(sequence, decide, executors=3, **cluster), foreseen


@pytest.mark.parametrize("estimates", [Estimates(), Estimates(hidden=True), Estimates(noise=0.5)])
def test_later_arrivals_and_true_durations_do_not_show(estimates):
    def world(seconds, later):
        first = [stage(1, 1), stage(2, seconds), stage(2, 1, 0), stage(2, seconds, 1, 2)]
        return sequence_of(first, *[[stage(5, 3)]] * len(later), arrivals=[0, *later])

    one, seen = forks_of(world([4, 8], [3.5]), 3, estimates=estimates)
    other, seen_too = forks_of(world([7, 5], [3.2, 6]), 3, estimates=estimates)
    assert one.jct_s[0] != other.jct_s[0]
    assert seen == seen_too
    assert max(time for time, _ in seen) >= 1  # while the uncertain tasks run


def test_the_runs_own_luck_does_not_show():
    sequence = sequence_of([Stage(2, Exponential(1000)), stage(1, 1), stage(1, 1, 1)])
    (one, seen), (other, seen_too) = (forks_of(sequence, 1, seed=seed) for seed in (1, 2))
    assert one.jct_s[0] != other.jct_s[0]
    assert seen == seen_too
    assert seen[-1] != seen[-2]  # but the fork's seed does


def test_with_exact_estimates_it_foretells_the_run_under_every_rule():
    features, checked = {*FEATURES} - {"draws", "waves", "failures", "capacity"}, 0
    for seed in range(60):
        drawn, cluster = random_case(seed, sorted(features)[seed % 4 :: 1 + seed % 2])
        jobs = [drawn.job(number).stages for number in range(len(drawn))]
        exact = [
            [replace(s, duration=Constant(int(s.duration.nominal_s) + 1)) for s in job]
            for job in jobs
        ]
        foreseen = []

        def decide(view, foreseen=foreseen):
            foreseen.append(finished(view))
            return first_open(view)

        result = simulate(sequence_of(*exact), Deciding(decide), cluster)
        for jct_s in foreseen:
            assert jct_s == pytest.approx({k: result.jct_s[k] for k in jct_s}, abs=1e-4), seed
        checked += len(foreseen)
    assert checked > 500


@pytest.mark.parametrize("name", ["fair", "heft", "learned"])
def test_forking_leaves_the_run_as_it_is(name):
    scenario = Scenario(generate("random", 8, seed=4), Poisson(6, load=0.8), Cluster(executors=6))
    own, other = make_scheduler(name), make_scheduler(name)

    class Curious(Deciding):
        def reset(self, rng):
            own.reset(rng)

    def decide(view):
        Fork(view).run(other, view.now_s + 100)
        return own.decide(view)

    plain = scenario.run(own, task_log=True)
    assert timeline(scenario.run(Curious(decide), task_log=True)) == timeline(plain)


def test_a_tree_of_answers():
    totals = []

    def decide(view):
        if not totals:
            for choice in view.open_stages:
                fork = Fork(view)
                fork.answer(Order(choice))
                totals.append(sum(finished(fork.offer()).values()))
                assert fork.view().now_s == choice.task_s
        return first_open(view)

    run(sequence_of([stage(1, 5)], [stage(1, 2)]), decide, executors=1)
    assert totals == [7, 7]  # the job that has ended is in no later fork


def test_running_for_a_while_and_bad_requests():
    def decide(view):
        fork = Fork(view)
        with pytest.raises(SchedulerError, match="waiting is not allowed"):
            fork.answer(None)
        fork.run(make_scheduler("fifo"), until_s=view.now_s + 1.5)
        assert fork.jct_s == {0: 1.5}
        assert fork.view().jobs[0].remaining_tasks == 2
        fork.run(make_scheduler("fair"))
        assert (fork.jct_s, fork.offer()) == ({0: 3}, None)
        with pytest.raises(InputError, match="no offer left"):
            fork.answer(None)
        with pytest.raises(InputError, match="seed"):
            Fork(view, -1)
        return first_open(view)

    assert run(sequence_of([stage(3, 1)]), decide, executors=1).makespan_s == 3
