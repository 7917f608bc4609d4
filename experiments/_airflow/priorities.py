"""Fitting priorities on the earlier runs, judging them on the later ones, and their files."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from shlex import quote

import numpy as np

from experiments._airflow.priority_search import fitted_weights, run_times_s, with_noisy_repeats
from experiments._airflow.weight_ranges import Range, present_weights, weight_ranges
from experiments._report.report import Files, read_stored
from experiments._text import Blocks, Table, duration, listed, number, shortened
from sched_sim import Scenario
from sched_sim.settings import Settings
from workloads import InputError, Job, Workload
from workloads.io.errors import counted

PRIORITIES_FILE, POLICY_FILE = "priorities.json", "priority_policy.py"
HOOK_FILE = "append_to_local_settings.py"
LEAST_GAIN = 0.01
_MOST_DAGS = 12
_HOOK = """
# Sets the weights in priorities.json, after any task_policy above.
try:
    import priority_policy

    task_policy = priority_policy.after(globals().get("task_policy"))
    if "__all__" in globals():
        __all__ = [*__all__, "task_policy"]
except Exception:
    import logging

    logging.getLogger(__name__).exception("All tasks keep their own priorities")
"""


class Change(Settings):
    """The mean duration of some later runs in the simulator, without and with the priorities."""

    runs: int
    before_s: float
    after_s: float

    @property
    def gain(self) -> float:
        return 1 - self.after_s / self.before_s if self.before_s else 0.0


class Priorities(Settings):
    """The document `priorities.json`. Without a gain, it has no `priorities`.

    `own_weights` has the priority_weight that each DAG's authors gave all its tasks.
    """

    format: str = "dag-sched-sim priorities"
    version: int = 1
    priorities: dict[str, dict[str, int]]
    own_weights: dict[str, float]
    ranges: dict[str, Range]
    left_alone: tuple[str, ...]
    fitted_runs: int
    gain: float
    later_runs: Change
    by_dag: dict[str, Change]


def fit_priorities(workload: Workload, out: Path, progress: Callable[[float], None]) -> Priorities:
    jobs = sorted(workload.jobs, key=lambda job: job.arrival_s or 0)
    if len(jobs) < 2:
        raise InputError(f"{workload.name}: has one run; it takes some to fit on, and some to test")
    present = present_weights(jobs)
    own_weights = {
        str(job.attributes["dag"]): float(job.attributes["dag_weight"])
        for job in jobs
        if "dag_weight" in job.attributes
    }
    ranges = weight_ranges(present, own_weights)
    if (out / PRIORITIES_FILE).is_file():
        # Weights that were deployed from here look as if they had been set by hand.
        deployed = read_stored(out / PRIORITIES_FILE, Priorities)
        for dag in (deployed.priorities.keys() & present.keys()) - own_weights.keys():
            if deployed.priorities[dag].items() & present[dag].items():
                own_weights[dag], ranges[dag] = deployed.own_weights[dag], deployed.ranges[dag]
    cut = _quiet_cut(jobs)
    earlier, later = (Scenario(replace(workload, jobs=part)) for part in (jobs[:cut], jobs[cut:]))
    weights = fitted_weights(earlier, ranges, progress)
    before_s, after_s = run_times_s(later, present), run_times_s(later, _over(present, weights))
    whole = _change(before_s, after_s)
    noisy = with_noisy_repeats(later, np.random.default_rng(0))
    steady = _change(run_times_s(noisy, present), run_times_s(noisy, _over(present, weights)))
    numbers = defaultdict(list)
    for position, job in enumerate(later.workload.jobs):
        numbers[str(job.attributes["dag"])].append(position)
    return Priorities(
        priorities=weights if min(whole.gain, steady.gain) >= LEAST_GAIN else {},
        own_weights=own_weights,
        ranges=ranges,
        left_alone=tuple(sorted(present.keys() - ranges.keys())),
        fitted_runs=cut,
        gain=whole.gain,
        later_runs=whole,
        by_dag={dag: _change(before_s[own], after_s[own]) for dag, own in numbers.items()},
    )


def _over(
    present: dict[str, dict[str, int]], weights: dict[str, dict[str, int]]
) -> dict[str, dict[str, int]]:
    return {dag: own | weights.get(dag, {}) for dag, own in present.items()}


def _change(before_s: np.ndarray, after_s: np.ndarray) -> Change:
    return Change(runs=len(before_s), before_s=before_s.mean(), after_s=after_s.mean())


def _quiet_cut(jobs: Sequence[Job]) -> int:
    """Near two thirds of the runs, the first of the later ones that found the fewest running."""
    arrivals_s = np.array([job.arrival_s or 0 for job in jobs])
    taken_s = [float(job.attributes.get("recorded_jct_s", 0)) for job in jobs]
    ended = np.searchsorted(np.sort(arrivals_s + taken_s), arrivals_s, "right")
    cuts = range(max(len(jobs) // 2, 1), 3 * len(jobs) // 4 + 1)
    return min(cuts, key=lambda cut: (cut - ended[cut], abs(cut - 2 * len(jobs) / 3)))


def priority_files(found: Priorities) -> Files:
    policy = files("experiments._airflow").joinpath(POLICY_FILE).read_bytes()
    return {PRIORITIES_FILE: found.model_dump(mode="json"), POLICY_FILE: policy, HOOK_FILE: _HOOK}


def priority_blocks(found: Priorities, out: Path) -> Blocks:
    return [
        " ".join(_verdict(found)),
        *((_by_dag(found), *_steps(out)) if found.priorities else ()),
    ]


def _verdict(found: Priorities) -> Iterator[str]:
    later = found.later_runs
    if found.ranges:
        yield (
            f"Priorities fitted on the first {counted(found.fitted_runs, 'run')} take the mean "
            f"duration of the {later.runs:,} later ones from {duration(later.before_s)} to "
            f"{duration(later.after_s)} ({-found.gain:+.1%}) in the simulator."
        )
    if alone := [shortened(dag, 40) for dag in found.left_alone]:
        names = listed(alone if len(alone) <= 5 else [*alone[:4], f"{len(alone) - 4:,} more"])
        yield f"Weights that were set task by task are left alone: those of {names}."
    if not found.priorities:
        yield (
            f"There is no steady gain of {LEAST_GAIN:.0%}, so nothing is written. Priorities help "
            "only where tasks wait for a slot; `sched-sim diagnose` says what the runs wait for."
        )


def _by_dag(found: Priorities) -> Table:
    changes = sorted(found.by_dag.items(), key=lambda pair: -abs(pair[1].gain))
    rows = [
        [
            shortened(dag, 44),
            f"{c.runs:,}",
            number(c.before_s),
            number(c.after_s),
            f"{-c.gain:+.0%}",
        ]
        for dag, c in changes[:_MOST_DAGS]
    ]
    more = len(changes) - _MOST_DAGS
    note = f"... and {more:,} that change less, in {PRIORITIES_FILE}" if more > 0 else ""
    return Table([["DAG", "later runs", "now (s)", "then (s)", "change"], *rows], note=note)


def _steps(out: Path) -> Blocks:
    priorities, policy, hook = (
        quote(str(out / n)) for n in (PRIORITIES_FILE, POLICY_FILE, HOOK_FILE)
    )
    config = '"$AIRFLOW_HOME"/config/'
    commands = [
        [f"cp {priorities} {policy} {config}"],
        [f"cat {hook} >> {config}airflow_local_settings.py"],
    ]
    return [
        "To apply them, do this wherever DAGs are parsed, and restart Airflow there:",
        Table(commands, heading_rows=0),
    ]
