"""The outcome of a comparison, as a value."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from experiments import _statistics as statistics
from experiments._compare.entrants import Selection, selected
from experiments._compare.labels import Labels, application_wall_s, by_label
from experiments._compare.metrics import estimate
from experiments._compare.outcome import SUBMITTED, Run, jct_s
from experiments._compare.rows import Change, MetricRow, Row
from sched_sim import Cluster, Scenario, Scheduler
from sched_sim.runs import peak_counts
from sched_sim.settings import Settings
from workloads import InputError
from workloads.io.errors import counted, warn_about


def _slowdown(jobs: np.ndarray) -> np.ndarray:
    return np.asarray(jct_s(jobs) / jobs["ideal_s"])


# The figures that are taken over the jobs of all sequences together, after the warm-up.
_OF_ALL_JOBS: dict[str, Callable[[np.ndarray], float]] = {
    "p50_jct_s": lambda jobs: float(np.percentile(jct_s(jobs), 50)),
    "p95_jct_s": lambda jobs: float(np.percentile(jct_s(jobs), 95)),
    "p99_jct_s": lambda jobs: float(np.percentile(jct_s(jobs), 99)),
    "mean_slowdown": lambda jobs: float(_slowdown(jobs).mean()),
    "max_slowdown": lambda jobs: float(_slowdown(jobs).max()),
}


class Setup(Settings):
    """What was run. `job_names` are those of the first sequence, if it is short.

    `stage_names` are those of its jobs, by their places in the workload.

    `alone_jcts_s` go by the picks of `labels`. `instructions` say how the system's users get the
    rows that stand for its settings. `named` has the name behind each label that differs from it,
    and `order` the labels that are shown, if the user chose them.

    The first sequence keeps its task logs. Of others, `excerpts` has the periods that were kept.
    """

    command: str = ""
    config: dict[str, Any] = Field(default_factory=dict)
    seed: int
    description: dict[str, str]
    estimates: str | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    cluster: Cluster
    sequences: tuple[int, ...] = Field(min_length=1)
    job_names: tuple[str, ...] = ()
    stage_names: dict[int, tuple[str, ...]] = Field(default_factory=dict)
    parameters: dict[str, dict[str, Any]]
    baseline: str
    groups: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    warm_up: float = Field(default=0.0, ge=0, lt=1)
    lower_bounds_s: tuple[float, ...] = ()
    alone_jcts_s: tuple[float, ...] = ()
    system: str = "none"
    own_scheduler: str | None = None
    instructions: dict[str, str] = Field(default_factory=dict)
    order: tuple[str, ...] = ()
    named: dict[str, str] = Field(default_factory=dict)
    excerpts: dict[int, tuple[tuple[float, float], ...]] = Field(default_factory=dict)
    by: tuple[str, ...] = ()
    labels: Labels = Field(default_factory=Labels)


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """Every scheduler's results on the same sequences.

    `sources` can repeat each scheduler's runs. They are not stored.
    """

    setup: Setup
    runs: Mapping[str, Sequence[Run]]
    sources: Mapping[str, tuple[Scenario, Scheduler]] = field(default_factory=dict)

    def summary(self) -> dict[str, Any]:
        setup = self.setup
        bounded = setup.lower_bounds_s and not setup.warm_up  # the bound is over all jobs
        return {
            "format": "dag-sched-sim results",
            "version": 1,
            "seed": setup.seed,
            "sequences": list(setup.sequences),
            "warm_up": setup.warm_up,
            "baseline": setup.baseline,
            "lower_bound_mean_jct_s": float(np.mean(setup.lower_bounds_s)) if bounded else None,
            "alone_mean_jct_s": self.alone_mean_jct_s,
            "estimates": setup.estimates,
            "own_scheduler": setup.own_scheduler,
            "spark_settings": setup.instructions,
            "applications": {key: a.model_dump() for key, a in setup.labels.applications.items()},
            "schedulers": {name: asdict(row) for name, row in self.rows.items()},
        }

    def made_by(
        self, command: str, config: dict[str, Any], warnings: Sequence[str] = ()
    ) -> Results:
        update = {
            "command": command,
            "config": config,
            "warnings": (*warnings,) or self.setup.warnings,
        }
        return replace(self, setup=self.setup.model_copy(update=update))

    def select(self, selection: Selection) -> Results:
        """Keep some, in this order and by these labels. The first stands in for a lost baseline."""
        setup = self.setup
        new = selected(selection, self.rows)
        order = tuple(new.values())
        for member in (m for old in list(new) for m in setup.groups.get(old, ())):
            new.setdefault(member, member)
        if len(set(new.values())) < len(new):
            raise InputError("a label must differ from those of a group's members")

        def relabelled(by_label: Mapping[str, Any]) -> dict[str, Any]:
            return {label: by_label[old] for old, label in new.items() if old in by_label}

        groups = {name: tuple(map(new.get, own)) for name, own in relabelled(setup.groups).items()}
        update = {
            "order": order,
            "baseline": new.get(setup.baseline, order[0]),
            "own_scheduler": new.get(setup.own_scheduler or "", setup.own_scheduler),
            "groups": groups,
            "parameters": relabelled(setup.parameters),
            "instructions": relabelled(setup.instructions),
            "named": {label: setup.named.get(old, old) for old, label in new.items()},
        }
        runs, sources = relabelled(self.runs), relabelled(self.sources)
        return Results(setup.model_copy(update=update), runs, sources)

    @property
    def methods(self) -> list[str]:
        """The names that tables and figures show: a group stands in for its members."""
        if self.setup.order:
            return list(dict.fromkeys([*self.setup.order, self.setup.baseline]))
        groups = self.setup.groups
        members = {member for group in groups.values() for member in group}
        shown = [name for name in self.runs if name not in members or name == self.setup.baseline]
        return [*shown, *groups]

    @property
    def ranking(self) -> list[str]:
        """The methods by their mean JCT. A tie goes to the baseline."""
        baseline = self.setup.baseline
        return sorted(self.methods, key=lambda name: (self.rows[name].mean_jct_s, name != baseline))

    @property
    def shown_rows(self) -> dict[str, Row]:
        """The rows of `methods`, with groups and growing backlogs marked in their names."""
        shown = {}
        for name in self.methods:
            row = self.rows[name]
            label = f"{name} ({counted(len(row.members), 'seed')})" if row.members else name
            shown[f"{label} *" if row.backlog_grows else label] = row
        return shown

    @property
    def first_runs(self) -> dict[str, Run]:
        """Each method's run of the first sequence, which alone keeps its task log."""
        return {name: self.members(name)[0][0] for name in self.methods}

    def members(self, name: str) -> list[Sequence[Run]]:
        return [self.runs[member] for member in self.setup.groups.get(name, (name,))]

    def is_counted(self, run: Run) -> np.ndarray:
        """Say of each job whether it arrived after the warm-up."""
        arrival_s = run.jobs["arrival_s"]
        return np.asarray(arrival_s >= np.sort(arrival_s)[int(self.setup.warm_up * len(arrival_s))])

    def _counted_jobs(self, run: Run) -> np.ndarray:
        return np.asarray(run.jobs[self.is_counted(run)])

    def pooled_jobs(self, name: str) -> np.ndarray:
        runs = [run for member in self.members(name) for run in member]
        return np.concatenate([self._counted_jobs(run) for run in runs])

    def scores(self, name: str, figure: Callable[[np.ndarray], float]) -> np.ndarray:
        """Return a figure of the jobs: a row for each training seed, a column for each sequence."""
        members = self.members(name)
        return np.array([[figure(self._counted_jobs(run)) for run in runs] for runs in members])

    def mean_jcts(self, name: str) -> np.ndarray:
        return self.scores(name, lambda jobs: jct_s(jobs).mean())

    def longest_jcts(self, name: str) -> np.ndarray:
        return self.scores(name, lambda jobs: jct_s(jobs).max())

    @cached_property
    def baseline_jcts_s(self) -> list[np.ndarray]:
        """For each sequence, each job's JCT under the baseline.

        Jobs that a process submitted are left off the end, since they may differ between runs.
        """
        return [
            np.mean([jct_s(run.jobs[run.jobs["pick"] != SUBMITTED]) for run in runs], axis=0)
            for runs in zip(*self.members(self.setup.baseline), strict=True)
        ]

    def _much_later(self, name: str) -> tuple[float, float] | tuple[None, None]:
        """Count the jobs that lose more than their own JCT and the mean JCT under the baseline.

        Without the second bound, tiny jobs would count for delays that nobody notices.
        """
        if name == self.setup.baseline:
            return None, None
        mean_s, members, late = self.mean_jcts(self.setup.baseline).mean(), self.members(name), []
        for runs in members:
            for run, theirs_s in zip(runs, self.baseline_jcts_s, strict=True):
                lost_s = jct_s(run.jobs)[: len(theirs_s)] - theirs_s
                is_late = lost_s > np.maximum(theirs_s, mean_s)
                late.append(is_late[self.is_counted(run)[: len(theirs_s)]])
        if not len(of_all := np.concatenate(late)):
            return None, None
        return int(of_all.sum()) / len(members), float(of_all.mean())

    @cached_property
    def alone_mean_jct_s(self) -> float | None:
        if not len(alone_s := np.array(self.setup.alone_jcts_s)):
            return None
        runs = next(iter(self.runs.values()))
        rows = (self.setup.labels.rows_of(self._counted_jobs(run)) for run in runs)
        return float(np.mean([alone_s[own].mean() for own in rows]))

    @cached_property
    def rows(self) -> dict[str, Row]:
        return {name: self._row(name) for name in (*self.runs, *self.setup.groups)}

    def _row(self, name: str) -> Row:
        runs = [run for member in self.members(name) for run in member]
        jobs, means = self.pooled_jobs(name), self.mean_jcts(name)
        mean, longest_s = statistics.mean_of(means), self.longest_jcts(name).mean(axis=0)
        much_later_jobs, much_later_share = self._much_later(name)

        def average(key: str) -> float:
            return float(np.mean([run.total(key) for run in runs]))

        def average_if_known(key: str) -> float | None:
            known = [run.total(key) for run in runs if run.summary.get(key) is not None]
            return float(np.mean(known)) if known else None

        slots = sum(peak_counts(self.setup.cluster))
        labels, cores = self.setup.labels, self.setup.cluster.cores_per_slot or 1
        return Row(
            mean_jct_s=mean.value,
            mean_jct_interval_s=mean.ends,
            **{key: figure(jobs) for key, figure in _OF_ALL_JOBS.items()},
            longest_jct_s=float(longest_s.mean()),
            much_later_jobs=much_later_jobs,
            much_later_share=much_later_share,
            makespan_s=average("makespan_s"),
            utilisation=average("utilisation"),
            fragmentation=average_if_known("fragmentation"),
            provisioned_core_hours=average_if_known("provisioned_core_hours"),
            busy_core_hours=average_if_known("busy_core_hours"),
            cost=average_if_known("cost"),
            deadline_miss_rate=average_if_known("deadline_miss_rate"),
            mean_tardiness_s=average_if_known("mean_tardiness_s"),
            signal_total=average_if_known("signal_total"),
            lost_tasks=average("lost_tasks"),
            decisions=average("decisions"),
            time_per_decision_s=float(
                np.median([run.cpu_s / max(run.total("decisions"), 1) for run in runs])
            ),
            backlog_grows=statistics.backlog_grows([run.jobs for run in runs], slots),
            against_baseline=self._against_baseline(name, means),
            metrics={key: self._metric_row(name, key) for key in self.metrics},
            per_sequence_mean_jct_s=means.mean(axis=0).tolist(),
            per_sequence_longest_jct_s=longest_s.tolist(),
            per_sequence_makespan_s=np.mean(
                [[run.total("makespan_s") for run in member] for member in self.members(name)], 0
            ).tolist(),
            application_wall_s=application_wall_s(labels, [run.jobs for run in runs]),
            by={by: by_label(labels, by, jobs, len(runs), cores) for by in self.setup.by},
            parameters=self.setup.parameters.get(name, {}),
            members=list(self.setup.groups.get(name, ())),
        )

    @cached_property
    def metrics(self) -> list[str]:
        """A sequence in which no job has a deadline has no figures for deadlines."""
        first, *rest = (run.metrics for runs in self.runs.values() for run in runs)
        return [key for key in first if all(key in other for other in rest)]

    def _metric_row(self, name: str, key: str) -> MetricRow:
        scores, per_sequence = self.metric_scores(name, key)
        baseline = self.setup.baseline
        theirs = None if name == baseline else self.metric_scores(baseline, key)[0]
        return estimate(scores, theirs, per_sequence)

    def metric_scores(self, name: str, key: str) -> tuple[np.ndarray, np.ndarray]:
        """Return scores whose mean is the metric, and its value in each sequence.

        A metric that is named after a figure of the row is that figure, and not a second one.
        """
        members = self.members(name)
        if of := {"mean_jct_s": self.mean_jcts, "longest_jct_s": self.longest_jcts}.get(key):
            return of(name), of(name)
        if not (figure := _OF_ALL_JOBS.get(key)):
            values = np.array([[run.metrics[key] for run in runs] for runs in members])
            return values, values
        jobs = [[self._counted_jobs(run) for run in runs] for runs in members]
        scores = np.array([statistics.pseudo_values(figure, own) for own in jobs])
        scores += figure(self.pooled_jobs(name)) - scores.mean()  # over all training seeds
        return scores, np.array([[figure(each) for each in own] for own in jobs])

    def _against_baseline(self, name: str, means: np.ndarray) -> Change | None:
        if name == self.setup.baseline:
            return None
        baseline = self.mean_jcts(self.setup.baseline)
        seconds, share = statistics.difference(means, baseline), statistics.change(means, baseline)
        return Change(seconds.value, seconds.ends, share.value, share.ends, share.verdict)

    def warn_about_backlogs(self) -> None:
        if growing := [name for name in self.methods if self.rows[name].backlog_grows]:
            cause = "the cluster cannot sustain the load, or the sequences are too short to settle"
            warn_about(", ".join(growing), [f"the backlog keeps growing: {cause}"])
