"""Results by application, user, pool or query."""

from collections.abc import Iterator, Sequence

import numpy as np

from experiments._compare.labels import Labels
from experiments._compare.outcome import jct_s, wait_s

_HOUR_S = 3600


def by_label(
    labels: Labels, field: str, jobs: np.ndarray, runs: int, cores_per_slot: float
) -> dict[str, dict[str, float]]:
    """`jobs` are those of several `runs` together. Totals are means per run."""
    return {
        label: {
            "jobs": len(own) / runs,
            "mean_wait_s": float(wait_s(own).mean()),
            "mean_jct_s": float(jct_s(own).mean()),
            "p95_jct_s": float(np.percentile(jct_s(own), 95)),
            "max_jct_s": float(jct_s(own).max()),
            "busy_core_hours": float(own["busy_s"].sum()) * cores_per_slot / _HOUR_S / runs,
        }
        for label, own in _groups(labels, field, jobs)
    }


def application_wall_s(labels: Labels, runs: Sequence[np.ndarray]) -> dict[str, float]:
    """From each application's first arrival to its last end, as a mean over the runs' jobs."""
    walls_s = dict.fromkeys(labels.applications, 0.0)
    for jobs in runs if walls_s else ():
        for name, own in _groups(labels, "application", jobs):
            if name in walls_s:
                walls_s[name] += float(own["end_s"].max() - own["arrival_s"].min()) / len(runs)
    return walls_s


def _groups(labels: Labels, field: str, jobs: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    names, codes = np.unique(labels.of(field, jobs), return_inverse=True)
    parts = np.split(jobs[np.argsort(codes, kind="stable")], np.cumsum(np.bincount(codes))[:-1])
    return zip(names.tolist(), parts, strict=True)
