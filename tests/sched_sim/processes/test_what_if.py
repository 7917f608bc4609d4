"""Driver delays, dependent arrivals, pools and the autoscaler, worked out on paper."""

import math

import pytest

from agents import make_scheduler
from sched_sim import Autoscaler, CapacityChange, Cluster, ExecutorClass, Failures, Pool, Wait
from sched_sim._processes.autoscaling import Autoscaling
from tests.sched_sim.cases import first_open, random_case, run, sequence_of, stage, timeline
from workloads import InputError, Job, Replay, Workload


def replay(*jobs, dependent=True):
    return Replay(dependent).sequence(Workload(jobs))


def running_at(result, seconds):
    log = result.task_log
    active = log[(log["start_s"] <= seconds) & (seconds < log["end_s"])]
    return [int((active["job"] == job).sum()) for job in range(len(result.jobs))]


def test_a_delay_follows_the_last_parent_and_uses_no_executor():
    delayed = [stage(1, 2, delay_s=1), stage(1, 4), stage(1, 1, 0, 1, delay_s=3)]
    result = run(sequence_of(delayed, [stage(1, 2)], arrivals=[0, 6]), executors=1)
    assert timeline(result) == [(0, 4, 0, 0, 1), (4, 6, 0, 0, 0), (6, 8, 0, 1, 0), (9, 10, 0, 0, 2)]


def chain():
    """Recorded on 4 slots: three queries of 8 tasks of 5 s, with pauses of 2 and 3 s."""
    work, application = [stage(8, 5)], {"application": "nightly"}
    return (
        Job("a", work, 0, application),
        Job("b", work, 12, application, after=["a"], gap_s=2),
        Job("c", work, 25, application, after=["b"], gap_s=3),
    )


@pytest.mark.parametrize(
    ("slots", "arrivals", "jct"), [(2, [0, 22, 45], 20), (4, [0, 12, 25], 10), (8, [0, 7, 15], 5)]
)
def test_a_chain_of_queries_follows_the_size_of_the_cluster(slots, arrivals, jct):
    result = run(replay(*chain()), executors=slots)
    assert result.arrival_s.tolist() == arrivals
    assert result.jct_s.tolist() == [jct] * 3
    assert result.application_wall_s == {"nightly": 3 * jct + 5}


def test_recorded_times_invent_contention_and_hide_a_gain():
    small, large = (run(replay(*chain(), dependent=False), executors=n) for n in (2, 8))
    assert small.jct_s.tolist() == [20, 28, 35]
    assert large.application_wall_s == {"nightly": 30}


def test_a_job_waits_for_the_last_of_its_predecessors_that_are_there():
    result = run(
        replay(
            Job("join", [stage(1, 1)], 1, after=["short", "long", "left out"]),
            Job("short", [stage(1, 2)], 0),
            Job("long", [stage(1, 7)], 0),
            Job("orphan", [stage(1, 1)], 3, after=["left out"], gap_s=50),
        ),
        executors=4,
    )
    assert result.arrival_s.tolist() == [7, 0, 0, 3]


def test_jobs_that_wait_for_each_other_are_refused():
    with pytest.raises(InputError, match=r"in a circle: '[ab]', '[ab]'$"):
        replay(Job("a", [stage(1, 1)], after=["b"]), Job("b", [stage(1, 1)], after=["a"]))


def in_pools(*names, tasks=100):
    return replay(*(Job(str(k), [stage(tasks, 1)], 0, {"pool": n}) for k, n in enumerate(names)))


@pytest.mark.parametrize("scheduler", ["fair", "spark-fair"])
@pytest.mark.parametrize(
    ("a", "b", "shares"),
    [
        ({}, {}, [6, 6]),
        ({"weight": 2}, {}, [8, 4]),
        ({"weight": 5}, {"min_share": 7}, [5, 7]),
        ({"weight": 2}, {"min_share": 3}, [8, 4]),  # a minimum is no bonus
        ({"min_share": 16}, {"min_share": 8}, [8, 4]),
        ({"weight": 9, "cap": 3}, {}, [3, 9]),
        ({"cap": 3}, {"cap": 4}, [3, 4]),
    ],
)
def test_pool_shares(scheduler, a, b, shares):
    pools = [Pool(name="a", **a), Pool(name="b", **b)]
    result = run(in_pools("a", "b"), make_scheduler(scheduler), executors=12, pools=pools)
    assert running_at(result, 0.5) == running_at(result, 5.5) == shares


