"""What a mean JCT can be held against. Both look at each distinct job once, where they can."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agents import make_scheduler
from experiments._optimum.lower_bound import bound_from
from experiments._systems.apart import is_apart, parts_of
from sched_sim import Cluster, Scenario, simulate
from sched_sim.runs import least_times, peak_counts, run_seed
from workloads import Constant, Job, JobSequence, Profile, Recorded, Stage, Workload


def alone_jcts_s(scenario: Scenario, picks: Sequence[int], sequence: int) -> tuple[float, ...]:
    """Return the JCT of each of these jobs under `fair`, alone on the cluster at its largest."""
    if is_apart(scenario):
        by_name: dict[str, float] = {}
        for part, _ in parts_of(scenario):
            times_s = alone_jcts_s(part, range(len(part.workload.jobs)), sequence)
            by_name |= zip((job.name for job in part.workload.jobs), times_s, strict=True)
        return tuple(by_name[scenario.workload.jobs[pick].name] for pick in picks)
    cluster = scenario.cluster
    pairs = zip(cluster.classes, peak_counts(cluster), strict=True)
    classes = tuple(kind.model_copy(update={"count": count}) for kind, count in pairs)
    kept = {"move_delay_s", "reclaim", "stragglers", "farther_level", "limits", "reaction_s"}
    steady = Cluster(classes=classes, network=cluster.network, **cluster.model_dump(include=kept))
    after = {number: [number - 1] for number in range(1, len(picks))}
    in_turn = JobSequence(scenario.workload, np.array(picks), np.zeros(len(picks)), after)
    result = simulate(in_turn, make_scheduler("fair"), steady, seed=run_seed(scenario, sequence))
    return tuple(result.jct_s.round(6).tolist())


def lower_bounds_s(
    scenario: Scenario, picks: Sequence[int], numbers: Sequence[int]
) -> tuple[float, ...]:
    """`picks` are those of all the sequences, rising. A profile counts at its shortest sample."""
    if is_apart(scenario):
        parts = [(part, len(part.workload.jobs)) for part, _ in parts_of(scenario)]
        own = [lower_bounds_s(part, range(count), numbers) for part, count in parts]
        return tuple(np.average(own, axis=0, weights=[count for _, count in parts]).tolist())
    cluster, jobs = scenario.cluster, [scenario.workload.jobs[pick] for pick in picks]
    shortest = Workload([_without_profiles(job) for job in jobs])
    is_certain = not cluster.stragglers and all(
        isinstance(stage.duration, Constant | Recorded)
        for job in shortest.jobs
        for stage in job.stages
    )

    def least_of(rows: np.ndarray, seed: int) -> np.ndarray:
        return least_times(JobSequence(shortest, rows, np.zeros(len(rows))), cluster, seed)

    known = least_of(np.arange(len(jobs)), 0) if is_certain else None
    bounds, places = [], np.array(picks)
    for number in numbers:
        sequence = scenario.sequence(number)
        rows = np.searchsorted(places, sequence.picks)
        least = least_of(rows, run_seed(scenario, number)) if known is None else known[rows]
        bounds.append(bound_from(least, sequence, cluster))
    return tuple(bounds)


def _without_profiles(job: Job) -> Job:
    stages = [_at_its_shortest(stage) for stage in job.stages]
    return job if stages == list(job.stages) else replace(job, stages=stages)


def _at_its_shortest(stage: Stage) -> Stage:
    if not isinstance(profile := stage.duration, Profile):
        return stage
    waves = (profile.fresh, profile.first, profile.rest)
    least_s = min(min(samples) for wave in waves for samples in wave if len(samples))
    share = least_s / profile.nominal_s if profile.nominal_s else 1
    by_class = {name: share * seconds for name, seconds in stage.seconds_by_class.items()}
    return replace(stage, duration=Constant(least_s), seconds_by_class=by_class)
