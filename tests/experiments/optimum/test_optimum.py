import json
import random
import sys
from functools import cache
from itertools import combinations

import pytest

from agents import make_scheduler
from experiments._cli import main
from experiments._optimum.lower_bound import lower_bound_mean_jct_s
from experiments._optimum.solver import solve
from sched_sim import Cluster, ExecutorClass, Stragglers
from tests.sched_sim.cases import run, sequence_of, stage
from workloads import Exponential, InputError, Stage

pytest.importorskip("ortools")


def tiny_case(seed, most_jobs):
    rng = random.Random(seed)

    def random_stage(position):
        seconds = [rng.randint(1, 4) for _ in range(rng.randint(1, 2))]
        return stage(len(seconds), seconds, *(p for p in range(position) if rng.random() < 0.6))

    jobs = [[random_stage(p) for p in range(rng.randint(1, 3))] for _ in range(most_jobs)]
    arrivals = [rng.choice((0, 0, 1, 3)) for _ in jobs]
    return sequence_of(*jobs, arrivals=arrivals), Cluster(executors=rng.randint(1, 3))


def by_exhaustion(sequence, executors):
    """Try every set of tasks to start in every second, idling included."""
    jobs = [sequence.job(number).stages for number in range(len(sequence))]
    tasks = [
        (j, p, int(seconds))
        for j, job in enumerate(jobs)
        for p, spec in enumerate(job)
        for seconds in spec.duration.seconds
    ]
    last_arrival = sequence.arrivals_s.max()

    @cache
    def cost(now, left):
        present = {t[0] for t, rest in zip(tasks, left, strict=True) if rest}
        if not present:
            return 0
        present = {job for job in present if sequence.arrivals_s[job] <= now}
        unended = {t[:2] for t, rest in zip(tasks, left, strict=True) if rest}
        running = [k for k, t in enumerate(tasks) if 0 < left[k] < t[2]]
        ready = [
            k
            for k, (j, p, seconds) in enumerate(tasks)
            if left[k] == seconds and j in present
            if not any((j, parent) in unended for parent in jobs[j][p].parents)
        ]
        return len(present) + min(
            cost(min(now + 1, last_arrival), tuple(r - (k in busy) for k, r in enumerate(left)))
            for count in range(executors - len(running) + 1)
            for started in combinations(ready, count)
            if (busy := (*running, *started)) or now < last_arrival
        )

    return cost(0, tuple(task[2] for task in tasks)) / len(jobs)


def test_the_optimum_equals_an_exhaustive_search():
    for seed in range(25):
        sequence, cluster = tiny_case(seed, 2)
        expected = by_exhaustion(sequence, cluster.executors)
        assert solve(sequence, cluster).mean_jct_s == pytest.approx(expected), f"seed {seed}"


def test_the_optimum_lies_between_the_bound_and_every_schedule():
    schedulers = [make_scheduler(name) for name in ("random", "fifo", "fair", "sjf-cp", "tuned")]
    for seed in range(25):
        sequence, cluster = tiny_case(seed, 3)
        optimum = solve(sequence, cluster).mean_jct_s
        assert lower_bound_mean_jct_s(sequence, cluster, 0) <= optimum + 1e-9
        for scheduler in schedulers:
            for reclaim in (False, True):
                result = run(sequence, scheduler, executors=cluster.executors, reclaim=reclaim)
                assert optimum <= result.mean_jct_s + 1e-9


def test_the_optimum_may_leave_an_executor_idle():
    sequence = sequence_of([stage(1, 10)], [stage(1, 0.5)], arrivals=[0, 0.25])
    optimum = solve(sequence, Cluster(executors=1))
    assert optimum == (5.625, [(0, 0, 0, 0.75, 10.75), (1, 0, 0, 0.25, 0.75)])


@pytest.mark.parametrize(
    ("job", "cluster", "message"),
    [
        (stage(1, 1), {"move_delay_s": 1}, "with a move delay"),
        (stage(1, 1), {"classes": [ExecutorClass(count=1, speed=2)]}, "with executor classes"),
        (stage(1, 1), {"stragglers": Stragglers(chance=1, factor=2)}, "with stragglers"),
        (Stage(1, Exponential(1)), {}, "job 'job-0', stage 0: an optimum needs constant"),
        (stage(1, 0), {}, "durations above 0"),
        (stage(201, 1), {}, "up to 200 tasks, not 201"),
    ],
)
def test_what_the_model_does_not_cover_is_refused(job, cluster, message):
    with pytest.raises(InputError, match=message):
        solve(sequence_of([job]), Cluster(**cluster))


def test_an_unproven_schedule_is_never_called_the_optimum():
    with pytest.raises(InputError, match="proved no optimum"):
        solve(tiny_case(0, 12)[0], Cluster(executors=3), effort=0.01)


def command(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        main(["optimum", "--instances", "3", "--jobs", "2", "--schedulers", "fifo,sjf-cp", *words])
    return stop.value.code, *capsys.readouterr()


def test_the_command_reports_each_gap(capsys):
    status, output, _ = command(capsys, "--json")
    gaps = json.loads(output)
    fifo, best = gaps["schedulers"]["fifo"], gaps["optimum"]["per_instance_mean_jct_s"]
    ratios = [jct / least for jct, least in zip(fifo["per_instance_mean_jct_s"], best, strict=True)]
    assert (status, len(ratios)) == (0, 3)
    assert fifo["mean_gap"] == pytest.approx(sum(ratios) / 3 - 1)
    assert gaps["lower_bound"]["mean_gap"] <= 0 < fifo["mean_gap"]
    assert f"{fifo['mean_gap']:.1%}" in command(capsys)[1]


def test_the_command_says_how_to_get_the_solver(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "ortools.sat.python", None)
    status, _, errors = command(capsys)
    assert status == 2
    assert "pip install '.[optimum]'" in errors