@pytest.mark.parametrize(("mode", "shares"), [("fifo", [4, 0, 4]), ("fair", [2, 2, 4])])
def test_the_order_inside_a_pool_beside_one_that_is_not_listed(mode, shares):
    pools = [Pool(name="a", mode=mode)]
    result = run(in_pools("a", "a", "b"), make_scheduler("fair"), executors=8, pools=pools)
    assert running_at(result, 0.5) == shares


def test_a_pool_gets_its_share_as_tasks_end_and_a_tie_goes_by_name():
    jobs = (
        Job("x", [stage(30, 2)], 0, {"pool": "nightly"}),
        Job("y", [stage(4, 2)], 1, {"pool": "analysts"}),
    )
    result = run(replay(*jobs), make_scheduler("spark-fair"), executors=3, reclaim=True)
    assert [running_at(result, at) for at in (1.5, 2.5, 6.5)] == [[3, 0], [1, 2], [3, 0]]


def test_spark_fifo_serves_stages_in_the_order_of_their_submission():
    sequence = sequence_of([stage(1, 2), stage(1, 2, 0)], [stage(1, 2)], arrivals=[0, 1])
    ends = {
        name: run(sequence, make_scheduler(name), executors=1, reclaim=True).end_s.tolist()
        for name in ("fifo", "spark-fifo")
    }
    assert ends == {"fifo": [4, 6], "spark-fifo": [6, 4]}


def test_the_autoscaler_timeline_and_bill():
    scaler = Autoscaler(minimum=2, maximum=8, step=2, start_up_s=3, idle_timeout_s=10)
    sequence = sequence_of([stage(8, 20)], [stage(2, 5)], arrivals=[0, 100])
    result = run(sequence, autoscaler=scaler, price_per_core_hour=36, cores_per_slot=2)
    assert result.capacity.tolist() == [(0, 2), (4, 4), (5, 8), (30, 6), (34, 4), (35, 2)]
    assert result.jct_s.tolist() == [25, 5]
    slot_seconds = 2 * 4 + 4 * 1 + 8 * 25 + 6 * 4 + 4 * 1 + 2 * 70
    assert result.provisioned_core_hours == pytest.approx(2 * slot_seconds / 3600)
    assert result.busy_core_hours == pytest.approx(2 * 170 / 3600)
    assert result.cost == pytest.approx(7.6)


def test_requests_double_up_to_the_need():
    result = run(sequence_of([stage(12, 50)]), autoscaler=Autoscaler(minimum=1, maximum=99))
    assert result.capacity.tolist() == [(0, 1), (1, 2), (2, 4), (3, 8), (4, 12)]


def test_requests_are_cancelled_when_the_backlog_is_gone():
    scaler = Autoscaler(minimum=1, maximum=9, start_up_s=30)
    result = run(sequence_of([stage(5, 1)], [stage(1, 1)], arrivals=[0, 60]), autoscaler=scaler)
    assert result.capacity.tolist() == [(0, 1)]


def test_later_requests_and_the_need_follow_their_own_settings():
    scaler = Autoscaler(minimum=1, maximum=99, sustained_backlog_timeout_s=5, allocation_ratio=0.5)
    result = run(sequence_of([stage(12, 50)]), autoscaler=scaler)
    assert result.capacity.tolist()[:4] == [(0, 1), (1, 2), (6, 4), (11, 6)]


@pytest.mark.parametrize(
    ("settings", "sizes"),
    [
        ({}, [(0, 2), (15, 1), (45, 0)]),
        ({"shuffle_tracking": True}, [(0, 2)]),
        ({"shuffle_tracking": True, "shuffle_timeout_s": 0}, [(0, 2), (41, 1), (45, 0)]),
        ({"shuffle_tracking": True, "shuffle_timeout_s": 50}, [(0, 2), (60, 1), (90, 0)]),
    ],
)
def test_shuffle_data_keeps_a_machine_while_its_job_runs_and_until_its_timeout(settings, sizes):
    sequence = sequence_of([stage(2, 10), stage(1, 30, 0)], [stage(1, 1)], arrivals=[0, 1000])
    scaler = Autoscaler(maximum=2, idle_timeout_s=5, **settings)
    capacity = run(sequence, executors=2, autoscaler=scaler).capacity
    assert capacity[capacity["at_s"] < 1000].tolist() == sizes


