"""Seeded random runs, and small things that many tests need."""

import random
from dataclasses import replace

from sched_sim import (
    Autoscaler,
    CapacityChange,
    Cluster,
    ExecutorClass,
    Failures,
    Limit,
    Link,
    Network,
    Order,
    Pool,
    Scheduler,
    Stragglers,
    simulate,
    validate,
)
from workloads import (
    Constant,
    Exponential,
    Job,
    JobSequence,
    LogNormal,
    Profile,
    Recorded,
    Stage,
    Workload,
)

FEATURES = (
    "draws",
    "waves",
    "reclaim",
    "classes",
    "failures",
    "capacity",
    "delays",
    "gangs",
    "names",
    "transfers",
    "fetches",
    "autoscaler",
)
LIMITING = ("limits", "caps", "turns", "reaction")
TIMES = (0, 0.5, 1, 1, 2, 3)  # few and exact, so that many things happen at once


class Deciding(Scheduler):
    def __init__(self, function):
        self.function = function

    def decide(self, view):
        return self.function(view)


def first_open(view):
    return Order(view.open_stages[0])


def stage(tasks, seconds, *parents, **requests):
    duration = Recorded(seconds) if isinstance(seconds, list) else Constant(seconds)
    return Stage(tasks, duration, parents, **requests)


def sequence_of(*jobs, arrivals=None):
    """Each job is a list of stages."""
    workload = Workload([Job(f"job-{number}", stages) for number, stages in enumerate(jobs)])
    return JobSequence(workload, range(len(jobs)), arrivals or [0] * len(jobs))


def run(sequence, scheduler=first_open, *, seed=0, processes=(), sources=(), **cluster):
    """Simulate and validate. The scheduler may be a plain function."""
    if not isinstance(scheduler, Scheduler):
        scheduler = Deciding(scheduler)
    options = {"seed": seed, "task_log": True, "processes": processes, "sources": sources}
    result = simulate(sequence, scheduler, Cluster(**cluster), **options)
    validate(result)
    return result


def timeline(result):
    """Return sorted rows of (start, end, executor, job, stage)."""
    return sorted(result.task_log[["start_s", "end_s", "executor", "job", "stage"]].tolist())


def random_duration(rng, tasks, features):
    models = [Constant(rng.choice(TIMES)), Recorded(rng.choices(TIMES, k=tasks))]
    if "draws" in features:
        models += [Exponential(1), LogNormal(1, 0.5)]
    if "waves" in features:
        levels = sorted(rng.sample(range(1, 8), rng.randint(1, 3)))
        waves = [[rng.choices(TIMES, k=rng.randint(1, 3)) for _ in levels] for _ in range(3)]
        models += [Profile(levels, *waves)] * 4
    return rng.choice(models)


def random_stages(rng, features, make_duration=random_duration):
    count = rng.randint(1, 5)
    ranks = rng.sample(range(count), count)  # positions are not in topological order
    stages = []
    for rank in ranks:
        parents = [p for p, other in enumerate(ranks) if other < rank and rng.random() < 0.5]
        tasks = rng.choice((1, 1, 2, 3, 5, 9))
        cpu, memory = rng.choices((0, 0, 1, 2, 3), k=2) if "classes" in features else (0, 0)
        delay = rng.choice(TIMES) if "delays" in features else 0
        duration = make_duration(rng, tasks, features)
        more = {}
        if "gangs" in features:
            more["gang"] = rng.choice([size for size in (1, 2, 3) if tasks % size == 0])
        if "names" in features:
            more["runs_on"] = rng.choice(("", "", "first", "absent"))
            more["seconds_by_class"] = {rng.choice(("first", "other")): rng.choice(TIMES)}
        if "transfers" in features or "fetches" in features:
            more["input_bytes"] = rng.choices((0, 90, 180, 1000), k=len(parents))
        stages.append(Stage(tasks, duration, parents, "", cpu, memory, delay, **more))
    return stages


