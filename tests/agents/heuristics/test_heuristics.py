import csv
import heapq
import random
import runpy
import subprocess
import sys

import numpy as np
import pytest

import workloads
from agents import make_scheduler
from sched_sim import Cluster, ExecutorClass, Network, Order, Scenario, simulate, validate
from tests.sched_sim.cases import (
    Deciding,
    random_case,
    random_stages,
    run,
    sequence_of,
    stage,
    timeline,
)
from workloads import Job, Poisson, Recorded, Workload

HEURISTICS = (
    *("random", "fifo", "fair", "sjf-cp", "weighted-fair", "tetris", "graphene", "tuned"),
    *("spark-fifo", "spark-fair", "cfq"),
)


def build(name):
    weighted = name in ("weighted-fair", "graphene")
    return make_scheduler(name, parameters={"alpha": -0.7} if weighted else {})


def running_at(result, time_s):
    log = result.task_log
    jobs = log["job"][(log["start_s"] <= time_s) & (time_s < log["end_s"])]
    return np.bincount(jobs, minlength=len(result.jobs)).tolist()


@pytest.mark.parametrize("name", HEURISTICS)
def test_every_run_ends_with_a_valid_schedule(name):
    scheduler = build(name)
    for seed in range(40):
        sequence, cluster = random_case(seed)
        validate(simulate(sequence, scheduler, cluster, seed=seed, task_log=True))


@pytest.mark.parametrize("name", HEURISTICS)
def test_the_compiled_loop_equals_decide(name):
    scheduler = build(name)
    in_python = Deciding(scheduler.decide)
    in_python.reset = scheduler.reset
    for seed in range(40, 52):
        sequence, cluster = random_case(seed)
        fast, slow = (
            simulate(sequence, each, cluster, seed=seed, task_log=True)
            for each in (scheduler, in_python)
        )
        assert fast.task_log.tolist() == slow.task_log.tolist()
        assert fast.decisions == slow.decisions


@pytest.mark.parametrize("failures", [None, {"mean_time_to_failure_s": 3000, "mean_repair_s": 20}])
def test_the_short_cuts_of_fair_on_a_large_cluster_change_nothing(failures):
    cluster = Cluster(executors=400, move_delay_s=1, failures=failures)
    scenario = Scenario(workloads.load("batch-trace"), Poisson(70, load=1.0), cluster)
    # All weights are 1.0 at this alpha, which takes the search through every job all the same.
    plain = Deciding(make_scheduler("weighted-fair", parameters={"alpha": 1e-300}).decide)
    fast, slow = (scenario.run(each, task_log=True) for each in (build("fair"), plain))
    assert fast.task_log.tolist() == slow.task_log.tolist()
    assert fast.decisions == slow.decisions


def spark_schedule(sequence, slots, fair):
    """Spark gives each free slot to the earliest job, or to the one that runs the fewest tasks."""
    jobs = [sequence.job(number).stages for number in range(len(sequence))]
    pending = [[list(stage.duration.seconds) for stage in job] for job in jobs]
    events = [(round(time * 1e6), number, None) for number, time in enumerate(sequence.arrivals_s)]
    heapq.heapify(events)
    arrived, running, started = [], [], []

    def submitted(job):
        for position, spec in enumerate(jobs[job]):
            blocked = any(pending[job][p] or (job, p) in running for p in spec.parents)
            if pending[job][position] and not blocked:
                yield job, position

    while events:
        now, job, position = heapq.heappop(events)
        arrived.append(job) if position is None else running.remove((job, position))
        while len(running) < slots and (ready := [s for job in arrived for s in submitted(job)]):
            if fair:
                ready.sort(key=lambda stage: sum(job == stage[0] for job, _ in running))
            job, position = ready[0]
            running.append((job, position))
            started.append((now, job, position))
            heapq.heappush(events, (now + round(pending[job][position].pop(0) * 1e6), *ready[0]))
    return sorted(started)


@pytest.mark.parametrize("name", ["fifo", "fair"])
def test_reclaim_without_a_move_delay_follows_spark(name):
    def distinct_times(rng, tasks, _):
        return Recorded([rng.uniform(0.1, 4) for _ in range(tasks)])

    for seed in range(120):
        rng = random.Random(seed)
        jobs = [random_stages(rng, (), distinct_times) for _ in range(rng.randint(2, 6))]
        sequence = sequence_of(*jobs, arrivals=[rng.uniform(0, 10) for _ in jobs])
        slots = rng.randint(1, 12)
        result = run(sequence, build(name), executors=slots, move_delay_s=0, reclaim=True)
        starts = [(round(row[0] * 1e6), *row[3:]) for row in timeline(result)]
        assert sorted(starts) == spark_schedule(sequence, slots, name == "fair"), f"seed {seed}"


