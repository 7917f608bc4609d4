"""HEFT and its kin, and a user's own plan."""

from dataclasses import replace

import numpy as np
import pytest

from agents import make_scheduler
from experiments._report.task_log import write_tasks_csv
from sched_sim import (
    CapacityChange,
    Cluster,
    Estimates,
    ExecutorClass,
    Failures,
    Network,
    Scenario,
    simulate,
    validate,
)
from sched_sim.runs import mean_link
from tests.sched_sim.cases import random_case, run, sequence_of, stage, timeline
from workloads import (
    Constant,
    InputError,
    InputWarning,
    Job,
    Poisson,
    Stage,
    Workload,
    batch,
    generate,
)

PLANNERS = ("heft", "cpop", "peft", "min-min")
THREE = [ExecutorClass(count=1, name=name) for name in "abc"]
GRAPHS = generate("task-graphs", 14, seed=2)


# Each task's costs on three machines, and the sizes of its inputs by parent.
TOPCUOGLU_2002 = [
    ((14, 16, 9), {}),
    ((13, 19, 18), {0: 18}),
    ((11, 13, 19), {0: 12}),
    ((13, 8, 17), {0: 9}),
    ((12, 13, 10), {0: 11}),
    ((13, 16, 9), {0: 14}),
    ((7, 15, 11), {2: 23}),
    ((5, 11, 14), {1: 19, 3: 27, 5: 15}),
    ((18, 12, 20), {1: 16, 3: 23, 4: 13}),
    ((21, 7, 16), {6: 17, 7: 11, 8: 13}),
]
ARABNEJAD_2014 = [
    ((22, 21, 36), {}),
    ((22, 18, 18), {0: 17}),
    ((32, 27, 43), {0: 31}),
    ((7, 10, 4), {0: 29}),
    ((29, 27, 35), {0: 13}),
    ((26, 17, 24), {0: 7}),
    ((14, 25, 30), {2: 16}),
    ((29, 23, 36), {1: 3, 3: 11, 5: 5}),
    ((15, 21, 8), {1: 30, 3: 7, 4: 57}),
    ((13, 16, 33), {6: 9, 7: 42, 8: 7}),
]


def on_three_machines(name, tasks):
    stages = [
        Stage(
            1,
            Constant(costs[0]),
            list(inputs),
            input_bytes=list(inputs.values()),
            seconds_by_class=dict(zip("abc", costs, strict=True)),
        )
        for costs, inputs in tasks
    ]
    network = Network(bandwidth=1)
    return run(sequence_of(stages), make_scheduler(name), classes=THREE, network=network)


@pytest.mark.parametrize(
    ("name", "tasks", "published"),
    [
        ("heft", TOPCUOGLU_2002, 80),
        ("cpop", TOPCUOGLU_2002, 86),
        ("heft", ARABNEJAD_2014, 133),
        ("peft", ARABNEJAD_2014, 122),
    ],
)
def test_the_makespans_of_the_papers(name, tasks, published):
    assert on_three_machines(name, tasks).makespan_s == published


def by_the_book(name, tasks):
    """Return each task's machine and end, as the papers' pseudocode gives them."""
    costs, inputs = np.array([c for c, _ in tasks]), [sizes for _, sizes in tasks]
    order, mean = range(len(tasks)), costs.mean(axis=1)
    up, down, optimistic = mean.copy(), np.zeros(len(tasks)), np.zeros(costs.shape)
    for task in reversed(order):
        for parent, size in inputs[task].items():
            up[parent] = max(up[parent], mean[parent] + size + up[task])
            onward = optimistic[task] + costs[task]
            optimistic[parent] = np.fmax(optimistic[parent], np.fmin(onward, onward.min() + size))
    for task in order:
        down[task] = max((down[p] + mean[p] + size for p, size in inputs[task].items()), default=0)
    priority = {"heft": up, "cpop": up + down, "peft": optimistic.mean(axis=1)}[name]
    is_critical = np.isclose(priority, priority[0], rtol=1e-9) & (name == "cpop")
    placed = {}  # by task: machine, start, end

    def earliest(task, machine):
        start = 0
        for parent, size in inputs[task].items():
            source, _, sent = placed[parent]
            start = max(start, sent if source == machine else sent + size)
        for other, begins, ends in sorted(placed.values()):
            if other == machine and start + costs[task, machine] > begins:
                start = max(start, ends)
        return machine, start, start + costs[task, machine]

    while ready := [t for t in order if t not in placed and placed.keys() >= inputs[t].keys()]:
        task = max(ready, key=priority.__getitem__)
        machines = [costs[is_critical].sum(axis=0).argmin()] if is_critical[task] else range(3)
        extra = optimistic[task] if name == "peft" else np.zeros(3)
        placed[task] = min((earliest(task, m) for m in machines), key=lambda p: p[2] + extra[p[0]])
    return np.array([placed[task][::2] for task in order])


@pytest.mark.parametrize("name", ["heft", "cpop", "peft"])
def test_random_graphs_are_planned_by_the_book(name):
    for seed in range(100):
        rng, tasks = np.random.default_rng(seed), []
        for task in range(15):
            parents = set(rng.integers(task, size=2).tolist()) if task else ()
            if task == 14:  # the papers' graphs have one exit
                parents = set(range(14)).difference(*(inputs for _, inputs in tasks))
            costs = rng.uniform(1, 30, 3).round(4).tolist()
            tasks.append((costs, {parent: round(rng.uniform(1, 40), 4) for parent in parents}))
        log = np.sort(on_three_machines(name, tasks).task_log, order="stage")
        found = np.column_stack([log["executor"], log["end_s"]])
        assert found == pytest.approx(by_the_book(name, tasks)), f"seed {seed}"


