"""The weights among which each DAG's priorities are chosen, so that users' own order stays.

Weights compete across DAGs. New ones stay near the present ones, or they would also put a DAG
ahead of all that we do not know.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import inf

from workloads import Job
from workloads.priorities import recorded_weights

Range = tuple[int, int]

_FEWEST_LEVELS = 16
_HEAVIEST = 2**31 - 1


def present_weights(jobs: Sequence[Job]) -> dict[str, dict[str, int]]:
    """Those of each task's latest run."""
    weights: dict[str, dict[str, int]] = defaultdict(dict)
    for job in jobs:
        names = (stage.name for stage in job.stages)
        weights[str(job.attributes["dag"])].update(zip(names, recorded_weights(job), strict=True))
    return dict(weights)


def weight_ranges(
    present: Mapping[str, Mapping[str, int]], own_weights: Mapping[str, float]
) -> dict[str, Range]:
    """`own_weights` has the priority_weight of each DAG whose tasks all have the same.

    Those with equal ones share a range, above all with less. The other DAGs are left alone.
    """
    by_hand = [w for dag in present.keys() - own_weights.keys() for w in present[dag].values()]
    tiers = defaultdict(list)
    for dag, own_weight in own_weights.items():
        tiers[own_weight].append(dag)
    ranges, below = dict[str, Range](), -inf
    for _, dags in sorted(tiers.items()):
        weights = [weight for dag in dags for weight in present[dag].values()]
        lightest, heaviest = min(weights), max(weights)
        ceiling = min((weight - 1 for weight in by_hand if weight > heaviest), default=_HEAVIEST)
        low = int(min(max(lightest, below + 1), ceiling))
        below = high = min(low + max(heaviest - lightest, _FEWEST_LEVELS - 1), ceiling)
        ranges |= dict.fromkeys(dags, (low, high))
    return ranges