def test_fifo_serves_the_earliest_job_and_sjf_the_smallest():
    sequence = sequence_of([stage(4, 3)], [stage(2, 1)])
    assert run(sequence, build("fifo"), executors=2).end_s.tolist() == [6, 7]
    assert run(sequence, build("sjf-cp"), executors=2).end_s.tolist() == [7, 1]


def test_cfq_serves_jobs_as_ideal_fair_sharing_would_end_them():
    """On one executor, the first job has had 1 s of its 4 when the others come.

    So it ends after a job of 2 s and before one of 3.5 s. Until 5 s, three jobs share 4 s, and a
    job of 2.5 s that arrives then has a virtual end of 1 + 4 / 3 + 2.5, behind all of them.
    """
    jobs = [[stage(8, 0.5)], [stage(7, 0.5)], [stage(4, 0.5)], [stage(5, 0.5)]]
    result = run(sequence_of(*jobs, arrivals=[0, 1, 1, 5]), build("cfq"), executors=1, reclaim=True)
    assert result.end_s.tolist() == [6, 9.5, 3, 12]


def test_cfq_delays_no_job_much_beyond_ideal_fair_sharing():
    """The paper's guarantee, for jobs of one stage: at most about two tasks' time."""
    rng = np.random.default_rng(0)
    tasks, arrivals = rng.integers(1, 60, 60), np.cumsum(rng.integers(0, 16, 60))
    jobs = sequence_of(*([stage(int(n), 1)] for n in tasks), arrivals=arrivals.tolist())
    left, ideal_ends, now = tasks.astype(float), np.zeros(60), 0.0
    while (left > 1e-9).any():
        sharing = (arrivals <= now) & (left > 1e-9)
        rate = 4 / max(sharing.sum(), 1)
        step = min([*(left[sharing] / rate), *(arrivals[arrivals > now] - now)])
        now, left[sharing] = now + step, left[sharing] - step * rate
        ideal_ends[sharing] = now
    late = {
        name: (run(jobs, build(name), executors=4, reclaim=True).end_s - ideal_ends).max()
        for name in ("cfq", "srpt")
    }
    assert late["cfq"] <= 2 < late["srpt"]


def test_restating_some_of_tuneds_coefficients_keeps_the_others():
    whole = make_scheduler("tuned").parameters
    assert make_scheduler("tuned", None, dict(list(whole.items())[:24])).parameters == whole


def test_sjf_starts_a_job_on_its_critical_path():
    job = [stage(1, 2), stage(1, 2), stage(1, 1), stage(1, 3, 2)]
    assert run(sequence_of(job), build("fifo"), executors=2).makespan_s == 6
    assert run(sequence_of(job), build("sjf-cp"), executors=2).makespan_s == 4


def test_fair_rounds_shares_up_and_serves_the_earliest_first():
    result = run(sequence_of(*[[stage(20, 1)]] * 3), build("fair"), executors=7)
    assert running_at(result, 0) == [3, 3, 1]


@pytest.mark.parametrize(("reclaim", "shares"), [(False, [4, 0]), (True, [2, 2])])
def test_fair_takes_executors_from_a_running_job_only_under_reclaim(reclaim, shares):
    sequence = sequence_of([stage(8, 1), stage(12, 1, 0)], [stage(20, 1)], arrivals=[0, 0.5])
    result = run(sequence, build("fair"), executors=4, reclaim=reclaim)
    assert running_at(result, 1) == running_at(result, 3) == shares


@pytest.mark.parametrize("reclaim", [False, True])
@pytest.mark.parametrize(("alpha", "shares"), [(1, [2, 6]), (0, [4, 4]), (-1, [6, 2])])
def test_weighted_fair_shares_by_work(alpha, shares, reclaim):
    scheduler = make_scheduler("weighted-fair", parameters={"alpha": alpha})
    result = run(
        sequence_of([stage(20, 1)], [stage(60, 1)]), scheduler, executors=8, reclaim=reclaim
    )
    assert running_at(result, 0) == shares


def test_tetris_takes_the_best_aligned_request():
    sequence = sequence_of([stage(1, 1, cpu=1, memory=1)], [stage(1, 1, cpu=3, memory=2)])
    result = run(sequence, build("tetris"), classes=[ExecutorClass(count=1, cpu=4, memory=4)])
    assert result.end_s.tolist() == [2, 1]


