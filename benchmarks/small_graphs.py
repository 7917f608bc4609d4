"""Small graphs with transfers, against their optima: `python benchmarks/small_graphs.py`.

The graphs are `small-graphs` that no training has seen, on 2 to 16 equal machines. Those whose
optimum CP-SAT does not prove within its budget are left out, and counted.
"""

from itertools import combinations
from statistics import geometric_mean

from ortools.sat.python import cp_model

from agents import make_scheduler
from sched_sim import Cluster, Network, Scenario
from workloads import Job, Workload, generate

NAMES = ("heft", "tuned", "learned", "lookahead")
_MILLISECONDS = 1000  # the generator rounds to these
_BUDGET = 0.5  # of CP-SAT's deterministic time


def optimum_s(job: Job, machines: int) -> float | None:
    """A byte takes a second from one machine to another."""
    model, lengths = cp_model.CpModel(), [round(s.work_s * _MILLISECONDS) for s in job.stages]
    starts = [model.new_int_var(0, sum(lengths), "") for _ in lengths]
    # Machines are alike, so the k-th task needs none but the first k.
    places = [model.new_int_var(0, min(k, machines - 1), "") for k in range(len(lengths))]
    for child, stage in enumerate(job.stages):
        for parent, size in zip(stage.parents, stage.input_bytes, strict=True):
            is_local = model.new_bool_var("")
            model.add(places[parent] == places[child]).only_enforce_if(is_local)
            transfer = round(size * _MILLISECONDS) * (1 - is_local)
            model.add(starts[child] >= starts[parent] + lengths[parent] + transfer)
    for one, other in combinations(range(len(lengths)), 2):
        apart, before, after = (model.new_bool_var("") for _ in range(3))
        model.add(places[one] != places[other]).only_enforce_if(apart)
        model.add(starts[one] + lengths[one] <= starts[other]).only_enforce_if(before)
        model.add(starts[other] + lengths[other] <= starts[one]).only_enforce_if(after)
        model.add_bool_or(apart, before, after)
    end = model.new_int_var(sum(lengths) // machines, sum(lengths), "")
    model.add_max_equality(end, [start + n for start, n in zip(starts, lengths, strict=True)])
    model.minimize(end)
    solver = cp_model.CpSolver()
    solver.parameters.num_workers, solver.parameters.max_deterministic_time = 1, _BUDGET
    return solver.value(end) / _MILLISECONDS if solver.solve(model) == cp_model.OPTIMAL else None


def main() -> None:
    schedulers = {name: make_scheduler(name) for name in NAMES}
    ratios: dict[str, list[float]] = {name: [] for name in NAMES}
    jobs = generate("small-graphs", 72, seed=9000).jobs
    for number, job in enumerate(jobs):
        machines = 2 ** (1 + number % 4)
        if best_s := optimum_s(job, machines):
            cluster = Cluster(executors=machines, network=Network(bandwidth=1))
            scenario = Scenario(Workload([job]), cluster=cluster)
            for name, scheduler in schedulers.items():
                ratios[name].append(scenario.run(scheduler).mean_jct_s / best_s)
    print(f"{len(ratios['heft'])} of {len(jobs)} optima were proven.")
    for name, own in ratios.items():
        print(
            f"{name:10}{geometric_mean(own):6.3f}, at least {min(own):.3f}, at most {max(own):.3f}"
        )


if __name__ == "__main__":
    main()