def random_cluster(rng, features):
    classes = [ExecutorClass(count=rng.randint(1, 7))]
    if "classes" in features:
        sizes = [rng.choice(((3, 3), (None, None), (3, None)))]  # the first fits every stage
        sizes += [rng.choices((1, 2, 3), k=2) for _ in range(rng.randint(1, 3))]
        classes = [
            ExecutorClass(count=rng.randint(1, 3), cpu=c, memory=m, speed=rng.choice((0.5, 1, 2)))
            for c, m in sizes
        ]
    fewest = 3 if "gangs" in features else 1
    names = ["first", "other", "other", ""] if "names" in features else [""] * 4
    classes = [
        kind.model_copy(
            update={"name": name, "count": max(kind.count, fewest * (kind is classes[0]))}
        )
        for kind, name in zip(classes, names, strict=False)
    ]
    settings = {"move_delay_s": rng.choice((0, 0, 0.5, 2)), "reclaim": "reclaim" in features}
    if "transfers" in features or "fetches" in features:
        classes = [
            k.model_copy(update={"slots_per_machine": rng.choice((1, 1, 2))}) for k in classes
        ]
        slow = Link(between=(classes[0].name, classes[-1].name), bandwidth=45, latency_s=0.5)
        settings["network"] = Network(
            bandwidth=90,
            latency_s=rng.choice((0, 0.5)),
            links=[slow] * rng.randint(0, 1),
            fetch="fetches" in features,
        )
    if "capacity" in features:
        settings["capacity"] = [
            CapacityChange(
                at_s=rng.randrange(30) / 2,
                executors=rng.randint(0, 6),
                executor_class=rng.randrange(len(classes)),
            )
            for _ in range(rng.randint(1, 5))
        ] + [CapacityChange(at_s=15, executors=max(rng.randint(1, 4), fewest))]
    if "failures" in features:
        settings["failures"] = Failures(mean_time_to_failure_s=12, mean_repair_s=rng.choice((0, 2)))
    if "draws" in features:
        settings["stragglers"] = Stragglers(chance=0.1, factor=2)
    if "waves" in features:
        settings["farther_level"] = rng.random() < 0.3
    if "autoscaler" in features and len(classes) == 1 and "capacity" not in features:
        settings["autoscaler"] = random_autoscaler(rng, classes[0].count)
    return Cluster(classes=classes, **settings)


def random_autoscaler(rng, executors):
    step = rng.choice([size for size in (1, 2, 3) if executors % size == 0])
    return Autoscaler(
        minimum=rng.choice((0, 0, step)),
        maximum=executors + step * rng.randint(0, 4),
        step=step,
        start_up_s=rng.choice(TIMES),
        idle_timeout_s=rng.choice(TIMES),
        backlog_timeout_s=rng.choice((0.25, 0.5, 1)),
        sustained_backlog_timeout_s=rng.choice((None, 2)),
        allocation_ratio=rng.choice((1, 0.5, 0.25)),
        shuffle_tracking=rng.random() < 0.3,
        shuffle_timeout_s=rng.choice((None, 2)),
    )


def random_case(seed, features=None):
    """Return a sequence and a resolved cluster. Without `features`, the seed picks some."""
    rng = random.Random(seed)
    if features is None:
        features = [f for f in FEATURES if (seed % 2 if f == "autoscaler" else rng.random() < 0.5)]
    jobs = [random_stages(rng, features) for _ in range(rng.randint(1, 6))]
    sequence = sequence_of(*jobs, arrivals=[rng.choice((0, rng.randrange(30) / 2)) for _ in jobs])
    cluster = random_cluster(rng, features)
    if set(features) & set(LIMITING):
        sequence, cluster = with_random_limits(rng, sequence, cluster, features)
    return sequence, cluster.resolved(sequence.workload)


def with_random_limits(rng, sequence, cluster, features):
    gang = 3 if "gangs" in features else 1
    limits = [
        Limit(name="shared", capacity=2 * gang + rng.randint(0, 2)),
        Limit(name="own", capacity=gang + rng.randint(0, 2), per_job=True),
        Limit(name="turns", capacity=rng.randint(1, 2)),
    ]
    holds = [{}, {"shared": 1}, {"shared": 2}, {"own": 1}, {"shared": 1, "own": 1}]
    jobs = []
    for job in sequence.workload.jobs:
        stages = job.stages
        if "limits" in features:
            stages = [replace(stage, holds=rng.choice(holds)) for stage in stages]
        limit = rng.choice(("", "turns", "turns")) if "turns" in features else ""
        jobs.append(Job(job.name, stages, attributes={"pool": rng.choice("abc")}, limit=limit))
    settings = {"limits": tuple(limits)}
    if "caps" in features:
        settings["pools"] = tuple(Pool(name=name, cap=gang + rng.randint(0, 1)) for name in "ab")
    if "reaction" in features:
        settings["reaction_s"] = rng.choice((0.5, 1, 0.3))
    limited = JobSequence(Workload(jobs), sequence.picks, sequence.arrivals_s)
    return limited, cluster.model_copy(update=settings)