@pytest.mark.parametrize("troublesome", [stage(1, 10, memory=0.1), stage(1, 1, memory=0.9)])
def test_graphene_starts_long_or_large_tasks_first(troublesome):
    job = [stage(1, 1, memory=0.1), troublesome, stage(1, 5, 0, 1)]
    classes = [ExecutorClass(count=1, memory=1)]
    for name, first in (("weighted-fair", 0), ("graphene", 1)):
        assert run(sequence_of(job), build(name), classes=classes).task_log["stage"][0] == first


def test_alpha_is_the_best_on_training_sequences(monkeypatch):
    monkeypatch.setattr("agents.tuning.search._GRID_EFFORT", 2000)
    jobs = [Job(f"{tasks} tasks", [stage(tasks, 1)]) for tasks in (4, 12, 100)]
    scenario = Scenario(Workload(jobs), Poisson(8, interarrival_s=0), Cluster(executors=16))
    tried, original = {}, Scenario.run

    def spy(self, scheduler, number):
        assert self.sequence(number).picks.tolist() == training.sequence(number).picks.tolist()
        assert self.sequence(number).picks.tolist() != scenario.sequence(number).picks.tolist()
        result = original(self, scheduler, number)
        tried.setdefault(scheduler.parameters["alpha"], []).append(result.mean_jct_s)
        return result

    training = scenario.for_training()
    monkeypatch.setattr(Scenario, "run", spy)
    alpha = make_scheduler("weighted-fair", scenario).parameters["alpha"]
    assert sorted(tried) == [step / 10 for step in range(-20, 21)]
    grid = {value: np.mean(scores[: len(tried[2])]) for value, scores in tried.items()}
    assert grid[alpha] == min(grid.values()) < grid[0]


@pytest.fixture(scope="module")
def profiles(shared):
    return workloads.load(shared / "data" / "decima-tpch")


@pytest.mark.parametrize("reclaim", [False, True])
def test_the_referee_accepts_every_heuristic(shared, profiles, tmp_path, reclaim):
    referee = runpy.run_path(shared / "tools" / "referee.py")
    scenario = Scenario(profiles, Poisson(4, interarrival_s=10), Cluster(reclaim=reclaim), seed=3)
    sequence = scenario.sequence()
    arrivals, tasks = tmp_path / "arrivals.csv", tmp_path / "tasks.csv"
    rows = [(0, time, sequence.job(number).name) for number, time in enumerate(sequence.arrivals_s)]
    write_csv(arrivals, ("sequence", "arrival_s", "job"), rows)
    for name in HEURISTICS:
        result = scenario.run(build(name), task_log=True)
        write_csv(tasks, result.task_log.dtype.names, result.task_log.tolist())
        assert referee["judge"](tasks, arrivals, 0, 50) == pytest.approx(result.mean_jct_s)