def test_the_mean_link_counts_pairs_of_executors():
    """Of the 6 ordered pairs, the 2 on the first machine are free."""
    classes = [ExecutorClass(count=3, slots_per_machine=2)]
    cluster = Cluster(classes=classes, network=Network(bandwidth=10, latency_s=3))
    assert mean_link(cluster) == pytest.approx((2e6, 1e5 * 4 / 6))


def test_a_short_task_goes_into_a_gap():
    fork = [stage(1, 2), stage(1, 9, 0), stage(1, 9, 0), stage(1, 1)]
    result = run(sequence_of(fork), make_scheduler("heft"), executors=2, move_delay_s=0)
    assert (0, 1, 1, 0, 3) in timeline(result)
    assert result.makespan_s == 11


def test_of_two_critical_paths_cpop_binds_one():
    diamond = sequence_of([stage(1, 1), stage(1, 5, 0), stage(1, 5, 0), stage(1, 1, 1, 2)])
    assert run(diamond, make_scheduler("cpop"), executors=2).makespan_s == 7


def test_min_min_takes_the_quickest_first():
    result = run(
        sequence_of([stage(1, 3), stage(1, 1), stage(1, 2)]), make_scheduler("min-min"), executors=1
    )
    assert [row[-1] for row in timeline(result)] == [1, 2, 0]


def test_peft_sees_what_a_quick_start_costs_later():
    first = Stage(1, Constant(1), seconds_by_class={"a": 1, "b": 2})
    second = Stage(1, Constant(1), [0], input_bytes=[30], seconds_by_class={"a": 20, "b": 1})
    heft, peft = (
        run(
            sequence_of([first, second]),
            make_scheduler(name),
            classes=THREE[:2],
            network=Network(bandwidth=1),
        )
        for name in ("heft", "peft")
    )
    assert (heft.makespan_s, peft.makespan_s) == (21, 3)


@pytest.mark.parametrize("name", [*PLANNERS, "tuned", "learned"])
def test_legal_schedules_under_every_rule(name):
    scheduler = make_scheduler(name)
    for seed in range(300):
        sequence, cluster = random_case(seed)
        validate(simulate(sequence, scheduler, cluster, seed=seed, task_log=True))


def test_planning_again_helps_when_estimates_are_wrong():
    scenario = Scenario(GRAPHS, batch(1), Cluster(estimates=Estimates(noise=0.7)))
    again, static = (
        np.mean(
            [
                scenario.run(make_scheduler("heft", None, {"replan": on}), k).makespan_s
                for k in range(30)
            ]
        )
        for on in (True, False)
    )
    assert again < 0.97 * static


def test_a_long_queue_is_planned_in_parts():
    result = Scenario(GRAPHS, Poisson(60, load=2)).run(make_scheduler("heft"), task_log=True)
    validate(result)
    assert result.tasks > 2000


def test_a_task_log_is_a_plan_that_repeats_its_run(tmp_path):
    scenario = Scenario(GRAPHS, Poisson(3, load=0.8))
    planned = scenario.run(make_scheduler("heft"), task_log=True)
    write_tasks_csv(planned, tmp_path / "tasks.csv")
    own = make_scheduler(f"plan:{tmp_path / 'tasks.csv'}")
    assert timeline(scenario.run(own, task_log=True)) == timeline(planned)
    failures = Failures(mean_time_to_failure_s=200, mean_repair_s=5)
    shaky = replace(scenario, cluster=scenario.cluster.model_copy(update={"failures": failures}))
    validate(result := shaky.run(own, task_log=True))
    assert result.lost_tasks


def test_a_large_plan_is_made_again_for_executors_that_it_has_never_seen():
    cluster = Cluster(executors=1, capacity=[CapacityChange(at_s=0.5, executors=500)])
    result = Scenario(Workload([Job("wide", [Stage(1000, Constant(1))])]), batch(1), cluster).run(
        make_scheduler("heft"), task_log=True
    )
    validate(result)
    assert len(set(result.task_log["executor"])) == 500


def by_plan(tmp_path, text):
    (tmp_path / "plan.csv").write_text(text)
    stages = [Stage(1, Constant(2), name="cut"), Stage(2, Constant(1), [0], "sum", input_bytes=[8])]
    cluster = Cluster(classes=THREE, network=Network(bandwidth=1))
    scheduler = make_scheduler(f"plan:{tmp_path / 'plan.csv'}")
    return Scenario(Workload([Job("only", stages)]), batch(1), cluster).run(
        scheduler, task_log=True
    )


def test_a_typed_plan(tmp_path):
    with pytest.warns(InputWarning, match="above the header"):
        result = by_plan(tmp_path, "My plan\nStage;Machine\ncut;2,0\n\nsum;b\n")
    assert timeline(result) == [(0, 2, 2, 0, 0), (6, 7, 1, 0, 1), (7, 8, 1, 0, 1)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("cut,a\nsun,a", "line 3: unknown stage 'sun'"),
        ("cut,a\nsum,d", "line 3: unknown executor 'd'"),
        ("cut,a\nsum,3", "line 3: there is no executor 3"),
        ("cut,a", "has no row for stage 'sum'"),
        ("cut,a\nsum,a\nsum,b\nsum,c", "3 rows for the 2 tasks"),
        ("sum,a\ncut,a", "lines 2, 3: a stage comes before one that it needs"),
    ],
)
def test_a_bad_plan_is_refused_with_its_place(tmp_path, rows, message):
    with pytest.raises(InputError, match=f"plan.csv.*{message}"):
        by_plan(tmp_path, f"stage,executor\n{rows}\n")
