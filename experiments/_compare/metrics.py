"""Figures of a run beside its mean JCT, each with its paired interval."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from math import isfinite
from numbers import Real

import numpy as np

from agents.user_code import load_user_function, names_user_code
from experiments import _statistics as statistics
from experiments._compare.rows import MetricChange, MetricRow, Row
from sched_sim import Result
from workloads import InputError
from workloads.io.errors import located, unknown_name

Metric = Callable[[Result], float]
Metrics = Sequence[str] | Mapping[str, Metric]

SHOWN_IF_KNOWN = ("deadline_miss_rate", "mean_tardiness_s", "signal_total")
_TAKEN = frozenset(field.name for field in fields(Row))
_VERDICTS = {"better": "lower", "worse": "higher"}  # which is better is the user's to say


def metrics_named(metrics: Metrics) -> dict[str, Metric | None]:
    """None stands for the figure of that name in a result's summary."""
    found: dict[str, Metric | None] = {}
    for name in [metrics] if isinstance(metrics, str) else metrics:
        if not isinstance(name, str) or (
            isinstance(metrics, Mapping) and not callable(metrics[name])
        ):
            raise InputError("give the metrics as a list of names, or as {name: function}")
        if isinstance(metrics, Mapping):
            if name in _TAKEN:
                raise InputError(f"the metric {name}: results have a figure of that name already")
            found[name] = metrics[name]
        elif names_user_code(name):
            short = name.rpartition(":")[2]
            found[name if short in found or short in _TAKEN else short] = load_user_function(
                name, "result"
            )
        else:
            found[name] = None
    return found


def values_of(metrics: Mapping[str, Metric | None], result: Result) -> dict[str, float]:
    summary = result.summary() if None in metrics.values() else {}
    values: dict[str, float] = {}
    known = {key: value for key, value in summary.items() if value is not None}
    for name, function in metrics.items():
        if not function and name not in known:
            raise InputError(unknown_name("metric of this scenario", name, known))
        with located(f"the metric {name}"):
            value = function(result) if function else known[name]
            if not isinstance(value, Real | np.bool_) or not isfinite(value):
                raise InputError(f"must be a finite number, not {value!r}")
        values[name] = float(value)
    return values


def estimate(
    values: np.ndarray, baseline: np.ndarray | None, per_sequence: np.ndarray
) -> MetricRow:
    """All have a row for each training seed, with a column for each sequence."""
    mean, against = statistics.mean_of(values), None
    if baseline is not None:
        change, scale = statistics.difference(values, baseline), abs(float(baseline.mean()))
        verdict = _VERDICTS.get(change.verdict, change.verdict)
        share = change.value / scale if scale else None
        against = MetricChange(change.value, change.ends, share, verdict)
    ends = mean.ends
    if ends and per_sequence.min() >= 0:
        ends[0] = max(ends[0], 0.0)
    return MetricRow(mean.value, ends, against, per_sequence.mean(axis=0).tolist())