def write_csv(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def test_a_heuristic_runs_without_torch_or_gymnasium():
    code = (
        "import sys, agents, sched_sim, workloads\n"
        "scenario = sched_sim.Scenario(workloads.generate('synthetic', 2))\n"
        "scenario.run(agents.make_scheduler('tuned'))\n"
        "print(sorted({'torch', 'gymnasium', 'numba'} & set(sys.modules)))"
    )
    output = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert output.stdout.strip() == "[]"


@pytest.mark.parametrize("name", [name for name in HEURISTICS if name != "tuned"])
def test_without_a_move_delay_no_executor_idles_beside_runnable_work(name):
    for seed in range(30):
        rng = random.Random(seed)
        jobs = [random_stages(rng, ()) for _ in range(rng.randint(1, 5))]
        result = run(sequence_of(*jobs), build(name), executors=4, move_delay_s=0)
        log = result.task_log
        for task in log:
            parents = jobs[task["job"]][task["stage"]].parents
            before = log[(log["job"] == task["job"]) & np.isin(log["stage"], parents)]
            ready_s = before["end_s"].max(initial=0)
            for time_s in {ready_s, *log["end_s"]}:
                if ready_s <= time_s < task["start_s"]:
                    assert sum(running_at(result, time_s)) == 4, f"seed {seed}"


@pytest.mark.parametrize("name", ["fifo", "sjf-cp"])
def test_the_tree_of_a_wide_job_gives_the_order_of_a_plain_search(name):
    rng = random.Random(0)
    stages = [stage(rng.randint(1, 2), rng.randint(1, 9), memory=rng.random()) for _ in range(200)]
    stages += [stage(1, 1, parent, memory=rng.random()) for parent in range(200)]
    paths = [s.work_s + (position < 200) for position, s in enumerate(stages)]

    def search(view):
        path = paths.__getitem__ if name == "sjf-cp" else lambda _: 0
        return Order(min(view.open_stages, key=lambda s: (not s.is_runnable, -path(s.position))))

    classes = [ExecutorClass(count=3, memory=memory) for memory in (0.3, 1)]
    fast, slow = (
        run(sequence_of(stages), each, classes=classes, move_delay_s=1)
        for each in (build(name), search)
    )
    assert timeline(fast) == timeline(slow)


@pytest.mark.parametrize("name", ["tuned", "learned"])
def test_a_chain_does_not_pay_a_move_for_every_stage(name):
    chain = sequence_of([stage(1, 1), *(stage(1, 1, before) for before in range(19))])
    assert run(chain, make_scheduler(name), executors=30, move_delay_s=10).makespan_s < 60


@pytest.mark.parametrize("name", ["tuned", "learned", "lookahead"])
def test_a_chain_stays_on_the_fast_machine(name):
    chain = sequence_of([stage(1, 10 / 3), *(stage(1, 10 / 3, before) for before in range(9))])
    classes = [ExecutorClass(count=1, speed=speed) for speed in (1, 1, 7)]
    result = run(chain, make_scheduler(name), classes=classes, network=Network(bandwidth=1))
    assert result.makespan_s == pytest.approx(100 / 21, abs=1e-4)


def test_tuned_keeps_executors_through_a_short_pause_of_their_job():
    pausing = [stage(2, 1), stage(2, 1, 0, delay_s=2)]
    jobs = sequence_of(pausing, [stage(400, 1)], arrivals=[0, 1])
    kept_s, let_go_s = (
        run(jobs, make_scheduler("tuned", parameters=each), executors=4, move_delay_s=10).end_s[0]
        for each in ({}, {"keep_moving": 0})
    )
    assert kept_s == 10 + 1 + 2 + 1
    assert let_go_s > kept_s + 10


def long_queue(seed):
    """Two classes, outages and later arrivals, so that waiting jobs change in every way."""
    jobs = workloads.generate("batch-trace", 40, seed).with_random_memory()
    classes = [ExecutorClass(count=10, memory=memory) for memory in (0.5, 1)]
    failures = {"mean_time_to_failure_s": 3000, "mean_repair_s": 50}
    cluster = Cluster(classes=classes, move_delay_s=0, failures=failures)
    return Scenario(jobs, Poisson(60, load=4), cluster, seed=seed)


@pytest.mark.parametrize("takes_turns", [False, True])
def test_remembered_keys_pick_the_job_that_a_full_search_does(takes_turns):
    keys = {"srpt": lambda job: job.remaining_work_s, "sjf-cp": lambda job: job.work_s}
    rules, queues = {name: make_scheduler(name) for name in keys}, []

    def decide(view):
        name = "sjf-cp" if takes_turns and len(queues) % 20 > 9 else "srpt"
        order = rules[name].decide(view)
        jobs = [each.job for each in view.open_stages if each.is_runnable]
        queues.append(len(view.jobs))
        assert (order and keys[name](order.stage.job)) == min(map(keys[name], jobs), default=None)
        return order

    long_queue(1).run(Deciding(decide))
    assert max(queues) > 20


@pytest.mark.parametrize("name", ["tuned", "learned", "least-work"])
def test_an_answer_does_not_depend_on_the_keys_that_were_left(name):
    asked, other = (make_scheduler(each) for each in (name, "sjf-cp"))
    if name == "learned":
        asked = make_scheduler(name, None, {"sample": False, "lead_per_repeat": 0})

    def decide(view):
        answers = [asked.decide(view), asked.decide(view), other.decide(view), asked.decide(view)]
        assert answers[0] == answers[1] == answers[3]
        return answers[0]

    jobs = [Job(f"job-{k}", [stage(3, 1 + k * 37 % 101)]) for k in range(200)]
    Scenario(jobs, cluster=Cluster(executors=8)).run(Deciding(decide))


@pytest.mark.parametrize("name", ["tetris", "spark-fair", "weighted-fair", "airflow", "heft"])
def test_a_rule_that_scans_all_jobs_refuses_a_huge_queue(name, monkeypatch):
    monkeypatch.setattr("sched_sim._scheduling.adapters.MOST_SCANNED_JOBS", 30)
    scheduler = make_scheduler(name, parameters={"alpha": 1} if name == "weighted-fair" else {})
    workload = Workload([Job("one", [stage(1, 1)])])
    Scenario(workload, workloads.batch(30)).run(scheduler)
    Scenario(workload, workloads.batch(31)).run("srpt")
    with pytest.raises(workloads.InputError, match="over 30 jobs are in the system at once"):
        Scenario(workload, workloads.batch(31)).run(scheduler)
