"""A scheduler's figures in a comparison. The fields are the keys of its JSON."""

from dataclasses import dataclass
from typing import Any

Interval = list[float] | None  # at 95%; a single sequence gives none


@dataclass(frozen=True)
class Change:
    """Of the mean JCT against the baseline's: in seconds, and as a share of the baseline's."""

    difference_s: float
    interval_s: Interval
    change: float
    change_interval: Interval
    verdict: str


@dataclass(frozen=True)
class MetricChange:
    difference: float
    interval: Interval
    change: float | None
    verdict: str


@dataclass(frozen=True)
class MetricRow:
    mean: float
    interval: Interval
    against_baseline: MetricChange | None
    per_sequence: list[float]


@dataclass(frozen=True)
class Row:
    """docs/reports.md says what each figure is taken over."""

    mean_jct_s: float
    mean_jct_interval_s: Interval
    p50_jct_s: float
    p95_jct_s: float
    p99_jct_s: float
    longest_jct_s: float
    much_later_jobs: float | None
    much_later_share: float | None
    mean_slowdown: float
    max_slowdown: float
    makespan_s: float
    utilisation: float
    fragmentation: float | None
    provisioned_core_hours: float | None
    busy_core_hours: float | None
    cost: float | None
    deadline_miss_rate: float | None
    mean_tardiness_s: float | None
    signal_total: float | None
    lost_tasks: float
    decisions: float
    time_per_decision_s: float
    backlog_grows: bool
    against_baseline: Change | None
    metrics: dict[str, MetricRow]
    per_sequence_mean_jct_s: list[float]
    per_sequence_longest_jct_s: list[float]
    per_sequence_makespan_s: list[float]
    application_wall_s: dict[str, float]
    by: dict[str, dict[str, dict[str, float]]]  # by field, label and figure
    parameters: dict[str, Any]
    members: list[str]
