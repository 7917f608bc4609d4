"""A user's SimPy processes."""

import pytest

from agents import make_scheduler
from sched_sim import ExecutorClass, Simulation, simulate
from sched_sim._core.jobs.packed import packed
from tests.sched_sim.cases import random_case, run, sequence_of, stage, timeline
from workloads import InputError, Job


@pytest.mark.parametrize("name", ["random", "fair", "tuned"])
def test_a_watcher_changes_no_schedule(name):
    def poll(simulation):
        while True:
            assert simulation.view().idle_executors >= 0
            yield simulation.env.timeout(0.25)

    def await_ends(simulation):
        while True:
            number = yield simulation.job_end()
            ends[number] = simulation.env.now
            assert number not in [job.number for job in simulation.view().jobs]

    for seed in range(30):
        ends = {}
        sequence, cluster = random_case(seed)
        alone, watched = (
            simulate(sequence, make_scheduler(name), cluster, task_log=True, processes=processes)
            for processes in ([], [poll, await_ends])
        )
        assert alone.task_log.tolist() == watched.task_log.tolist()
        assert alone.summary() == watched.summary()
        assert ends == pytest.approx(dict(enumerate(alone.end_s)))


def test_a_watcher_sees_the_present():
    seen = []

    def watch(simulation):
        for _ in range(3):
            yield simulation.env.timeout(1.5)
            view = simulation.view()
            jobs = [(job.number, job.executors, job.remaining_work_s) for job in view.jobs]
            seen.append((view.now_s, view.idle_executors, jobs))

    run(sequence_of([stage(3, 2)], [stage(1, 2)], arrivals=[0, 4]), executors=2, processes=[watch])
    assert seen == [(1.5, 0, [(0, 2, 6)]), (3, 1, [(0, 2, 2)]), (4.5, 1, [(1, 1, 2)])]


def test_a_source_keeps_the_run_going_and_its_jobs_are_scheduled():
    def one_after_another(simulation):
        yield simulation.job_end(0)
        yield simulation.env.timeout(10)
        yield simulation.job_end(0)  # long over
        for seconds in (1, 2):
            job = Job("more", [stage(2, [seconds, 0.5]), stage(1, 1, 0)])
            yield simulation.job_end(simulation.submit(job))
        simulation.submit(job)

    sequence = sequence_of([stage(1, 1)])
    before = [array.copy() for array in packed(sequence.workload)]
    result = run(sequence, executors=2, sources=[one_after_another])
    assert (result.arrival_s.tolist(), result.end_s.tolist()) == ([0, 11, 13, 16], [1, 13, 16, 19])
    assert [a.tolist() for a in packed(sequence.workload)] == [a.tolist() for a in before]


def test_a_process_resizes_the_cluster():
    def burst(simulation):
        yield simulation.env.timeout(1)
        simulation.add_executors(99)
        yield simulation.env.timeout(0.5)
        simulation.remove_executors(99)

    rows = timeline(run(sequence_of([stage(102, 2)]), executors=1, processes=[burst]))
    assert [row[0] for row in rows] == [0] + [1] * 99 + [2, 4]


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda s: s.remove_executors(2), "no executor is left that fits stage 0"),
        (lambda s: s.remove_executors(3), "class 0 cannot go from 2 to -1 executors"),
        (lambda s: s.remove_executors(-1), "a whole number from 0, not -1"),
        (lambda s: s.add_executors(1.5), "a whole number from 0, not 1.5"),
        (lambda s: s.add_executors(1, 4), "there is no executor class 4"),
        (lambda s: s.job_end(7), "there is no job number 7"),
        (lambda s: s.submit("job-0"), "only a workloads.Job can be submitted"),
        (lambda s: s.submit(Job("big", [stage(1, 1, cpu=2)])), "no executor fits cpu 2"),
    ],
)
def test_a_bad_request(act, message):
    def process(simulation):
        yield simulation.env.timeout(0.5)
        act(simulation)

    with pytest.raises(InputError, match=message):
        run(
            sequence_of([stage(9, 1)]), classes=[ExecutorClass(count=2, cpu=1)], processes=[process]
        )


def test_a_source_that_waits_for_ever_is_reported():
    def stuck(simulation):
        yield simulation.env.event()

    with pytest.raises(InputError, match="a source waits for an event that can no longer happen"):
        run(sequence_of([stage(1, 1)]), sources=[stuck])


def test_finished_jobs_give_their_memory_back():
    simulations: list[Simulation] = []

    def remember(simulation):
        simulations.append(simulation)
        yield simulation.env.timeout(0)

    run(sequence_of(*[[stage(1, 1)] * 3] * 100, arrivals=range(0, 200, 2)), processes=[remember])
    assert len(simulations[0]._run.engine.state.stages) < 30
