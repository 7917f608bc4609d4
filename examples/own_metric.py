"""A figure of one's own, with paired intervals.

sched-sim compare --schedulers fair,srpt,tuned --metrics examples/own_metric.py:fairness,p99_jct_s
"""

from sched_sim import Result


def fairness(result: Result) -> float:
    """Jain's index of the jobs' slowdowns: 1 if all are slowed alike."""
    return float(result.slowdown.mean() ** 2 / (result.slowdown**2).mean())
