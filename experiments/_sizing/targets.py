"""Targets as people say them: `deadline`, `p95 under 60 s`, or `wall under 2h for user=etl`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sched_sim import Result
from workloads import InputError, Job
from workloads.deadlines import has_deadline
from workloads.edit.selectors import Selector, label_of, parse_duration
from workloads.io.errors import located, quoted, unknown_name

_FORM = re.compile(
    r"(?P<figure>.+?)\s*(?:\s(?:under|below|at most|less than)\s|<=?|≤)\s*(?P<limit>.+?)"
    r"(?: for (?P<selector>.+))?",
    re.IGNORECASE,
)
_DEADLINES = re.compile(
    r"(?:(?:meet|all|every|the) )*deadlines?(?: met)?(?: for (.+))?", re.IGNORECASE
)
_STATISTICS = ("mean", "p50", "p95", "p99", "max", "wall", "makespan")
_SYNONYMS = {"average": "mean", "avg": "mean", "median": "p50", "worst": "max"}
_FILLERS = ("jct", "time", "completion", "job", "latency")
_LONGEST = 1000


@dataclass(frozen=True)
class Target:
    """If `is_relative`, `limit` is a multiple of the figure on the present cluster."""

    statistic: str
    of_wait: bool
    limit: float
    is_relative: bool
    selector: Selector | None

    @staticmethod
    def parse(text: str) -> "Target":
        with located(f"--target {quoted(text)}"):
            if len(text) <= _LONGEST and (due := _DEADLINES.fullmatch(" ".join(text.split()))):
                return Target(
                    "deadline", False, 0, False, Selector.parse(due[1]) if due[1] else None
                )
            if len(text) > _LONGEST or not (found := _FORM.fullmatch(" ".join(text.split()))):
                raise InputError(
                    "write it as 'deadline', 'p95 under 60s' or 'wall under 110% for user=etl'"
                )
            words = [word for word in found["figure"].lower().split() if word not in _FILLERS]
            statistic = _statistic(" ".join(word for word in words if word != "wait"))
            if "wait" in words and statistic in ("wall", "makespan"):
                raise InputError("a wait goes with mean, max or a percentile")
            share = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?%", found["limit"])
            limit = float(share[1]) / 100 if share else parse_duration(found["limit"])
            if not limit:
                raise InputError("the limit must be above 0")
            selector = Selector.parse(found["selector"]) if found["selector"] else None
        return Target(statistic, "wait" in words, limit, bool(share), selector)

    @property
    def name(self) -> str:
        of_jobs = f"{self.statistic} {'wait' if self.of_wait else 'JCT'}"
        names = {"wall": "wall time", "makespan": "makespan", "deadline": "lateness"}
        figure = names.get(self.statistic, of_jobs)
        return f"{figure} for {self.selector}" if self.selector else figure

    @property
    def bounds_every_job(self) -> bool:
        return not (self.is_relative or self.of_wait) and self.statistic in (
            "wall",
            "makespan",
            "max",
        )

    def covers(self, job: Job) -> bool:
        if self.statistic == "deadline" and not has_deadline(job):
            return False
        return self.selector is None or self.selector.matches(job)

    def measure(self, results: Sequence[Result], chosen: Sequence[np.ndarray]) -> float:
        """`chosen` has the numbers of the jobs that count in each result."""
        pairs = [(result, own) for result, own in zip(results, chosen, strict=True) if len(own)]
        if self.statistic == "deadline":
            return max(float(result.tardiness_s[own].max()) for result, own in pairs)
        if self.statistic in ("wall", "makespan"):
            return max(self._longest_span_s(result, own) for result, own in pairs)
        times_s = np.concatenate([(r.wait_s if self.of_wait else r.jct_s)[own] for r, own in pairs])
        if self.statistic == "mean":
            return float(times_s.mean())
        rank = 100 if self.statistic == "max" else float(self.statistic[1:])
        return float(np.percentile(times_s, rank))

    def _longest_span_s(self, result: Result, numbers: np.ndarray) -> float:
        groups: dict[str, list[int]] = {}
        for number in numbers.tolist():
            key = label_of(result.jobs[number], "application") if self.statistic == "wall" else ""
            groups.setdefault(key, []).append(number)
        return max(
            float(result.end_s[g].max() - result.arrival_s[g].min()) for g in groups.values()
        )


def _statistic(word: str) -> str:
    word = _SYNONYMS.get(word, word)
    if word in _STATISTICS or re.fullmatch(r"p(100|[0-9]{1,2}(\.[0-9]+)?)", word):
        return word
    raise InputError(unknown_name("figure", word, _STATISTICS))


@dataclass(frozen=True)
class Question:
    """`timing` has the fields of `Scaling` that were given."""

    targets: Sequence[Target]
    timing: dict[str, float]
    executor_cores: int | None = None
    most_executors: int | None = None
    may_autoscale: bool = True
    is_standing: bool = False
    is_start_up_given: bool = False