def test_a_last_stage_writes_no_shuffle_data():
    scaler = Autoscaler(maximum=2, idle_timeout_s=5, shuffle_tracking=True)
    sequence = sequence_of([stage(2, 10)], [stage(1, 1)], arrivals=[0, 1000])
    assert run(sequence, executors=2, autoscaler=scaler).capacity[1].tolist() == (15, 0)


def test_a_day_in_which_nothing_happens_takes_no_checks(monkeypatch):
    def counted(self, now, real=Autoscaling._request):
        checks.append(now)
        return real(self, now)

    checks = []
    monkeypatch.setattr(Autoscaling, "_request", counted)
    assert run(sequence_of([stage(8, 86400)]), autoscaler=Autoscaler(maximum=8)).makespan_s == 86403
    assert len(checks) < 20


def test_the_autoscaler_wakes_for_the_end_of_a_wait():
    def late(view):
        return Wait(100) if view.now_s < 100 else first_open(view)

    scaler = Autoscaler(minimum=1, maximum=8)
    result = run(sequence_of([stage(1, 1), stage(8, 50, 0)]), late, autoscaler=scaler)
    assert result.makespan_s == 154


def test_a_gang_gets_its_slots_whatever_the_allocation_ratio():
    scaler = Autoscaler(maximum=8, allocation_ratio=0.5)
    result = run(sequence_of([stage(4, 5, gang=4)]), autoscaler=scaler)
    assert (result.makespan_s, result.capacity["executors"].max()) == (7, 4)


@pytest.mark.parametrize(
    "growth",
    [{"autoscaler": Autoscaler(maximum=50)}, {"capacity": [CapacityChange(at_s=5, executors=50)]}],
)
def test_executors_that_come_later_fail_as_often_as_the_first(growth):
    failures = Failures(mean_time_to_failure_s=100, mean_repair_s=1)
    runs = [
        run(sequence_of([stage(2000, 5)]), seed=seed, executors=1, failures=failures, **growth)
        for seed in range(10)
    ]
    attempts_per_task = math.exp(5 / 100)
    lost = sum(result.lost_tasks for result in runs)
    assert lost == pytest.approx(20_000 * (attempts_per_task - 1), rel=0.1)


def test_an_empty_cluster_costs_nothing_and_wakes_for_the_next_job():
    scaler = Autoscaler(maximum=4, start_up_s=2, idle_timeout_s=5)
    result = run(sequence_of([stage(1, 1)], [stage(1, 1)], arrivals=[0, 1000.5]), autoscaler=scaler)
    assert result.capacity.tolist() == [(0, 1), (6, 0), (1003.5, 1)]
    assert (result.provisioned_s, result.cost) == (7, None)


@pytest.mark.parametrize("name", ["fair", "spark-fair", "tuned", "learned"])
def test_random_autoscaled_runs_finish_within_the_limits(name):
    scheduler = make_scheduler(name)
    for seed in range(30):
        sequence, cluster = random_case(seed, ["draws", "delays", "failures"][: 1 + seed % 3])
        step = 1 + seed % 2
        scaler = Autoscaler(maximum=6, step=step, start_up_s=seed % 4, idle_timeout_s=seed % 5 / 2)
        settings = {"failures": cluster.failures, "move_delay_s": cluster.move_delay_s}
        sizes = run(sequence, scheduler, autoscaler=scaler, **settings).capacity["executors"]
        assert set(sizes) <= set(range(0, 7, step))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"autoscaler": {"minimum": 5, "maximum": 4}}, "minimum 5 is above the maximum 4"),
        ({"autoscaler": {"maximum": 10, "step": 4}}, "multiple of the step 4, not 10"),
        ({"autoscaler": {"maximum": 4}, "executors": 5}, "from 0 to 4, not 5"),
        ({"autoscaler": {"maximum": 4}, "classes": [ExecutorClass(count=1)] * 2}, "one class"),
        ({"pools": [{"name": "a"}, {"name": "a"}]}, "2 are called 'a'"),
    ],
)
def test_impossible_settings_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        Cluster(**settings)
